"""The records that `train`, `adapt` and `vae-train` pass down the pipe."""

from collections.abc import Iterable, Iterator, Sequence

from tadcli.learning.corpus import split_in_task
from tadcli.models.predictor import Predictor, without_prediction
from tadcli.models.topic_model import TopicModel
from tadcli.records.jsonl import batched
from tadcli.records.keys import post_key
from tadcli.records.record import Record, label_of
from tadcli.records.sheets import labelled_rows, restore_texts
from tadcli.records.splits import split_of


def with_predictions(
    records: Iterable[Record], predictor: Predictor, sheet_rows: Sequence[Record] = ()
) -> Iterator[list[Record]]:
    """Batches of the records, with a prediction on all but those of the train split.

    A post that a sheet has labelled joins that split. Given sheets, the records are read twice.
    """
    fresh = labelled_rows(restore_texts(sheet_rows, records)) if sheet_rows else {}
    multi_label = predictor.model.card.multi_label

    def is_wanted(record: Record) -> bool:
        return split_in_task(record, multi_label=multi_label) != "train"

    for batch in batched(records, 512):
        cleared = [_clear(record, fresh) for record in batch]
        yield predictor.annotate_where(cleared, is_wanted)


def _clear(record: Record, fresh: dict[int, Record]) -> Record:
    record = without_prediction(record)
    row = fresh.get(post_key(record["text"])) if fresh else None
    if row and split_of(record) != "test":
        label = label_of(row)
        value = list(label) if isinstance(label, tuple) else label
        record = record | {"label": value, "split": "train"}
        record.pop("pseudo_label", None)
    return record


def with_topics(records: Iterable[Record], topics: TopicModel) -> Iterator[list[Record]]:
    """Batches of the records, each with its top topic, or None if it has no known word."""
    for batch in batched(records):
        mixtures = topics.mixtures(topics.bags([record["text"] for record in batch]))
        yield [
            {**record, "topic": int(mixture.argmax()) if mixture.any() else None}
            for record, mixture in zip(batch, mixtures, strict=True)
        ]
