"""Labels on a sheet that are neither the model's classes nor new ones.

Each would count as a wrong answer, and be learned as a new class.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from tadcli.errors import TadError
from tadcli.records.record import Record, class_key, class_names, classes_in, label_of
from tadcli.text.listing import quote_some

NO_ANSWER = {"na", "n/a", "null", "?", "??", "???", "-", "skip", "unlabelled", "unlabeled"}
LEAST_LABELS = 10  # fewer may all be of new classes


def check_classes(rows: Iterable[Record], classes: Collection[str]) -> None:
    """Refuse a mark for no answer, and a drawn sheet that calls every class by another name.

    A list that a person put together may well hold new classes alone.
    """
    known = set(map(class_key, classes))
    marks = NO_ANSWER - known
    names_by_sheet: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        sheet = row.get("sheet", "The labels")
        for name in classes_in(label_of(row) or ()):
            if row.get("suggestion") is not None:
                names_by_sheet[sheet].append(name)
            if class_key(name) in marks:
                raise TadError(
                    f'{sheet}: the post "{row["text"]:.40}" has the label "{name}", which may '
                    "mean no answer. Give your best guess, or leave the cell blank. If it is a "
                    "new class, choose another name."
                )
    for sheet, names in names_by_sheet.items():
        distinct = class_names(names)
        if len(names) >= LEAST_LABELS and len(distinct) > 1 and known.isdisjoint(distinct):
            labels = quote_some(sorted(distinct.values()))
            own = quote_some(sorted(classes))
            raise TadError(
                f"{sheet}: none of the labels ({labels}) is one of the model's classes ({own}). "
                "Write the labels with the model's names, or rename its classes with "
                "`label_map=` wherever you give the model."
            )
