"""Labels on a sheet that are neither the model's classes nor new ones.

Each would count as a wrong answer, and be learned as a new class.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher

from tadcli.errors import TadError
from tadcli.records.record import Record, class_key, class_names, classes_in, label_of
from tadcli.text.listing import quote_some

NO_ANSWER = {"na", "n/a", "null", "?", "??", "???", "-", "skip", "unlabelled", "unlabeled"}
LEAST_LABELS = 10  # fewer may all be of new classes
NEAR_MISS = 0.75  # the similarity of "spma" to "spam"
MOST_NEW_CLASSES = 50  # that the rarer labels are compared with, to bound the work

type _Labelled = list[tuple[str, Record]]  # each class of each row


def check_filled(rows: Iterable[Record]) -> None:
    if all(label_of(row) is None for row in rows):
        raise TadError("The sheets given to `labels=` have no labels. Fill in the label column.")


def check_classes(
    rows: Iterable[Record], classes: Collection[str], new_classes: Collection[str] = ()
) -> None:
    """`classes` are the model's, and the user vouches for the `new_classes`."""
    labelled = [(name, row) for row in rows for name in classes_in(label_of(row) or ())]
    known = class_names([*classes, *new_classes])
    _refuse_marks(labelled, known)
    _refuse_other_names(labelled, known)
    _refuse_slips(labelled, known)


def _refuse_marks(labelled: _Labelled, known: dict[str, str]) -> None:
    marks = NO_ANSWER.difference(known)
    for name, row in labelled:
        if class_key(name) in marks:
            raise TadError(
                f"{_describe(name, row)}, which may mean no answer. Give your best guess, or leave "
                f'the cell blank. If it is a class, pass `new_class="{name}"`.'
            )


def _refuse_other_names(labelled: _Labelled, known: dict[str, str]) -> None:
    """Only in a drawn sheet. A list that a person put together may hold new classes alone."""
    names_by_sheet: dict[str, list[str]] = defaultdict(list)
    for name, row in labelled:
        if row.get("suggestion") is not None:
            names_by_sheet[row.get("sheet", "The labels")].append(name)
    for sheet, names in names_by_sheet.items():
        distinct = class_names(names)
        if len(names) >= LEAST_LABELS and len(distinct) > 1 and known.keys().isdisjoint(distinct):
            labels = quote_some(sorted(distinct.values()))
            own = quote_some(sorted(known.values()))
            raise TadError(
                f"{sheet}: none of the labels ({labels}) is one of the model's classes ({own}). "
                "Write the labels with the model's names, or rename its classes with "
                "`label_map=` wherever you give the model."
            )


def _refuse_slips(labelled: _Labelled, known: dict[str, str]) -> None:
    """A label that nearly spells a class, or a new class that the sheets have at least as often."""
    names = dict(known)
    counts = Counter(class_key(name) for name, _ in labelled)
    examples = {class_key(name): (name, row) for name, row in reversed(labelled)}
    for key, _ in counts.most_common():
        if key in names:
            continue
        name, row = examples[key]
        likely = max(names, key=lambda other: _similarity(key, other), default="")
        if _similarity(key, likely) >= NEAR_MISS:
            raise TadError(
                f'{_describe(name, row)}, which is no class. Did you mean "{names[likely]}"? '
                f'Mend the sheet, or pass `new_class="{name}"`.'
            )
        if len(names) < len(known) + MOST_NEW_CLASSES:
            names[key] = name


def _describe(name: str, row: Record) -> str:
    sheet = row.get("sheet", "The labels")
    return f'{sheet}: the post "{row["text"]:.40}" has the label "{name}"'


def _similarity(label: str, name: str) -> float:
    if re.findall(r"\d+", label) != re.findall(r"\d+", name):  # "level 3" is no slip for "level 2"
        return 0.0
    if name.startswith(label):  # "pos" for "positive"
        return 1.0
    return SequenceMatcher(None, label, name).ratio()
