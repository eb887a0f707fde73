"""The labels of a study's or a backtest's posts, all of one kind."""

from collections.abc import Sequence

from tadcli.errors import TadError
from tadcli.learning.corpus import Corpus
from tadcli.records.record import Record, classes_in, is_multi_label, label_of


def with_plain_labels(records: Sequence[Record]) -> list[Record]:
    """Each label as a tuple if any post has several classes, and otherwise as one class or None."""
    labels = [label_of(record) for record in records]
    multi_label = is_multi_label(filter(None, labels))
    posts = []
    for record, label in zip(records, labels, strict=True):
        if label is not None and multi_label:
            label = classes_in(label)
        elif isinstance(label, tuple):
            label = label[0] if label else None
        posts.append(record | {"label": label})
    return posts


def check_kind(posts: Sequence[Record], history: Corpus) -> None:
    """A model that gives one label could not learn the later lists."""
    if not history.multi_label and is_multi_label(post["label"] or () for post in posts):
        raise TadError(
            "Some posts have several labels, but none that the first model would learn from. "
            "Cut later with `ratio=` or `cut=`, or keep one label a post."
        )
