"""What may be learned from a set of records. No model sees a record but through `gather`."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from tadcli.errors import TadError
from tadcli.learning.handback import Handback
from tadcli.progress import log
from tadcli.records.keys import post_key, post_keys, uniform
from tadcli.records.record import (
    Record,
    class_key,
    class_names,
    clean_label,
    label_of,
)
from tadcli.records.splits import VAL, history_splits, split_of
from tadcli.records.times import BadTime, format_time, parse_time

MIN_POSTS = 10
MAX_CLASSES = 1000
_LEARNED_OF_TRANS = ("text", "created_at", "pseudo_label")


@dataclass(frozen=True)
class Labelled:
    texts: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> "Labelled":
        return cls(*map(list, zip(*pairs, strict=True)))

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Labelled") -> "Labelled":
        return Labelled(self.texts + other.texts, self.labels + other.labels)

    def __mul__(self, times: int) -> "Labelled":
        return Labelled(self.texts * times, self.labels * times)

    def thinned(self, most: int) -> "Labelled":
        """At most this many, evenly spread."""
        step = max(1, -(-len(self) // most))
        return Labelled(self.texts[::step], self.labels[::step])

    @property
    def names(self) -> list[str]:
        """The classes, in the alphabet's order."""
        return sorted(class_names(self.labels).values())

    def classes(self, names: Sequence[str]) -> np.ndarray:
        """Each label's place among `names`."""
        place = {class_key(name): number for number, name in enumerate(names)}
        return np.array([place[class_key(label)] for label in self.labels], np.int64)


@dataclass(frozen=True)
class Corpus:
    train: Labelled
    val: Labelled
    fresh: Labelled = field(default_factory=Labelled)  # newer posts that the user labelled
    trans: list[str] = field(default_factory=list)  # newer posts, without their gold labels
    given: dict[str, str | None] = field(default_factory=dict)  # their pseudo-labels; None rejects
    period: tuple[str, ...] = ()  # the times of the first and last labelled post
    trans_period: tuple[str, ...] = ()

    @property
    def texts(self) -> list[str]:
        """All text that may be learned."""
        return self.train.texts + self.fresh.texts + self.trans


def time_of(record: Record) -> datetime | None:
    try:
        return parse_time(record["created_at"])
    except (BadTime, KeyError):  # learning can do without it
        return None


def _span(times: Iterable[datetime | None]) -> tuple[str, ...]:
    known = [time for time in times if time]
    return (format_time(min(known)), format_time(max(known))) if known else ()


def gather(records: Iterable[Record], seed: int = 0, handback: Handback | None = None) -> Corpus:
    """The labelled history, checked. `with_trans` adds the newer posts."""
    pairs: dict[str, list[tuple[str, str]]] = {"train": [], "val": [], "fresh": []}
    times, count = [], 0
    for count, record in enumerate(records, 1):  # noqa: B007
        split = split_of(record)
        if handback and (label := handback.claim(record, split)):
            pairs["fresh"].append((record["text"], label))
            times.append(time_of(record))
        elif split in ("train", "val") and (label := label_of(record)):
            pairs[split].append((record["text"], label))
            times.append(time_of(record))
    if not count:
        raise TadError("There are no posts to learn from. Name a file, or pipe records in.")
    train, val = pairs["train"], pairs["val"]
    fresh = pairs["fresh"] + (handback.unclaimed() if handback else [])
    _check([label for _, label in train + fresh], len(train) + len(val))
    keys = {class_key(label) for _, label in train + fresh}
    if not (val := [pair for pair in val if class_key(pair[1]) in keys]):
        train, val = _hold_out(train, seed)
    return Corpus(Labelled.of(train), Labelled.of(val), Labelled.of(fresh), period=_span(times))


def _check(labels: list[str], history: int) -> None:
    names = class_names(labels)
    sizes = Counter(names[class_key(label)] for label in labels)
    if history < MIN_POSTS:
        raise TadError(
            f"Training needs at least {MIN_POSTS} labelled posts of history, and found {history}. "
            'Include the labelled posts (with a "label" field), or cut later with `slice --ratio`.'
        )
    if len(sizes) == 1:
        raise TadError(
            f"Every training post has the label {labels[0]!r}, and a classifier needs two classes. "
            "Add posts of another class, or cut later with `slice --ratio`."
        )
    if len(sizes) > min(MAX_CLASSES, len(labels) - 1):
        raise TadError(
            f"The {len(labels):,} training posts have {len(sizes):,} different labels. At most "
            f"{MAX_CLASSES:,} may differ, and some must repeat. Check `collect --label`."
        )
    if respelled := sorted(set(labels) - set(sizes)):
        merged = ", ".join(f"{label!r} as {names[class_key(label)]!r}" for label in respelled[:5])
        log.info(f"Read {merged}.")
    if rare := [name for name, size in sizes.items() if size < 3]:
        log.warning(f"Classes with fewer than 3 training posts: {', '.join(rare[:10])}.")


def _hold_out(
    pairs: list[tuple[str, str]], seed: int
) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Training and validation posts. Repeats stay together, and every class stays in training."""
    draws = post_keys(text for text, _ in pairs).tolist()
    last: dict[str, int] = {}
    for number, (_, label) in sorted(zip(draws, pairs, strict=True)):
        last[class_key(label)] = number
    spare = sorted(set(draws) - set(last.values()))
    if not spare:
        raise TadError("The labelled posts repeat too few texts to validate on. Add other posts.")
    keys = np.array(spare, np.uint64)
    held = set(keys[history_splits(keys, seed) == VAL].tolist()) or {spare[0]}
    train = [pair for number, pair in zip(draws, pairs, strict=True) if number not in held]
    return train, [pair for number, pair in zip(draws, pairs, strict=True) if number in held]


def newer_posts(
    records: Iterable[Record],
    slices: Collection[str] = (),
    limit: int | None = None,
    seed: int = 0,
    known: Iterable[str] = (),
) -> list[Record]:
    """Trans records in their order, stripped of gold labels, without repeats or `known` texts.

    Past `limit`, a seeded sample.
    """
    taken, met, total = {post_key(text) for text in known}, set(), 0
    kept: list[tuple[float, int, Record]] = []  # a heap, whose top is the first to go
    for record in records:
        if split_of(record) != "trans" or (slices and record.get("slice") not in slices):
            continue
        met.add(record.get("slice"))
        if (key := post_key(record["text"])) not in taken:
            taken.add(key)
            total += 1
            post: Record = {name: record[name] for name in _LEARNED_OF_TRANS if name in record}
            heapq.heappush(kept, (-uniform(key, seed), total, post))
            if limit and len(kept) > limit:
                taken.remove(post_key(heapq.heappop(kept)[2]["text"]))
    if missing := [name for name in slices if name not in met]:
        raise TadError(f"--trans names {', '.join(missing)}, which holds no trans posts.")
    if total > len(kept):
        log.info(f"Learning from a sample of {len(kept):,} of the {total:,} newer posts.")
    return [post for _, _, post in sorted(kept, key=lambda entry: entry[1])]


def with_trans(corpus: Corpus, posts: list[Record]) -> Corpus:
    """The corpus with these newer posts, in the order of time if they all have one."""
    times = [time_of(post) for post in posts]
    if all(times):
        posts = [posts[i] for i in np.argsort(np.array(times), kind="stable")]
    given = {p["text"]: clean_label(p["pseudo_label"]) for p in posts if "pseudo_label" in p}
    return replace(corpus, trans=[p["text"] for p in posts], given=given, trans_period=_span(times))
