"""Predicted posts as columns, without repeated records, and matched across models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from tadcli.analysis.copies import NO_KEY, Copies

NO_ID = NO_KEY
UNKNOWN, UNSEEN, SEEN_TEXT, SEEN_LABEL = -1, 0, 1, 2
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it loses nothing


@dataclass(frozen=True)
class Posts:
    """An array for each field, with a value for each post."""

    hash: np.ndarray  # uint64, of the text, or else of the id
    id: np.ndarray  # uint32, a hash of the id and the time
    label: np.ndarray  # int32, a code of `Classes`
    prediction: np.ndarray  # int32
    confidence: np.ndarray  # float16, NaN if there is none
    expected_accuracy: np.ndarray  # float32, NaN if there is none
    target_probability: np.ndarray  # float32, of the operating point's class, or else NaN
    seen: np.ndarray  # int8, what the model learned of the post
    suggested: np.ndarray  # bool, whether the record is a row of a sheet

    def __len__(self) -> int:
        return len(self.hash)

    def take(self, chosen: np.ndarray | slice) -> Posts:
        return Posts(*(column[chosen] for column in vars(self).values()))

    @classmethod
    def join(cls, parts: Sequence[Posts]) -> Posts:
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


def hash_ids(ids: Sequence[object], times: Sequence[object]) -> np.ndarray:
    """Ids such as row numbers recur from file to file, so the time is part of the hash."""
    pairs = zip(map(str, ids), times, strict=True)
    hashes = np.fromiter(map(hash, pairs), np.int64, len(ids)).view(np.uint64)
    if not all(ids):
        hashes[[id in (None, "") for id in ids]] = NO_ID
    return hashes


def _combine(*columns: np.ndarray) -> np.ndarray:
    """A hash of each post's values in these columns."""
    combined = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        combined += column.astype(np.uint64, copy=False)
        combined *= _MIXER
    return combined


def without_repeats(posts: Posts) -> Posts:
    """The first of the records that agree in id, time, text, label and prediction."""
    records = _combine(posts.hash, posts.id, posts.label, posts.prediction, posts.suggested)
    ranked = np.sort(records)
    if not np.any(ranked[1:] == ranked[:-1]):
        return posts
    keep = posts.id == NO_ID
    keep[np.unique(records, return_index=True)[1]] = True
    return posts.take(keep)


def same_posts(
    models: dict[str, Posts], copies: Copies, *, by_text: bool
) -> dict[str, Posts] | None:
    """Each model's predictions for the posts that all have, in one order. None if there are none.

    Different posts may share an id, so ids serve only where some model has no texts.
    """
    keys = {}
    for model, posts in models.items():
        identity = copies.keys(posts.hash) if by_text else posts.id
        keys[model] = _number_copies(_combine(identity, posts.label))
    shared = reduce(lambda a, b: np.intersect1d(a, b, assume_unique=True), keys.values())
    if not len(shared):
        return None
    first = next(iter(keys.values()))
    wanted = first[np.isin(first, shared, assume_unique=True)]
    matched = {}
    for model, own in keys.items():
        order = np.argsort(own)
        matched[model] = models[model].take(order[np.searchsorted(own[order], wanted)])
    suggested = np.any([posts.suggested for posts in matched.values()], axis=0)
    return {model: replace(posts, suggested=suggested) for model, posts in matched.items()}


def _number_copies(keys: np.ndarray) -> np.ndarray:
    """Distinct keys, by which one model's nth copy of a post matches another's nth."""
    order = np.argsort(keys, kind="stable")
    ranked = keys[order]
    copy_number = np.arange(len(keys)) - np.searchsorted(ranked, ranked)
    keys[order] += copy_number.astype(np.uint64)
    return keys
