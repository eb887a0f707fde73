"""The posts that `suggest` may draw, found among millions without making a dictionary of each."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from tadcli.errors import TadError
from tadcli.models.model import Model
from tadcli.records.columns import Batch, Columns, Fields, LabelValue, Scalar
from tadcli.records.keys import post_keys
from tadcli.records.record import Record, read_label
from tadcli.records.splits import SPLITS, TEST, TRAIN, TRANS, split_of

_read_label = lru_cache(maxsize=4096)(read_label)


class _Post(Fields, kw_only=True):
    text: str
    label: LabelValue = None
    slice: Scalar = None
    split: Scalar = None


class _Logged(_Post, kw_only=True):
    prediction: LabelValue = None
    seen: Any = None


def find_eligible(
    records: Iterable[Record], model: Model | None
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each post's key, whether it may be suggested, and whether the posts have slices.

    Without a model, a post needs a prediction of its own.
    """
    keys, splits, unfit = [post_keys([])], [np.zeros(0, np.int8)], [np.zeros(0, bool)]
    sliced = False
    empty_is_label = model is None or model.card.multi_label
    shape = _Post if model else _Logged
    for batch in Columns(records, shape, repetitive=set(shape.__struct_fields__) - {"text"}):
        texts = batch.column("text")
        keys.append(post_keys(texts))
        splits.append(_read_splits(batch, empty_is_label))
        if model:
            _, trained, validated = model.seen.look_up(texts, keys[-1])
            unfit.append(trained | validated)
        else:
            unfit.append(_lacks_fresh_prediction(batch))
        sliced = sliced or any(batch.column("slice"))
    all_keys, split = np.concatenate(keys), np.concatenate(splits)
    newer = split == TRANS
    if not newer.any() and not sliced:  # labelled posts alone, as when a history is replayed
        newer = split == TRAIN
    held_out = np.isin(all_keys, all_keys[split == TEST])
    return all_keys, newer & ~held_out & ~np.concatenate(unfit), sliced


def _read_splits(batch: Batch[_Post], empty_is_label: bool) -> np.ndarray:
    """`split_of` is asked once for each distinct case."""
    cases = list(zip(*map(batch.column, ("split", "slice", "label")), strict=True))
    splits = {}
    for case in dict.fromkeys(cases):
        split, name, label = case
        label = _read_label(label)
        if label == () and not empty_is_label:
            label = None
        record = {"split": split, "slice": name, "label": None if label is None else "any"}
        try:
            splits[case] = SPLITS.index(split_of(record))
        except TadError:
            split_of(_load(batch, cases.index(case)))  # the same error, with the post's id
            raise
    return np.fromiter(map(splits.__getitem__, cases), np.int8, len(cases))


def _lacks_fresh_prediction(batch: Batch[Any]) -> np.ndarray:
    answers = batch.column("prediction")
    empty = {answer for answer in set(answers) if _read_label(answer) is None}
    is_learned = np.array([seen == "label" for seen in batch.column("seen")])
    return is_learned | np.fromiter(map(empty.__contains__, answers), bool, len(answers))


def fetch(records: Iterable[Record], places: Sequence[int]) -> dict[int, Record]:
    """The records at these places."""
    wanted = np.unique(places)
    found = {}
    start = 0
    for batch in Columns(records, Fields):
        end = start + len(batch.posts)
        for place in wanted[(wanted >= start) & (wanted < end)].tolist():
            found[place] = _load(batch, place - start)
        start = end
    return found


def _load(batch: Batch[Any], index: int) -> Record:
    ((_, record),) = replace(batch.block, data=batch.lines[index]).numbered(["text"])
    return record
