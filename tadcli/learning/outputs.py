"""The records that `train`, `adapt` and `vae-train` pass down the pipe."""

from collections.abc import Iterable, Iterator

from tadcli.learning.handback import Handback
from tadcli.models.predictor import Predictor
from tadcli.models.topic_model import TopicModel
from tadcli.records.jsonl import batched
from tadcli.records.record import PREDICTION_FIELDS, Record
from tadcli.records.splits import split_of


def with_predictions(
    records: Iterable[Record], predictor: Predictor, handback: Handback | None = None
) -> Iterator[list[Record]]:
    """Batches of the records, with a prediction on all but those of the train split."""
    for batch in batched(records, 512):
        cleared = [_cleared(record, handback) for record in batch]
        yield predictor.annotate(cleared, lambda record: split_of(record) != "train")


def _cleared(record: Record, handback: Handback | None) -> Record:
    record = {field: value for field, value in record.items() if field not in PREDICTION_FIELDS}
    if handback and (label := handback.label(record, split_of(record))):
        record.pop("pseudo_label", None)
        record |= {"label": label, "split": "train"}
    return record


def with_topics(records: Iterable[Record], topics: TopicModel) -> Iterator[list[Record]]:
    """Batches of the records, each with its top topic, or None if it has no known word."""
    for batch in batched(records):
        mixtures = topics.mixtures(topics.bags([record["text"] for record in batch]))
        yield [
            {**record, "topic": int(mixture.argmax()) if mixture.any() else None}
            for record, mixture in zip(batch, mixtures, strict=True)
        ]
