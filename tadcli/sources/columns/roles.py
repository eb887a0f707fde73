"""Which column or JSON field holds the text, label, time and id."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from tadcli.errors import TadError
from tadcli.records.record import DERIVED_FIELDS
from tadcli.records.times import AmbiguousTime, BadTime, parse_time
from tadcli.sources.columns.names import USUAL, plain
from tadcli.sources.layout import Layout
from tadcli.sources.post import Item

_MAIN_ROLES = ("text", "label", "time", "id")
_OWN_FIELDS = set(map(plain, ("id", "text", "created_at", "label", *DERIVED_FIELDS)))
_LONG_NUMBER = re.compile(r"'?(?:\d{15,20}(?:\.0)?|[1-9][.,]\d+[eE]\+1\d)")
_CLOCK_ALONE = re.compile(r"\d\d?:\d\d(?::[\d.]+)?(?: ?[APap][Mm])?(?: ?[A-Z+-][\w:]{0,5})?")
_MAX_COLUMNS = 20_000


def value_at(item: Any, path: str) -> Any:
    """The value of a column, or at a path like `meta.labels.0`."""
    if path in item:
        return item[path]
    for step in path.split("."):
        if type(item) is list and step.isdecimal() and int(step) < len(item):
            item = item[int(step)]
        elif type(item) is dict:
            item = item.get(step)
        else:
            return None
    return item


class Roles:
    """The roles of one file's columns. JSON may bring new fields at any line."""

    def __init__(
        self,
        file: str,
        layout: Layout,
        tabular: bool,
        roles: Sequence[str],
        optional: Sequence[str] = (),
    ) -> None:
        self._optional = optional
        self._file, self._layout, self.tabular, self._roles = file, layout, tabular, roles
        self.names: dict[str, None] = {}
        self.of: dict[str, str] = {}
        self.kept: dict[str, str] = {}
        self.shorter_texts: list[str] = []  # where `full_text` is empty, `text` is whole
        self.clock: str | None = None  # the time of day, if it has a column of its own
        self.protected = False  # the text may have the apostrophes of `--format csv`
        self.own = False  # tadcli's own records, whose text is unescaped already
        self.unwanted = [role for role in _MAIN_ROLES if getattr(layout, role) == ""]
        self._unseen = dict.fromkeys(layout.named())

    def learn(self, items: Sequence[Item]) -> bool:
        """Take note of the columns of these items. True if a role found its column."""
        known, before = self.names.keys(), dict(self.of)
        fresh = [item for item in items if not known >= item.keys()]
        if not fresh and not (items and self._unseen):
            return False
        for item in fresh:
            self.names.update(dict.fromkeys(item))
        if len(self.names) > _MAX_COLUMNS:
            raise TadError(
                f"{self._file} has over {_MAX_COLUMNS:,} columns. Put a post in each row."
            )
        for role in _MAIN_ROLES:
            if (flag := getattr(self._layout, role)) and (name := self._named(flag, items)):
                self.of.setdefault(role, name)
        for flag in self._layout.keep:
            if name := self._named(flag, items):
                self.kept[name] = name
        for field in self._optional:
            if name := self._named(field, items):
                self.kept[field] = name
        for role in self._roles:
            if role not in self.of and getattr(self._layout, role, None) is None:
                self._find(role, items)
        if self.tabular:
            self.check()
            if all(name == str(position) for position, name in enumerate(self.names, 1)):
                self._infer(items[:200])
        self.protected = plain(self.of.get("text")) == "text"
        self.own = _OWN_FIELDS.issuperset(map(plain, self.names))
        return self.of != before

    def text_fields(self) -> list[str]:
        path = self.of.get("text", "text")
        return [path, path.partition(".")[0], *self.shorter_texts]

    def require(self, role: str) -> None:
        if role not in self.of and "text" not in self.of:
            remedy = (
                f"Pass --{role} {'COLUMN' if self.tabular else 'with a field or a path like a.b'}."
            )
            remedy += " If there are only tweet ids, pass --hydrate." * ("id" in self.of)
            raise self._question(f"it is unclear where the {role} is", remedy)

    def check(self) -> None:
        if self._unseen and self.names:
            raise self._question(f'there is no column "{next(iter(self._unseen))}"', "")

    def _question(self, problem: str, remedy: str) -> TadError:
        listed = ", ".join(
            name if name == str(position) else f"{position} {name:.40}"
            for position, name in enumerate(list(self.names)[:60], 1)
        )
        return TadError(f"{self._file}: {problem}. The columns are: {listed}. {remedy}".strip())

    def __str__(self) -> str:
        shown = self.of | ({"time": f"{self.of['time']} + {self.clock}"} if self.clock else {})
        used = {*self.of.values(), *self.kept.values(), *self.shorter_texts, self.clock}
        roles = ", ".join(f'{role} is "{shown[role]}"' for role in _MAIN_ROLES if role in shown)
        others = ", ".join(name for name in self.names if name not in used)
        if not others or "text" not in self._roles:
            return roles
        flags = "--keep" if "label" in shown else "--label and --keep"
        return f"{roles}. Left out (see {flags}): {others:.300}"

    def _named(self, flag: str, items: Sequence[Item]) -> str | None:
        names = list(self.names)
        alike = [name for name in names if plain(name) == plain(flag) != ""]
        if flag in self.names or any(value_at(item, flag) is not None for item in items):
            alike = [flag]
        elif flag.isdecimal() and 0 < int(flag) <= len(names):
            alike = [names[int(flag) - 1]]
        if alike:
            self._unseen.pop(flag, None)
        return alike[0] if alike else None

    def _find(self, role: str, items: Sequence[Item]) -> None:
        free = {name: plain(name) for name in self.names if name not in self.of.values()}
        groups = [[name for name in free if free[name] in group] for group in USUAL[role]]
        if "text" not in self._roles:  # a platform's own "category" or "labels" is no gold label
            groups = [[n for n in g if free[n] not in ("category", "labels")] for g in groups]
        found = [[name for name in group if self._fits(role, name, items)] for group in groups]
        found = [group for group in found if group]
        if not found:
            return
        if role in found[0] and sum(plain(name) == role for name in found[0]) == 1:
            found[0] = [role]
        if len(found[0]) > 1 and role in ("text", "label", "time"):
            choices = " or ".join(f'"{name}"' for name in found[0])
            raise self._question(f"the {role} may be {choices}", f"Pass --{role} COLUMN.")
        self.of[role] = found[0][0]
        others = [name for group in found[1:] for name in group]
        if role == "text" and "text" in free[self.of[role]]:
            self.shorter_texts = [name for name in others if free[name] in ("fulltext", "text")]
        if role == "time" and not any(":" in cell for cell in _cells(items, self.of[role])):
            self.clock = next((n for n in others if _mostly(_CLOCK_ALONE, _cells(items, n))), None)

    def _fits(self, role: str, name: str, items: Sequence[Item]) -> bool:
        if role == "text" and name != "text":  # "tweet" may hold ids, or a whole object
            nested = any(isinstance(item.get(name), dict | list) for item in items)
            return not nested and not _mostly(_LONG_NUMBER, _cells(items, name))
        return True

    def _infer(self, items: Sequence[Item]) -> None:
        """Without a header, go by the cells. Beside a text, a short one may be an author."""
        cells = {name: _cells(items, name) for name in self.names if name not in self.of.values()}
        ids = [name for name in cells if _mostly(_LONG_NUMBER, cells[name])]
        times = [name for name in cells if name not in ids and _mostly_times(cells[name])]
        words = {name: cells[name] for name in cells if name not in ids + times and cells[name]}
        sizes = {name: fmean(map(len, words[name])) for name in words}
        longest = max(sizes.values(), default=0)
        texts = [name for name in sizes if 2.5 * sizes[name] > longest]
        alone = len(self.names) == 1
        if not alone and not any(" " in c or len(c) > 25 for n in texts for c in words[n]):
            texts = []  # ids and labels alone
        labels = list(words) if ids and not texts and "text" not in self.of else []
        for role, names in {"text": texts, "label": labels, "time": times, "id": ids}.items():
            if len(names) == 1 and getattr(self._layout, role) is None:
                self.of.setdefault(role, names[0])


def _cells(items: Sequence[Item], name: str) -> list[str]:
    return [str(item[name]).strip() for item in items[:200] if item.get(name) not in (None, "")]


def _mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) > 0.8 * len(cells)


def _mostly_times(cells: list[str]) -> bool:
    """Bare numbers are as likely ids or counts, so they do not count."""
    times = 0
    for cell in cells:
        try:
            times += bool(parse_time(cell)) and not cell.replace(".", "", 1).isdecimal()
        except BadTime as error:
            times += isinstance(error, AmbiguousTime)
    return times > 0.8 * len(cells)
