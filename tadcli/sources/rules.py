"""Which posts become records, and what is masked on the way."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import blake2b
from typing import Any

from tadcli.progress import log
from tadcli.records.record import Record, text_hash
from tadcli.records.times import format_time
from tadcli.sources.logs import SCORE
from tadcli.sources.platforms.snowflake import SCIENTIFIC
from tadcli.sources.post import Post, Tally
from tadcli.text.anonymise import anonymise

_FIELDS = ("id", "text", "created_at", "label")
_LOG_FIELDS = ("prediction", "confidence", "probabilities")
_NAMES_AN_ACCOUNT = re.compile(r"://|@|\bdid:|\w\.[a-z]{2,}/|^tag:|\.bsky\.")
_LANGUAGE_CODE = re.compile(r"[a-z]+(?:-[a-z0-9]+)*")
_MAX_KEPT_DEPTH = 100


@dataclass(frozen=True)
class Rules:
    since: datetime | None = None  # this instant is in
    until: datetime | None = None  # this instant is out
    languages: Sequence[str] = ()
    retweets: bool = True
    duplicates: bool = True
    private: bool = False
    anonymise: bool = True
    relabel: Mapping[str, str] = field(default_factory=dict)  # to "" takes the label away
    hashtags: int | None = None
    limit: int | None = None

    @property
    def drops_retweets(self) -> bool:
        return bool(self.hashtags) or not self.retweets

    @property
    def drops_repeats(self) -> bool:
        return bool(self.hashtags) or not self.duplicates

    def objection(self, post: Post, has_text: bool = True) -> str | None:
        """Why the post is left out. Without `has_text`, as far as is known before it is fetched."""
        if post.dropped:
            return post.dropped
        if post.private and not self.private:
            return "not public"
        if post.retweet and self.drops_retweets:
            return "retweets"
        if self.since or self.until:
            if post.time is None:
                return "without a time"
            if (self.since and post.time < self.since) or (self.until and post.time >= self.until):
                return "outside the period"
        if not has_text:
            return None
        if self.languages and (reason := self._language_objection(post)):
            return reason
        if not post.text or post.text.isspace():
            return "without text"
        return None

    def _language_objection(self, post: Post) -> str | None:
        codes = _LANGUAGE_CODE.findall(str(post.lang or "").lower().replace("_", "-"))
        if not codes:
            return "of unstated language"
        stated = {*codes, *(code.partition("-")[0] for code in codes)}
        if stated.isdisjoint(map(str.lower, self.languages)):
            return "in other languages"
        return None


class Repeats:
    """Knows a text that has come before."""

    def __init__(self) -> None:
        from tadcli.records.keys import post_key  # it imports NumPy, which most runs do not need

        self._post_key = post_key
        self._seen: set[int] = set()

    def add(self, text: str) -> bool:
        """True if the text is new."""
        key = self._post_key(text)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def make_records(
    batches: Iterable[list[Post]], rules: Rules, tally: Tally
) -> Iterator[list[Record]]:
    repeats = Repeats() if rules.drops_repeats else None
    made_up_ids: Counter[int] = Counter()
    undated = backdated = 0
    for posts in batches:
        records = []
        for post in posts:
            reason = rules.objection(post)
            if not reason and rules.anonymise:
                mask(post)
            if not reason and repeats and not repeats.add(post.text):
                reason = "repeated"
            if reason:
                tally.dropped[reason] += 1
                continue
            records.append(_make_record(post, made_up_ids))
            if not post.time:
                undated += 1
            if post.backdated:
                backdated += 1
        yield records
    if undated:
        log.info(f"Posts without a time, which `slice` needs: {undated:,}.")
    if backdated:
        log.warning(f"Posts dated over a day before the server first saw them: {backdated:,}.")


def mask(post: Post) -> None:
    """Take out what names a person."""
    if post.text:
        post.text = anonymise(post.text)
    if post.id and not post.id.isdecimal() and _NAMES_AN_ACCOUNT.search(post.id):
        key = os.fsencode(os.environ.get("TADCLI_ID_KEY", ""))
        post.id = blake2b(post.id.encode(), digest_size=12, key=blake2b(key).digest()).hexdigest()
    if post.kept:
        post.kept = _mask_value(post.kept)


def _mask_value(value: Any, depth: int = 0) -> Any:
    if isinstance(value, dict | list | tuple) and depth > _MAX_KEPT_DEPTH:
        return None
    if isinstance(value, dict):
        return {key: _mask_value(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_mask_value(each, depth + 1) for each in value]
    return anonymise(value) if isinstance(value, str) else value


def _make_record(post: Post, made_up_ids: Counter[int]) -> Record:
    record = {"id": post.id, "text": post.text}
    if post.time:
        record["created_at"] = format_time(post.time)
    if not post.id or (post.rounded_id and SCIENTIFIC.fullmatch(post.id)):
        record["id"] = _make_up_id(record, made_up_ids)
    if post.label is not None:
        record["label"] = post.label
    if post.prediction is not None:
        record["prediction"] = post.prediction
        if post.score is not None:
            record[SCORE] = post.score
    if post.kept:  # a kept column never replaces a field of the record
        for name, value in post.kept.items():
            is_taken = name in _FIELDS or (post.prediction is not None and name in _LOG_FIELDS)
            record[f"source_{name}" if is_taken else name] = value
    return record


def _make_up_id(record: Record, made: Counter[int]) -> str:
    """From the post itself, so that it survives sorting and new rows. Repeats are numbered."""
    key = text_hash(f"{record.get('created_at', '')} {record['text']}")
    made[key] += 1
    return f"p{key:016x}" if made[key] == 1 else f"p{key:016x}-{made[key]}"
