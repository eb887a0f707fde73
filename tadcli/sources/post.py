"""A post on its way from a source to a record, and the count of what became of each."""

import html
import re
from collections import Counter
from dataclasses import dataclass, field
from html.entities import html5
from typing import Any

import msgspec

from tadcli.errors import TadError
from tadcli.progress import log

Item = dict[str, Any]
"""A row of a table or a JSON object, as the source has it."""
Items = list[tuple[int, Any]]
"""Line numbers, each with an item or with the ValueError that says why there is none."""

DAMAGED = "damaged"
_DAMAGE_SHOWN = 20
_ENTITY = re.compile(r"&(#\d{2,7};|#[xX][0-9a-fA-F]{2,6};|[a-zA-Z]{2,8};)")


class Post(msgspec.Struct, gc=False, omit_defaults=True):
    """A parser fills in values as it finds them. `Reader` makes them strings and a datetime.

    It is a msgspec Struct so that the journal of a live source is checked as it is decoded.
    """

    id: Any = None
    text: Any = None
    time: Any = None
    label: Any = None
    prediction: Any = None
    score: Any = None
    lang: Any = None
    retweet: bool = False
    private: bool = False
    dropped: str | None = None  # why this will be no record
    from_x: bool = False
    backdated: bool = False
    rounded_id: bool = False
    account: str | None = None  # where a stream says in another event whether it is private
    kept: Item | None = None
    item: Any = None


@dataclass
class Tally:
    written: int = 0
    dropped: Counter[str] = field(default_factory=Counter)

    @property
    def read(self) -> int:
        return self.written + self.dropped.total()

    def damage(self, place: str, problem: object) -> None:
        self.dropped[DAMAGED] += 1
        if self.dropped[DAMAGED] <= _DAMAGE_SHOWN:
            log.warning(f"{place}: {problem}.")
        elif self.dropped[DAMAGED] == _DAMAGE_SHOWN + 1:
            log.warning("Further damaged rows are counted, not listed.")

    def check(self) -> None:
        if count := self.dropped[DAMAGED]:
            rows = "row was" if count == 1 else "rows were"
            raise TadError(
                f"{count:,} damaged {rows} left out. "
                "Mend the input, or pass `skip_bad=True` to go on with the good rows."
            )

    def __str__(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.dropped.most_common())
        counts = f"Read {self.read:,}, wrote {self.written:,}, dropped {self.dropped.total():,}"
        return f"{counts}: {reasons}." if reasons else f"{counts}."


def unescape(text: str) -> str:
    """Decode whole HTML entities. `html.unescape` alone would also spoil `?a=1&copy=2`."""
    if "&" not in text:
        return text
    return _ENTITY.sub(_decode_entity, text)


def _decode_entity(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(entity[0]) if name.startswith("#") else html5.get(name, entity[0])


def as_mention(name: str) -> str:
    """A person's name, as a platform shows it, in the form that masking knows."""
    return "@" + "_".join(name.lstrip("@").split())
