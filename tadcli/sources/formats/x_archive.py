"""The archive that X gives an account's owner. Only its tweets are opened, never its messages."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from tadcli.errors import TadError
from tadcli.records.times import parse_time
from tadcli.sources.formats.archives import Members
from tadcli.sources.formats.documents import read_json_values
from tadcli.sources.formats.streams import as_utf8
from tadcli.sources.post import Items, unescape
from tadcli.text.patterns import LINK, MENTION

_TWEETS = re.compile(r"(?:[^/]+/)?(?:data/)?tweets?(?:-part(\d{1,6}))?\.js")
_NOTES = re.compile(r"(?:[^/]+/)?(?:data/)?note-tweet(?:-part\d+)?\.js")
_ASSIGNMENT = re.compile(rb"window\.YTD\.(\w+)\.part\d+\s*=")
_NO_WORDS = re.compile(rf"{MENTION}|{LINK}|\W")

Notes = dict[object, list[str]]
"""The whole texts of long posts, by tweet id or by the second when they were posted."""


def holds_tweets(members: Members) -> bool:
    return any(map(_TWEETS.fullmatch, members))


def read(name: str, members: Members) -> Iterator[tuple[str, Iterator[Items]]]:
    notes = _read_notes(
        {f"{name}:{m}": opener for m, opener in members.items() if _NOTES.fullmatch(m)}
    )
    found = [match for match in map(_TWEETS.fullmatch, members) if match]
    for match in sorted(found, key=lambda match: int(match[1] or 0)):
        place = f"{name}:{match[0]}"
        yield place, _read_tweets(place, as_utf8(place, members[match[0]](), "utf-8"), notes)


def read_loose(name: str, chunks: Iterator[bytes]) -> Iterator[Items]:
    """A `tweets.js` out of its zip. The long posts are in a file beside it."""
    beside = Path(name).parent.glob("note-tweet*.js") if Path(name).is_file() else ()
    notes = _read_notes({str(path): partial(path.open, "rb") for path in beside})
    return _read_tweets(name, chunks, notes)


def _read_values(name: str, chunks: Iterator[bytes], *kinds: bytes) -> Iterator[Items]:
    head = next(chunks, b"")
    assignment = _ASSIGNMENT.match(head)
    if not assignment or assignment[1] not in kinds:
        raise TadError(f"{name} does not hold an archive's posts. Name the zip, or data/tweets.js.")
    return read_json_values(name, chain([head[assignment.end() :]], chunks))


def _read_notes(files: Members) -> Notes:
    notes: Notes = defaultdict(list)
    for name, opener in files.items():
        with opener() as stream:
            batches = _read_values(name, as_utf8(name, stream, "utf-8"), b"note_tweet")
            for line, item in chain.from_iterable(batches):
                try:
                    note = item.get("noteTweet", item)
                    key = note.get("tweetId") or int(parse_time(note["createdAt"]).timestamp())
                    notes[key].append((note.get("core") or note["noteTweetResults"])["text"])
                except AttributeError, KeyError, TypeError, ValueError:
                    raise TadError(
                        f"{name}, line {line}: not a long post as X writes it."
                    ) from None
    return dict(notes)


def _read_tweets(name: str, chunks: Iterator[bytes], notes: Notes) -> Iterator[Items]:
    for items in _read_values(name, chunks, b"tweets", b"tweet"):
        if notes:
            for _, item in items:
                # The parser reports a tweet that is malformed.
                with suppress(AttributeError, KeyError, TypeError, ValueError):
                    _lengthen(item.get("tweet", item), notes)
        yield items


def _lengthen(tweet: dict[str, Any], notes: Notes) -> None:
    """A note does not name its tweet, so it is matched by its time and its first words."""
    second = int(parse_time(tweet["created_at"]).timestamp())
    for key in (tweet.get("id_str"), second, second - 1, second + 1):
        for text in notes.get(key, ()):
            opening = _NO_WORDS.sub("", unescape(tweet["full_text"]))[:-1]
            if opening and _NO_WORDS.sub("", unescape(text)).startswith(opening):
                tweet["note_tweet"] = {"text": text}
                return
