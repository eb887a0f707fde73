"""Labels that a person gave to suggested posts, matched to the posts they belong to."""

import re
from collections.abc import Iterable

from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.record import Record, label_of, text_hash


def _outline(text: str) -> str:
    """What is left of a text however a spreadsheet mangled it."""
    return re.sub(r"[^a-z0-9]", "", text.lower())


class Handback:
    def __init__(self, rows: Iterable[Record]) -> None:
        self._rows = [row for row in rows if label_of(row)]
        if not self._rows:
            raise TadError("The file given to --labels has no labels. Fill in its label column.")
        numbered = list(enumerate(self._rows))
        self._by_id = {str(row["id"]): i for i, row in numbered if row.get("id") is not None}
        self._by_text = {text_hash(row["text"]): i for i, row in numbered if row.get("text")}
        self._claimed: set[int] = set()
        self._in_test: set[int] = set()

    def _find(self, record: Record) -> int | None:
        number = self._by_id.get(str(record.get("id")))
        if number is not None:  # ids such as row numbers recur in other files, so the text must fit
            text = self._rows[number].get("text")
            if not text or _outline(text) == _outline(record["text"]):
                return number
        return self._by_text.get(text_hash(record["text"]))

    def label(self, record: Record, split: str) -> str | None:
        """The label handed back for a record. Test posts are never learned."""
        number = None if split == "test" else self._find(record)
        return None if number is None else label_of(self._rows[number])

    def claim(self, record: Record, split: str) -> str | None:
        """As `label`, but once for each row, so that repeats of a post do not multiply it."""
        if (number := self._find(record)) is None or number in self._claimed:
            return None
        (self._in_test if split == "test" else self._claimed).add(number)
        return self.label(record, split)

    def unclaimed(self) -> list[tuple[str, str]]:
        """Text and label of the rows that matched no record."""
        if refused := self._in_test - self._claimed:
            log.warning(f"{len(refused)} of the labels are for test posts, and were left out.")
        rows = [row for i, row in enumerate(self._rows) if i not in self._claimed | self._in_test]
        if lost := [row for row in rows if not row.get("text")]:
            raise TadError(
                f"The label for id {lost[0].get('id')} matches no post, and has no text. "
                "Pass the posts that `suggest` chose from."
            )
        return [(row["text"], label_of(row) or "") for row in rows]
