"""Recognise a labelling tool's export, and give each of its posts once, with its label."""

from collections.abc import Iterator
from itertools import chain
from types import ModuleType

from tadcli.errors import InputError
from tadcli.progress import log
from tadcli.records.record import LabelMerger
from tadcli.sources.labelling import doccano, label_studio, prodigy
from tadcli.sources.labelling.answers import spell, vote
from tadcli.sources.post import Item, Items

TOOLS = (label_studio, doccano, prodigy)
"""Each has `NAME`, `wrote(item)`, and `read_tasks(name, rows, question)`."""


def read_export(
    name: str, batches: Iterator[Items], label: str | None
) -> tuple[Iterator[Items], bool]:
    """The batches to read, and whether a tool wrote them. `label` is the column that was named."""
    first = next(filter(None, batches), [])
    item = next((item for _, item in first if type(item) is dict), {})
    batches = chain([first], batches)
    for tool in TOOLS:
        if tool.wrote(item):
            return _read_posts(name, tool, batches, label), True
    return batches, False


def _read_posts(
    name: str, tool: ModuleType, batches: Iterator[Items], label: str | None
) -> Iterator[Items]:
    log.info(f"{name}: an export of {tool.NAME}.")
    damaged: Items = []
    line = 0

    def sound_rows() -> Iterator[tuple[int, Item]]:
        nonlocal line
        for line, item in chain.from_iterable(batches):
            if type(item) is dict and "_tadcli" not in item:
                yield line, item
            else:
                damaged.append((line, item))

    try:
        column, tasks = tool.read_tasks(name, sound_rows(), label)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        problem = f"not a row as {tool.NAME} writes it ({error!s:.100}). Export it again."
        raise InputError(name, line, problem) from None
    items: Items = []
    classes = LabelMerger()
    disputed = 0
    for task in tasks:
        labels = vote([[spell(label, classes) for label in answer] for answer in task.answers])
        if labels is None and task.answers:
            disputed += 1
        items.append((task.line, task.fields | {column: labels}))
    if disputed:
        log.warning(f"{name}: posts left unlabelled, as no answer has a majority: {disputed:,}.")
    yield items + damaged
