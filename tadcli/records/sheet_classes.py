"""Labels on a sheet that are neither the model's classes nor new ones.

Each would count as a wrong answer, and be learned as a new class.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from tadcli.errors import TadError
from tadcli.records.record import Record, class_key, class_names, classes_in, label_of

NO_ANSWER = {"na", "n/a", "null", "?", "??", "???", "-", "skip", "unlabelled", "unlabeled"}
LEAST_LABELS = 10  # fewer may all be of new classes
NAMES_SHOWN = 4


def check_classes(rows: Iterable[Record], classes: Collection[str]) -> None:
    """Refuse a mark for no answer, and a drawn sheet that calls every class by another name.

    A list that a person put together may well hold new classes alone.
    """
    known = set(map(class_key, classes))
    names_by_sheet: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        sheet = row.get("sheet", "The labels")
        for name in classes_in(label_of(row) or ()):
            if row.get("suggestion") is not None:
                names_by_sheet[sheet].append(name)
            if class_key(name) in NO_ANSWER - known:
                raise TadError(
                    f'{sheet}: the post "{row["text"]:.40}" has the label "{name}", which may '
                    "mean no answer. Give your best guess, or leave the cell blank. If it is a "
                    "new class, choose another name."
                )
    for sheet, names in names_by_sheet.items():
        keys = set(map(class_key, names))
        if len(names) >= LEAST_LABELS and len(keys) > 1 and keys.isdisjoint(known):
            raise TadError(
                f"{sheet}: none of the labels ({_list_some(names)}) is one of the model's classes "
                f"({_list_some(classes)}). Write the labels with the model's names, or rename its "
                "classes with `label_map=` wherever you give the model."
            )


def _list_some(names: Iterable[str]) -> str:
    distinct = sorted(class_names(names).values())
    shown = ", ".join(f'"{name:.40}"' for name in distinct[:NAMES_SHOWN])
    return f"{shown}, …" if len(distinct) > NAMES_SHOWN else shown
