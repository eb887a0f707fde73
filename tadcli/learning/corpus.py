"""What may be learned from a set of records. No record reaches a model but through this file."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np

from tadcli.errors import TadError
from tadcli.learning.label_checks import check_history
from tadcli.models.model import Model
from tadcli.models.seen import Seen
from tadcli.progress import log
from tadcli.records.columns import NO_TIME
from tadcli.records.keys import post_key, post_keys, uniform
from tadcli.records.record import (
    Label,
    Record,
    class_key,
    classes_in,
    is_multi_label,
    label_of,
    read_label,
)
from tadcli.records.splits import VAL, history_splits, split_of

MIN_SAMPLE, NEWER_PER_GOLD = 2000, 3


class Post(NamedTuple):
    text: str
    label: Label
    time: int = NO_TIME  # microseconds since 1970
    weight: float = 1


class NewerPost(NamedTuple):
    """A post that is learned without its gold label. The paper calls these trans-data."""

    text: str
    time: int = NO_TIME
    pseudo_label: Label | None = None  # one that came with the record
    rejected: bool = False  # by a null `pseudo_label`


@dataclass(frozen=True)
class Corpus:
    train: list[Post]
    val: list[Post]  # empty if the model to go on from has trained on the whole history
    fresh: list[Post] = field(default_factory=list)  # labelled on a sheet
    newer: list[NewerPost] = field(default_factory=list)  # in the order of time
    test_keys: frozenset[int] = frozenset()
    multi_label: bool = False

    @property
    def gold(self) -> list[Post]:
        """The posts whose labels are learned."""
        return self.train + self.fresh

    @property
    def texts(self) -> list[str]:
        """All text that may be learned."""
        return texts_of(self.gold) + texts_of(self.newer)


def texts_of(posts: Iterable[Post | NewerPost]) -> list[str]:
    return [post.text for post in posts]


def labels_of(posts: Iterable[Post]) -> list[Label]:
    return [post.label for post in posts]


def classes_of(posts: Iterable[Post]) -> list[str]:
    """Each class, once for every post that has it."""
    return [name for post in posts for name in classes_in(post.label)]


def split_in_task(record: Record, *, multi_label: bool) -> str:
    """With one label a post, an empty list is no label, so its post is not one to train on."""
    split = split_of(record)
    if split == "train" and not multi_label and label_of(record) == ():
        return "trans"
    return split


def gather(
    records: Iterable[Record],
    seed: int = 0,
    *,
    times: np.ndarray | None = None,
    fresh: Sequence[Post] = (),
    model: Model | None = None,
) -> Corpus:
    """The labelled posts, checked. `add_newer_posts` adds the others.

    `times` holds each record's time, and `model` is the one to go on from.
    """
    seen = model.seen if model else None
    history: list[Post] = []
    marked_val: list[bool] = []
    test_keys = set()
    count = 0
    for record, time in _with_times(records, times):
        count += 1
        split, label = split_of(record), label_of(record)
        if split == "test":
            test_keys.add(post_key(record["text"]))
        elif split != "trans" and label is not None:
            history.append(Post(record["text"], label, time))
            marked_val.append(split == "val")
    if not count:
        raise TadError("There are no posts to learn from. Name a file, or pipe records in.")

    fresh = _without_test_posts(fresh, test_keys)
    multi_label = _find_kind(history + fresh, model)
    if not multi_label:
        marked_val = list(compress(marked_val, labels_of(history)))
        history, fresh = _with_one_class(history), _with_one_class(fresh)
    check_history(labels_of(history), labels_of(fresh), has_model=model is not None)
    keys = post_keys(texts_of(history))
    kept = ~np.isin(keys, post_keys(texts_of(fresh)))  # a fresh label corrects the history's
    history = list(compress(history, kept))
    train, val = _hold_out(history, keys[kept], np.array(marked_val, bool)[kept], seed, seen)
    known = set(map(class_key, classes_of(train + fresh)))
    val = [post for post in val if known.issuperset(map(class_key, classes_in(post.label)))]
    return Corpus(train, val, fresh, test_keys=frozenset(test_keys), multi_label=multi_label)


def add_newer_posts(
    corpus: Corpus,
    records: Iterable[Record],
    seed: int = 0,
    *,
    times: np.ndarray | None = None,
    slices: Collection[str] = (),
    limit: int | None = None,
    seen: Seen | None = None,
) -> Corpus:
    """The corpus with the trans records, each post once, and past `limit` a sample of them.

    Copies of labelled, validation and test posts are left out.
    """
    taken = set(post_keys(texts_of(corpus.gold + corpus.val)).tolist()) | corpus.test_keys
    if seen:
        taken.update(seen.validated.tolist())
    slices_met = set()
    total = 0
    sample: list[tuple[float, int, int, NewerPost]] = []  # a heap, whose top is the first to go
    for record, time in _with_times(records, times):
        split = split_in_task(record, multi_label=corpus.multi_label)
        if split != "trans" or (slices and record.get("slice") not in slices):
            continue
        slices_met.add(record.get("slice"))
        key = post_key(record["text"])
        if key in taken:
            continue
        taken.add(key)
        total += 1
        heapq.heappush(sample, (-uniform(key, seed), total, key, _newer_post(record, time)))
        if limit and len(sample) > limit:
            _, _, dropped_key, _ = heapq.heappop(sample)
            taken.remove(dropped_key)
    if missing := [name for name in slices if name not in slices_met]:
        raise TadError(f"`trans=` names {', '.join(missing)}, which holds no newer posts to learn.")
    if total > len(sample):
        log.info(f"Learning from a sample of {len(sample):,} of the {total:,} newer posts.")
    in_order = sorted(
        (post.time == NO_TIME, post.time, place, post) for _, place, _, post in sample
    )
    return replace(corpus, newer=[post for *_, post in in_order])


def sample_size(corpus: Corpus) -> int:
    """So many newer posts keep the cost of adapting within a few times that of training."""
    return max(MIN_SAMPLE, NEWER_PER_GOLD * len(corpus.train))


def unlabelled_texts(records: Iterable[Record]) -> list[str]:
    """The text that a topic model may learn. It needs no labels."""
    held_out = set()
    texts = []
    for record in records:
        if split_of(record) in ("val", "test"):
            held_out.add(post_key(record["text"]))
        else:
            texts.append(record["text"])
    return [text for text in texts if post_key(text) not in held_out]


def _with_times(
    records: Iterable[Record], times: np.ndarray | None
) -> Iterator[tuple[Record, int]]:
    return zip(records, repeat(NO_TIME) if times is None else map(int, times), strict=False)


def _newer_post(record: Record, time: int) -> NewerPost:
    label = read_label(record.get("pseudo_label"))
    return NewerPost(record["text"], time, label, "pseudo_label" in record and label is None)


def _find_kind(posts: list[Post], model: Model | None) -> bool:
    """Whether the task is multi-label. Only labels that may be learned have a say."""
    several = is_multi_label(labels_of(posts))
    if model is None:
        return several
    if several and not model.card.multi_label:
        post = next(post for post in posts if is_multi_label([post.label]))
        raise TadError(
            f'The post "{post.text:.40}" has several labels, and the model gives a post one. '
            "Keep one label a post, or leave out `model=` to train a multi-label model."
        )
    return model.card.multi_label


def _with_one_class(posts: list[Post]) -> list[Post]:
    """In an ordinary task, a list of one is that class, and an empty list is no label."""
    return [post._replace(label=classes_in(post.label)[0]) for post in posts if post.label]


def _without_test_posts(fresh: Sequence[Post], test_keys: set[int]) -> list[Post]:
    kept = [post for post in fresh if post_key(post.text) not in test_keys]
    if len(kept) < len(fresh):
        log.warning(
            f"{len(fresh) - len(kept)} of the labels are for test posts, and were left out."
        )
    return kept


def _hold_out(
    history: list[Post], keys: np.ndarray, marked_val: np.ndarray, seed: int, seen: Seen | None
) -> tuple[list[Post], list[Post]]:
    """Training and validation posts. What a model or its ancestors trained on never validates."""
    if seen and seen.incomplete:
        return history, []
    self_trained, trained, validated = (seen or Seen()).look_up(texts_of(history))
    if marked_val.any():
        is_val = marked_val & ~np.isin(keys, keys[~marked_val])
    else:
        is_val = _draw_validation(history, keys, seed)
    is_val = (validated | (is_val & ~self_trained)) & ~trained
    if not is_val.any() and not seen:
        raise TadError("The labelled posts repeat too few texts to validate on. Add other posts.")
    return list(compress(history, ~is_val)), list(compress(history, is_val))


def _draw_validation(history: list[Post], keys: np.ndarray, seed: int) -> np.ndarray:
    """The posts that `slice` would mark, but at least one, and never all of a class."""
    drawn = history_splits(keys, seed) == VAL
    reserved = {}  # for each class a post that stays in training, if possible one not drawn
    for place in np.argsort(~drawn, kind="stable").tolist():
        for name in classes_in(history[place].label):
            reserved[class_key(name)] = keys[place]
    spare = ~np.isin(keys, np.array(list(reserved.values()), np.uint64))
    if not np.any(drawn & spare) and spare.any():
        return keys == keys[spare].min()
    return drawn & spare
