"""The label column of a sheet as a person types it: one class, several, or none of them."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from tadcli.errors import TadError
from tadcli.records.record import Record, class_key, clean_label, read_label
from tadcli.records.table import unprotect
from tadcli.sources.classes import MAY_MEAN_MISSING, UnclearLabel, find_separator, split_cell
from tadcli.sources.columns import label_cells

_SEPARATOR = "[,;|#，；、]"
_LOOSE_SEPARATOR = r"(?:\s*[/+&]\s*|\s+and\s+|\s+)"  # these may also be part of a class's name
_QUOTES = "\"'“”‘’ "
_NONE = {"none", "none of them", "none of these", "none of the above", "no label"}


def read_typed_labels(rows: list[Record], path: str | Path) -> None:
    """Make every label a list if the task is multi-label, and otherwise its one class.

    The suggestions show the kind of task. Without any, the labels do.
    """
    suggestions = [row["suggestion"] for row in rows if "suggestion" in row]
    lists = [suggestion for suggestion in suggestions if isinstance(suggestion, list)]
    if lists:
        _read_lists(rows, chain.from_iterable(lists), path)
        return
    labels = _split_cells(rows)
    several = [row for row, label in zip(rows, labels, strict=True) if len(label) > 1]
    if several and suggestions:
        raise TadError(
            f'{path}: the post "{several[0]["text"]:.60}" has several labels, '
            f"{several[0]['label']!r:.80}. The sheet is for a model with one label a post, so "
            "leave only one."
        )
    for row, label in zip(rows, labels, strict=True):
        if not several:
            row["label"] = label[0] if label else None
        elif row["label"] is not None:
            row["label"] = _finish(label, set(), row, path)


def read_list_sheets(rows: list[Record]) -> None:
    """The same for rows that came as records, if they are those of a multi-label task."""
    suggestions = [read_suggestion(row.get("suggestion")) for row in rows]
    lists = [suggestion for suggestion in suggestions if isinstance(suggestion, list)]
    if not lists:
        return
    name = rows[0].get("sheet", "The labels")
    for row in rows:
        try:
            row["label"] = label_cells.read_label(row.get("label"), tabular=False)
        except ValueError as error:
            raise TadError(f"{name}: {error}.") from None
    _read_lists(rows, chain.from_iterable(lists), name)


def read_suggestion(cell: object) -> str | list[str] | None:
    try:
        suggestion = label_cells.read_label(cell, tabular=False)
    except ValueError:  # a column of the user's own
        return None
    return unprotect(suggestion) if isinstance(suggestion, str) else suggestion


def _split_cells(rows: list[Record]) -> list[list[str]]:
    """With the one separator that the whole column shows, as `collect` finds it."""
    cells = Counter(row["label"] for row in rows if isinstance(row["label"], str))
    try:
        separator = find_separator(cells)
    except UnclearLabel:
        separator = ""
    return [
        split_cell(row["label"], separator) if isinstance(row["label"], str) else row["label"] or []
        for row in rows
    ]


def _read_lists(rows: list[Record], suggested: Iterable[str], path: str | Path) -> None:
    """Any separator will do, except inside the name of a class that some list holds."""
    written = chain.from_iterable(row["label"] for row in rows if isinstance(row["label"], list))
    suggested = set(suggested)
    known = suggested | set(written)
    whole_name = rf"\s*(?:{_any_of(known)})\s*(?={_SEPARATOR}|$)"
    part = re.compile(rf"{whole_name}|(?:(?!{_SEPARATOR}).)+", re.IGNORECASE)
    typed: dict[str, Record] = {}
    for row in rows:
        label = row["label"]
        if isinstance(label, str):
            cell = label[1:-1] if label[0] + label[-1] == "[]" else label
            parts = [clean_label(found.strip(_QUOTES)) for found in part.findall(cell)]
            label = [name for name in parts if name]
            if not label:
                raise _make_error(row, path, "names no class")
            typed |= dict.fromkeys(label, row)
        if label is not None:
            row["label"] = _finish(label, set(map(class_key, suggested)), row, path)
    _refuse_run_together(typed, known, path)


def _finish(names: list[str], classes: set[str], row: Record, path: str | Path) -> list[str]:
    """`classes` are the keys of names that are certain to be classes."""
    others = set(map(class_key, names)) - classes
    if others & _NONE and len(names) == 1:
        return []
    if others & _NONE:
        raise _make_error(row, path, "names both a class and none")
    if others & MAY_MEAN_MISSING:
        raise _make_error(row, path, "may mean none of the classes, or no answer")
    return list(read_label(names) or ())


def _refuse_run_together(typed: dict[str, Record], known: set[str], path: str | Path) -> None:
    """Such as `spam and threat`, which could also be the name of a new class."""
    known_keys = set(map(class_key, known))
    name = _any_of(known | set(typed))
    run_together = re.compile(rf"(?:{name})(?:{_LOOSE_SEPARATOR}(?:{name}))+", re.IGNORECASE)
    for cell, row in typed.items():
        if run_together.fullmatch(cell) and class_key(cell) not in known_keys:
            raise TadError(
                f'{path}: the label "{cell:.60}" of the post "{row["text"]:.60}" may be one class '
                f'or several. Put commas between classes, or write ["{cell:.60}"] if it is one.'
            )


def _any_of(names: Iterable[str]) -> str:
    """A pattern that tries the longest name first, and matches nothing if there are none."""
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"


def _make_error(row: Record, path: str | Path, problem: str) -> TadError:
    return TadError(
        f'{path}: the label {row["label"]!r:.60} of the post "{row["text"]:.60}" {problem}. Write '
        'its classes with commas between them, or "none", or leave the cell blank to skip the post.'
    )
