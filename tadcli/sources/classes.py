"""The final labels: renamed, spelled one way, and lists only if some post has several."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.codec import dump_lines
from tadcli.records.files import BlockFile
from tadcli.records.jsonl import Block
from tadcli.records.record import LabelMerger, Record, class_key, clean_label
from tadcli.records.sheet_classes import NO_ANSWER
from tadcli.sources.logs import SCORE

_SEPARATORS = "#|;,"
_COMPOUND = re.compile(rf"[^\s{_SEPARATORS}]\s*[{_SEPARATORS}]\s*[^\s{_SEPARATORS}]")
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
MAY_MEAN_MISSING = NO_ANSWER | {"-1"}
_CLASSES_SHOWN = 12


class UnclearLabel(TadError):
    """A cell may be one class or several."""


def name_classes(
    batches: Iterable[list[Record]], separator: str | None, relabel: Mapping[str, str]
) -> Iterator[list[Record]]:
    """`separator` stands between the labels in a cell: "" if nothing does, None if unknown."""
    classes = _Classes(separator, relabel)
    remaining = iter(batches)
    for batch in remaining:
        classes.count(batch)
        if classes.in_doubt():
            for held in _hold_until_settled(batch, remaining, classes):
                yield classes.rename(held)
            break
        yield classes.rename(batch)
    classes.report()


def _hold_until_settled(
    first: list[Record], remaining: Iterator[list[Record]], classes: _Classes
) -> Iterator[list[Record]]:
    """The same batches, which wait on disk until it is known whether labels are lists."""
    held = BlockFile()
    held.append(Block("", 1, dump_lines(first)))
    while not classes.is_settled() and (batch := next(remaining, None)) is not None:
        classes.count(batch)
        held.append(Block("", 1, dump_lines(batch)))
    classes.settle()
    return chain(([record for _, record in block.values()] for block in held), remaining)


def find_separator(cells: Mapping[str, int]) -> str:
    """What stands between several labels in these cells, or "" if each cell is one class.

    `cells` has the number of posts for each distinct cell. Raises UnclearLabel.
    """
    for separator in _SEPARATORS:
        parts = {cell: [class_key(part) for part in split_cell(cell, separator)] for cell in cells}
        compound = [cell for cell in cells if len(parts[cell]) > 1]
        if not compound:
            continue
        alone = {parts[cell][0] for cell in cells if len(parts[cell]) == 1}
        orders = {tuple(parts[cell]) for cell in compound}
        reordered = len(set(map(frozenset, orders))) < len(orders)
        of_known_classes = sum(cells[cell] for cell in compound if alone.issuperset(parts[cell]))
        mostly_known = 2 * of_known_classes > sum(cells[cell] for cell in compound)
        may_be_numbers = all(map(_DECIMAL_COMMA.fullmatch, compound))
        if separator == "#" or reordered or (mostly_known and not may_be_numbers):
            return separator
        uses = Counter(chain(alone, *orders))
        for cell in compound:
            if any(uses[part] > 1 for part in parts[cell]):
                raise UnclearLabel(
                    f'The label "{cell:.60}" may be one class or several. Pass '
                    f'`label_separator="{separator}"` or `label_separator="none"`.'
                )
    return ""


def split_cell(cell: str, separator: str | None) -> list[str]:
    if not separator:
        return [cell]
    return [part for part in map(clean_label, cell.split(separator)) if part] or [cell]


class _Classes:
    """What the labels of one run have shown so far."""

    def __init__(self, separator: str | None, relabel: Mapping[str, str]) -> None:
        self._separator = separator
        self._renames = {class_key(clean_label(old) or ""): new for old, new in relabel.items()}
        self._merger = LabelMerger(new for new in relabel.values() if new)
        self._names: dict[str, str] = {}  # each label met, with its class, or "" for none
        self._cells: Counter[str] = Counter()
        self._has_list = False
        self._has_compound_cell = False
        self._several: str | list[str] | None = None  # a label that holds several classes
        self._written: Counter[str] = Counter()
        self._empty_lists = 0
        self._has_written_answers = False
        self._empty_answers = 0

    def count(self, batch: list[Record]) -> None:
        labels = [record.get("label") for record in batch]
        labels += [record["prediction"] for record in batch if record.get("prediction", "") != ""]
        for label in labels:
            if type(label) is str:
                if label not in self._cells:
                    self._check_cell(label)
                self._cells[label] += 1
            elif label is not None:
                self._has_list = True
                self._check_for_several(label)

    def _check_cell(self, cell: str) -> None:
        if self._separator is None and _COMPOUND.search(cell) and not self._is_renamed(cell):
            self._has_compound_cell = True
        else:
            self._check_for_several(cell)

    def _check_for_several(self, label: str | list[str]) -> None:
        if self._several is None and len(self._classes_of(label)) > 1:
            self._several = label

    def in_doubt(self) -> bool:
        """Whether a later post could change how these posts are written."""
        return self._has_list or self._has_compound_cell or bool(self._separator)

    def is_settled(self) -> bool:
        return self._several is not None and not self._has_compound_cell

    def settle(self) -> None:
        if self._has_compound_cell:
            cells = dict(self._cells)
            for cell in filter(_COMPOUND.search, self._cells):
                if self._is_renamed(cell):  # it has been named as a whole
                    del cells[cell]
            self._separator = find_separator(cells)
            for cell in cells:
                self._check_for_several(cell)
        if self._several is None:
            return
        if self._written or self._has_written_answers:
            raise TadError(
                f"A post has the labels {self._several!r:.60}, but earlier posts were written with "
                f'one each. Pass `label_separator="{self._separator or "|"}"` to make every label '
                'a list, or `label_separator="none"` if a cell is always one class.'
            )
        log.info(f"Labels are lists, since some posts have several, such as {self._several!r:.60}.")

    def rename(self, batch: list[Record]) -> list[Record]:
        for record in batch:
            if "prediction" in record:
                self._rename_prediction(record)
            label = record.get("label")
            if label is None:
                continue
            if type(label) is str and self._several is None and self._names.get(label) == label:
                self._written[label] += 1  # the usual case
                continue
            classes = self._classes_of(label)
            for name in classes:
                self._written[name] += 1
            if self._several is not None and (classes or label == []):
                record["label"] = classes
            elif classes:
                record["label"] = classes[0]
            else:
                del record["label"]
                if label == []:
                    self._empty_lists += 1
        return batch

    def _rename_prediction(self, record: Record) -> None:
        prediction = record["prediction"]
        if self._several is not None:
            self._empty_answers += prediction == ""
            record["prediction"] = self._classes_of(prediction or [])
            return
        self._has_written_answers = True
        if isinstance(prediction, list):
            prediction = "".join(self._classes_of(prediction))
        elif self._renames and self._is_renamed(prediction):
            prediction = self._name(prediction)
        record["prediction"] = prediction
        if not prediction:
            del record["prediction"]
            record.pop(SCORE, None)

    def _classes_of(self, label: str | list[str]) -> list[str]:
        if isinstance(label, list):
            parts = label
        elif not self._separator or self._is_renamed(label):
            name = self._name(label)
            return [name] if name else []
        else:
            parts = split_cell(label, self._separator)
        return sorted(set(map(self._name, parts)) - {""})

    def _is_renamed(self, label: str) -> bool:
        return class_key(label) in self._renames

    def _name(self, label: str) -> str:
        if label not in self._names:
            key = class_key(label)
            if key in self._renames:
                self._names[label] = self._renames[key]
            else:
                self._names[label] = self._merger.name(label)
        return self._names[label]

    def report(self) -> None:
        self._merger.report()
        if self._written:
            commonest = self._written.most_common(_CLASSES_SHOWN)
            shown = [f'"{name:.40}" {count:,}' for name, count in commonest]
            if len(self._written) > _CLASSES_SHOWN:
                shown.append("...")
            log.info(f"Labels ({len(self._written):,}): {', '.join(shown)}.")
        if self._empty_answers:
            log.info(f"Empty predictions, which are read as no class: {self._empty_answers:,}.")
        if self._empty_lists:
            log.info(f"Posts with an empty list, which are unlabelled: {self._empty_lists:,}.")
        for name in self._written:
            if class_key(name) in MAY_MEAN_MISSING and name not in self._renames.values():
                log.info(
                    f'"{name}" is taken as a class. If it marks posts without a label, '
                    f'`relabel="{name}="` leaves them unlabelled.'
                )
        if unused := self._renames.keys() - set(map(class_key, self._names)):
            log.warning(f"`relabel=` names labels that no post has: {', '.join(sorted(unused))}.")
