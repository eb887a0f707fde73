"""Which posts become records, and what is masked or renamed on the way."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import blake2b
from typing import Any

import msgspec

from tadcli.progress import log
from tadcli.records.keys import post_key
from tadcli.records.record import Record, class_key, clean_label, text_hash
from tadcli.records.times import format_time
from tadcli.sources.platforms.snowflake import SCIENTIFIC
from tadcli.sources.post import Post, Tally
from tadcli.text.anonymise import anonymise

_FIELDS = ("id", "text", "created_at", "label")
_NAMES_AN_ACCOUNT = re.compile(r"://|@|\bdid:|\w\.[a-z]{2,}/|^tag:|\.bsky\.")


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

    def objection(self, post: Post) -> str | None:
        """Why the post is left out, as far as that can be told without its text."""
        if post.dropped:
            return post.dropped
        if post.private and not self.private:
            return "not public"
        if post.retweet and (self.hashtags or not self.retweets):
            return "retweets"
        if self.since or self.until:
            if post.time is None:
                return "without a time"
            if (self.since and post.time < self.since) or (self.until and post.time >= self.until):
                return "outside the period"
        return None


def mask(post: Post) -> None:
    """Take out what names a person."""
    post.text = post.text and anonymise(post.text)
    if post.id and not post.id.isdecimal() and _NAMES_AN_ACCOUNT.search(post.id):
        key = os.fsencode(os.environ.get("TADCLI_ID_KEY", ""))
        post.id = blake2b(post.id.encode(), digest_size=12, key=blake2b(key).digest()).hexdigest()
    if post.kept:
        post.kept = _masked(post.kept)


def _masked(value: Any, depth: int = 0) -> Any:
    if isinstance(value, dict | list) and depth > 100:
        return None
    if isinstance(value, dict):
        return {key: _masked(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list):
        return [_masked(each, depth + 1) for each in value]
    return anonymise(value) if isinstance(value, str) else value


class Labels(dict[str, str]):
    """Each label's final name: renamed on request, and spelled as its class first was."""

    def __init__(self, relabel: Mapping[str, str]) -> None:
        self.counts: Counter[str] = Counter()
        self._new = {class_key(clean_label(old) or ""): new for old, new in relabel.items()}
        self._spelling = {class_key(new): new for new in relabel.values()}

    def __missing__(self, label: str) -> str:
        key = class_key(label)
        name = self._new[key] if key in self._new else self._spelling.setdefault(key, label)
        if key not in self._new and name != label:
            log.info(f'The label "{label}" is taken as "{name}".')
        self[label] = name
        return name

    def report(self) -> None:
        if self.counts:
            shown = ", ".join(f'"{name:.40}" {n:,}' for name, n in self.counts.most_common(12))
            log.info(f"Labels ({len(self.counts):,}): {shown}{', ...' * (len(self.counts) > 12)}.")
        if unused := self._new.keys() - set(map(class_key, self)):
            log.warning(f"--relabel names labels that no post has: {', '.join(sorted(unused))}.")


def records(batches: Iterable[list[Post]], rules: Rules, tally: Tally) -> Iterator[list[Record]]:
    labels, languages = Labels(rules.relabel), {code.lower() for code in rules.languages}
    unique = bool(rules.hashtags) or not rules.duplicates
    seen: set[int] = set()
    made_up: Counter[int] = Counter()
    undated = backdated = 0
    for posts in batches:
        batch = []
        for post in posts:
            reason = rules.objection(post) or (languages and _language_objection(post, languages))
            if not reason and (not post.text or post.text.isspace()):
                reason = "without text"
            if not reason and rules.anonymise:
                mask(post)
            if not reason and unique:
                reason = "repeated" if (key := post_key(post.text)) in seen else None
                seen.add(key)
            if reason:
                tally.dropped[reason] += 1
                continue
            record = {"id": post.id, "text": post.text}
            if post.time:
                record["created_at"] = format_time(post.time)
            if not post.id or (post.rounded_id and SCIENTIFIC.fullmatch(post.id)):
                record["id"] = _made_up_id(record, made_up)
            if post.label and not rules.hashtags and (label := labels[post.label]):
                record["label"] = label
                labels.counts[label] += 1
            if post.kept:  # a kept column never replaces a field of the record
                for name, value in msgspec.to_builtins(post.kept, enc_hook=str).items():
                    record[f"source_{name}" if name in _FIELDS else name] = value
            undated += not post.time
            backdated += post.backdated
            batch.append(record)
        yield batch
    labels.report()
    if undated:
        log.info(f"Posts without a time, which `slice` needs: {undated:,}.")
    if backdated:
        log.warning(f"Posts dated over a day before the server first saw them: {backdated:,}.")


def _language_objection(post: Post, languages: set[str]) -> str | None:
    codes = re.findall(r"[a-z]+(?:-[a-z0-9]+)*", str(post.lang or "").lower().replace("_", "-"))
    if not codes:
        return "of unstated language"
    wanted = any(code in languages or code.partition("-")[0] in languages for code in codes)
    return None if wanted else "in other languages"


def _made_up_id(record: Record, made: Counter[int]) -> str:
    """From the post itself, so that it survives sorting and new rows. Repeats are numbered."""
    key = text_hash(f"{record.get('created_at', '')} {record['text']}")
    made[key] += 1
    return f"p{key:016x}" if made[key] == 1 else f"p{key:016x}-{made[key]}"
