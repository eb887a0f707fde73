"""Records with a model's predictions added."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path

from tadcli.models.card import IMPORTED
from tadcli.models.label_map import LabelMap, describe_mismatch
from tadcli.models.model import Model
from tadcli.progress import log
from tadcli.records.jsonl import batched
from tadcli.records.record import (
    PREDICTION_FIELDS,
    Record,
    clean_label,
    predicted_by_tadcli,
    set_aside,
)

_FIELDS = frozenset(PREDICTION_FIELDS)


def without_prediction(record: Record) -> Record:
    """The record, ready for a new prediction. A user's own fields of those names are renamed."""
    if _FIELDS.isdisjoint(record):
        return record
    if predicted_by_tadcli(record):
        return {field: value for field, value in record.items() if field not in _FIELDS}
    return set_aside(record, PREDICTION_FIELDS)


class Predictor:
    def __init__(
        self,
        model: Model,
        device: str = "auto",
        *,
        exact: bool = False,
        probabilities: bool = False,
    ) -> None:
        """With `exact`, every member computes every post, in float32.

        With `probabilities`, records get that of every class. So do those of a model with an
        operating point, for `eval` to draw its curve from.
        """
        self.model = replace(model, device=device, exact=exact)
        self._adds_probabilities = probabilities or model.card.operating_point is not None
        self._compared_labels = False

    @classmethod
    def load(
        cls,
        folder: str | Path,
        device: str = "auto",
        *,
        exact: bool = False,
        probabilities: bool = False,
        label_map: LabelMap | None = None,
    ) -> Predictor:
        model = Model.load(folder, label_map)
        return cls(model, device, exact=exact, probabilities=probabilities)

    def annotate(self, records: list[Record]) -> list[Record]:
        """Copies of the records, each with its prediction."""
        model, task = self.model, self.model.task
        texts = [record["text"] for record in records]
        marks = model.seen.marks(texts)
        logits = model.logits(texts)
        decisions = model.decide(logits)
        probabilities = model.probabilities(logits, marks)
        confidences = task.confidence(probabilities, decisions)
        # Of a model that was trained elsewhere, it is not known that a post is new to it.
        seen = [mark or None for mark in marks] if model.seen.incomplete else marks
        columns = zip(
            records,
            task.names(decisions),
            confidences.round(4).tolist(),
            model.card.calibration.expected_accuracy(confidences).round(4).tolist(),
            seen,
            strict=True,
        )
        names = {"model": model.card.name}
        if point := model.card.operating_point:
            names["operating_point"] = str(point.aim)
        if model.folder:
            names["model_folder"] = model.folder
        annotated = [
            {
                **without_prediction(record),
                "prediction": prediction,
                "confidence": confidence,
                "expected_accuracy": expected_accuracy,
                **names,
                "seen": mark,
            }
            for record, prediction, confidence, expected_accuracy, mark in columns
        ]
        if self._adds_probabilities:
            for record, row in zip(annotated, probabilities.round(6).tolist(), strict=True):
                record["probabilities"] = dict(zip(model.labels, row, strict=True))
        if model.card.method == IMPORTED and not self._compared_labels:
            self._compare_labels(records)
        return annotated

    def _compare_labels(self, records: list[Record]) -> None:
        """Predictions under other names than the gold labels' would all be scored as wrong."""
        values = [record.get("label") for record in records]
        listed = [value if isinstance(value, list) else [value] for value in values]
        gold = chain.from_iterable(listed)
        names = [clean_label(label) for label in gold if isinstance(label, str | int | float)]
        self._compared_labels = any(names)
        if advice := describe_mismatch(self.model.labels, filter(None, names)):
            log.warning(advice)

    def annotate_where(
        self, records: list[Record], is_wanted: Callable[[Record], bool]
    ) -> list[Record]:
        """The records in their order, with a prediction on those that are wanted."""
        wanted = list(map(is_wanted, records))
        annotated = iter(self.annotate(list(compress(records, wanted))))
        pairs = zip(records, wanted, strict=True)
        return [next(annotated) if chosen else record for record, chosen in pairs]

    def stream(self, records: Iterable[Record]) -> Iterator[Record]:
        for batch in batched(records):
            yield from self.annotate(batch)
