"""Labels for newer posts to self-train on. Gold labels are neither read nor written."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import repeat

import numpy as np

from tadcli.errors import TadError
from tadcli.models.predictor import Predictor
from tadcli.progress import log
from tadcli.records.files import Spool
from tadcli.records.jsonl import batched
from tadcli.records.record import Label, Record, classes_in, read_label
from tadcli.records.splits import split_of


def pseudolabel(
    records: Iterable[Record],
    predictor: Predictor | None = None,
    *,
    min_confidence: float = 0.0,
    top: float = 1.0,
) -> Iterator[Record]:
    """Every record, the newer ones with a `pseudo_label`, which is None where it is rejected.

    Without a predictor, the predictions that the records carry are used. `top` keeps that share
    of each class, the most confident first. A list is kept if it is kept for any of its classes.
    """
    if predictor:
        records = _with_predictions(records, predictor)
    chosen: Iterator[bool] = repeat(True)
    if top < 1:
        records = Spool(records)
        chosen = iter(_most_confident(filter(_is_newer, records), top).tolist())
    total = kept = 0
    for record in records:
        if not _is_newer(record):
            yield record
            continue
        label, confidence = _read_prediction(record, need_confidence=min_confidence > 0)
        keep = next(chosen) and confidence >= min_confidence
        total += 1
        kept += keep
        value = list(label) if isinstance(label, tuple) else label
        yield {**record, "pseudo_label": value if keep else None}
    if not total:
        raise TadError("There are no newer posts to label. Add unlabelled posts, or `slice` first.")
    log.info(f"Pseudo-labelled {kept:,} of {total:,} newer posts.")


def _with_predictions(records: Iterable[Record], predictor: Predictor) -> Iterator[Record]:
    for batch in batched(records):
        yield from predictor.annotate_where(batch, _is_newer)


def _is_newer(record: Record) -> bool:
    return split_of(record) == "trans"


def _read_prediction(record: Record, *, need_confidence: bool) -> tuple[Label, float]:
    label, confidence = read_label(record.get("prediction")), record.get("confidence")
    has_confidence = isinstance(confidence, int | float)
    if label is None or (need_confidence and not has_confidence):
        missing = "prediction" if label is None else "confidence"
        raise TadError(
            f"Post {record.get('id', '')} has no {missing}. "
            "Pass `model=`, or predict the posts first."
        )
    return label, record["confidence"] if has_confidence else 1.0


def _most_confident(records: Iterable[Record], share: float) -> np.ndarray:
    members, confidences = defaultdict(list), []
    for number, record in enumerate(records):
        label, confidence = _read_prediction(record, need_confidence=True)
        for name in classes_in(label) or ("",):  # posts without a class are a group too
            members[name].append(number)
        confidences.append(confidence)
    chosen = np.zeros(len(confidences), bool)
    for numbers in members.values():
        numbers.sort(key=confidences.__getitem__, reverse=True)
        chosen[numbers[: math.ceil(round(share * len(numbers), 6))]] = True
    return chosen
