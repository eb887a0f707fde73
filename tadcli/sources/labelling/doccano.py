"""doccano's exports of text classification: a zip with one file, or with one for each person."""

import re
from collections.abc import Iterable

from tadcli.sources.labelling.answers import Task, merge_tasks
from tadcli.sources.post import Item

NAME = "doccano"

_MARK = re.compile(rb'\Aid,text,.*label,Comments\r?\n|"label":\[[^\[\]]*\],"Comments":\[')
# doccano keeps the byte-order mark of an imported CSV in the name of its first column. If that
# is "id", the post's id then stands beside doccano's own.
_IMPORTED_ID = re.compile(r"\ufeffid|id \(\d+\)")


def wrote(item: Item) -> bool:
    names = list(item)
    return names[:2] == ["id", "text"] and names[-2:] == ["label", "Comments"]


def wrote_all(heads: Iterable[bytes]) -> bool:
    """Whether files that start like this are one export. A person who did nothing may have none."""
    return all(_MARK.search(head) or head.strip() in (b"", b"[]") for head in heads)


def read_tasks(
    name: str, rows: Iterable[tuple[int, Item]], question: str | None
) -> tuple[str, list[Task]]:
    keyed = (((str(row["id"]), str(row["text"])), _make_task(line, row)) for line, row in rows)
    return "label", merge_tasks(keyed)


def _make_task(line: int, row: Item) -> Task:
    """doccano does not say whether a post without labels was looked at, so it has no answer."""
    labels = row["label"]
    if isinstance(labels, str):
        labels = labels.split("#") if labels else []
    if any(isinstance(label, list | dict) for label in labels):
        raise ValueError("its labels mark spans, and not whole posts")
    for column in list(filter(_IMPORTED_ID.fullmatch, row)):
        row["id"] = row.pop(column)
    return Task(line, row, [labels] if labels else [])
