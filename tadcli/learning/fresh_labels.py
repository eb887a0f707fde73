"""The labelled rows of sheets as posts to learn from, and as entries of a model's lineage."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tadcli.learning.corpus import Post
from tadcli.models.card import SheetCard
from tadcli.records.columns import NO_TIME
from tadcli.records.keys import post_keys
from tadcli.records.record import Record, label_of
from tadcli.records.sheets import labelled_rows

NEWEST_WEIGHT = 4  # in posts of the history. The excess over 1 halves with each later sheet


def fresh_posts(rows: Sequence[Record], times: np.ndarray) -> list[Post]:
    """Each labelled post once. `times` holds each row's time."""
    dated = [row | {"time": time} for row, time in zip(rows, times.tolist(), strict=True)]
    sheets = _group_by_sheet(dated)
    ages = dict(zip(sheets, _find_ages(list(sheets.values())), strict=True))
    posts = []
    for row in labelled_rows(dated).values():
        weight = 1 + (NEWEST_WEIGHT - 1) / 2 ** ages[_sheet_of(row)]
        posts.append(Post(row["text"], label_of(row) or (), row["time"], weight))
    return posts


def describe_sheets(rows: Sequence[Record]) -> list[SheetCard]:
    cards = []
    for path, own in _group_by_sheet(rows).items():
        keys = np.unique(post_keys(row["text"] for row in own))
        cards.append(SheetCard(Path(path).name, len(keys), f"{keys[0]:016x}"))
    return cards


def _sheet_of(row: Record) -> str:
    return str(row.get("sheet", "labels"))


def _group_by_sheet(rows: Sequence[Record]) -> dict[str, list[Record]]:
    """The labelled rows of each sheet."""
    sheets: dict[str, list[Record]] = {}
    for row in rows:
        if label_of(row) is not None:
            sheets.setdefault(_sheet_of(row), []).append(row)
    return sheets


def _find_ages(sheets: list[list[Record]]) -> list[int]:
    """For each sheet, how many begin after it ends. Undated sheets go by the order given."""
    times = [[row["time"] for row in rows if row["time"] != NO_TIME] for rows in sheets]
    if not all(times):
        return list(reversed(range(len(sheets))))
    starts = np.array([min(own) for own in times])
    return [int(np.sum(starts > max(own))) for own in times]
