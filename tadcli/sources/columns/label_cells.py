"""A post's label as a file holds it: one class, a list of them, or a 0 or 1 for each."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from tadcli.records.record import clean_label
from tadcli.sources.columns.cells import value_at
from tadcli.sources.post import Item

_MISSING = {"nan", "NaN", "<NA>", "\\N"}  # as pandas, Python and databases write an empty cell
_YES = {"1", "true", "yes", "x"}
_NO = {"0", "false", "no"}
_ELEMENT = r"""'[^']*'|"[^"]*"|-?\d+"""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?:{_ELEMENT})\s*+,?\s*+)*+\]")  # JSON's, Python's or NumPy's

_clean_cell = lru_cache(maxsize=1024)(clean_label)  # the same few cells fill most rows


def read_label(value: object, tabular: bool) -> str | list[str] | None:
    """Raises ValueError if the value names no classes."""
    if isinstance(value, str):
        if tabular and value in _MISSING:
            return None
        if not value.startswith("[") or not _WRITTEN_LIST.fullmatch(value):
            return _clean_cell(value)
        value = [_unquote(element) for element in re.findall(_ELEMENT, value)]
    if isinstance(value, dict):
        return _choose_marked(value)
    if isinstance(value, list):
        return _read_list(value)
    return clean_label(value)


def read_class_columns(item: Item, columns: Sequence[str]) -> list[str] | None:
    return _choose_marked({column: value_at(item, column) for column in columns})


def _unquote(element: str) -> str:
    return element[1:-1] if element[0] in "'\"" else element


def _read_list(values: list[object]) -> list[str]:
    if any(isinstance(value, dict | list) for value in values):
        raise ValueError("the labels are not classes; pass their path with `label=`")
    labels = [label for label in map(clean_label, values) if label is not None]
    if len(set(labels)) < len(labels):
        raise ValueError(
            f"the label {values!r:.60} repeats itself, so it may hold votes or a 0 or 1 for each "
            "class; pass another column or a path with `label=`"
        )
    return labels


def _choose_marked(marks: Mapping[str, object]) -> list[str] | None:
    """The classes that are marked 1, or None if no class has a mark."""
    classes = []
    has_marks = False
    for name, value in marks.items():
        mark = "?" if isinstance(value, dict | list) else (clean_label(value) or "").lower()
        if mark in _YES:
            classes.append(name)
        elif mark and mark not in _NO:
            raise ValueError(
                f'the class "{name:.40}" is marked {value!r:.40}, not 0 or 1; '
                "if it is no class, say where the label is with `label=`"
            )
        has_marks = has_marks or bool(mark)
    return classes if has_marks else None
