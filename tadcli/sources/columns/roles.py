"""Which column or JSON field holds the text, label, time and id."""

from collections.abc import Sequence

from tadcli.errors import TadError
from tadcli.sources.columns import search
from tadcli.sources.columns.cells import Sample, value_at
from tadcli.sources.columns.names import IN_LOGS, MAX_COLUMNS, USUAL, WEAK_TEXT_NAMES, plain
from tadcli.sources.columns.nested import leaves
from tadcli.sources.layout import Layout
from tadcli.sources.logs import is_score
from tadcli.sources.post import Item

MAIN_ROLES = ("text", "label", "time", "id")

_PLATFORMS_OWN = ("category", "labels")  # beside a platform's fields, these are no gold labels
_NAMES_LISTED = 60


class Roles:
    """The roles of one file's columns. JSON may bring new fields at any line."""

    def __init__(
        self,
        file: str,
        layout: Layout,
        tabular: bool,
        wanted: Sequence[str],
        optional: Sequence[str] = (),
        needs_text: bool = True,
    ) -> None:
        """`wanted` are the roles to look for, and `optional` columns to keep if they are there."""
        self.names: dict[str, None] = {}
        self.of: dict[str, str] = {}  # each role's column, or its path
        self.kept: dict[str, str] = {}  # each kept field's column
        self.shorter_texts: list[str] = []  # where `full_text` is empty, `text` is whole
        self.clock: list[str] = []  # the time of day and its zone, if they stand apart
        self.classes: list[str] = []  # 0/1 columns that stand in for a label
        self.unwanted = [role for role in MAIN_ROLES if getattr(layout, role) == ""]
        self._file, self._layout, self._tabular = file, layout, tabular
        self._wanted, self._optional, self._needs_text = wanted, optional, needs_text
        self._paths: dict[str, None] = {}  # of nested fields, if the text may be among them
        self._unseen = dict.fromkeys(layout.named())
        self._possible_classes: list[str] = []

    def learn(self, items: Sequence[Item]) -> bool:
        """Take note of the columns of these items. True if a role found its column."""
        known = self.names.keys()
        fresh = [item for item in items if not known >= item.keys()]
        if not fresh and not (items and self._unseen):
            return False
        is_first = not self.names
        before = (dict(self.of), self.classes)
        self._add_names(fresh)
        self._take_given(items)
        sample = Sample(fresh)
        if "text" in self._wanted:
            self._find_text(sample)
        for role in self._wanted:
            if role != "text" and self._is_open(role):
                self._find_by_name(role, sample)
        if not self._optional:  # a sheet's predictions are no log
            self._find_log_columns(sample)
        if self._tabular:
            self.check()
        if self._tabular and all(name == str(n) for n, name in enumerate(self.names, 1)):
            self._find_without_header(sample)
        elif is_first and "text" in self._wanted:
            self._find_by_cells(sample)
        return (self.of, self.classes) != before

    def require(self, role: str) -> None:
        if role in self.of or "text" in self.of:
            return
        remedy = f"Pass `{role}=` with {'a column' if self._tabular else 'a field or its path'}."
        if "id" in self.of:
            remedy += " If there are only tweet ids, pass `hydrate=True`."
        raise self._ask(f"it is unclear where the {role} is", remedy)

    def check(self) -> None:
        if self._unseen and self.names:
            raise self._ask(f'there is no column "{next(iter(self._unseen))}"', "")

    def describe(self) -> str:
        shown = {role: self.of[role] for role in (*MAIN_ROLES, *IN_LOGS) if role in self.of}
        if self.clock:
            shown["time"] = " + ".join([shown["time"], *self.clock])
        if self.classes:
            shown["label"] = ",".join(self.classes)
        if self._optional and all(role == name for role, name in shown.items()):
            return ""  # a sheet as `suggest` wrote it
        notice = ", ".join(f'{role} is "{name}"' for role, name in shown.items())
        used = {*self.of.values(), *self.kept.values(), *self.shorter_texts}
        used |= {*self.clock, *self.classes}
        others = ", ".join(name for name in self.names if name not in used)
        if others and "text" in self._wanted and not self._optional:
            options = "`keep=`" if "label" in shown else "`label=` and `keep=`"
            notice += f". Left out (see {options}): {others:.300}"
        if self._possible_classes and "label" not in shown:
            option = f'`label="{",".join(self._possible_classes)}"`'
            notice += f". If the columns of 0 and 1 are classes, pass {option}"
        return notice

    def _ask(self, problem: str, remedy: str) -> TadError:
        listed = []
        for position, name in enumerate(list(self.names)[:_NAMES_LISTED], 1):
            listed.append(name if name == str(position) else f"{position} {name:.40}")
        message = f"{self._file}: {problem}. The columns are: {', '.join(listed)}."
        if self._paths:
            message += f" Inside them are: {', '.join(list(self._paths)[:_NAMES_LISTED]):.1500}."
        return TadError(f"{message} {remedy}".strip())

    def _add_names(self, items: Sequence[Item]) -> None:
        for item in items:
            self.names.update(dict.fromkeys(item))
            if len(self.names) > MAX_COLUMNS:
                raise TadError(
                    f"{self._file} has over {MAX_COLUMNS:,} columns. Put a post in each row."
                )
        if self._tabular or ("text" in self.of and not self._paths):
            return
        for item in Sample(items).items:
            for path, value in leaves(item):
                if path not in self.names and value is not None and len(self._paths) < MAX_COLUMNS:
                    self._paths[path] = None

    def _take_given(self, items: Sequence[Item]) -> None:
        for role in (*MAIN_ROLES, *IN_LOGS):
            given = getattr(self._layout, role)
            if given and (name := self._match(given, items)):
                self.of.setdefault(role, name)
        label = self._layout.label
        if label and label in self._unseen and "," in label:
            columns = [self._match(part.strip(), items) for part in label.split(",")]
            if all(columns):
                self.classes = list(filter(None, columns))
                del self._unseen[label]
        for given in self._layout.keep:
            if name := self._match(given, items):
                self.kept[name] = name
        # A sheet from `suggest` keeps its marks, or `eval` would take its posts for random ones.
        marks = ("suggestion", "weight") if "suggestion" in self.names else ()
        for field in (*self._optional, *marks):
            if name := self._match(field, items):
                self.kept[field] = name

    def _match(self, given: str, items: Sequence[Item]) -> str | None:
        """The column that a name, position or path means."""
        names = list(self.names)
        if given in self.names or any(value_at(item, given) is not None for item in items):
            found = given
        elif given.isdecimal() and 0 < int(given) <= len(names):
            found = names[int(given) - 1]
        else:
            found = next((name for name in names if plain(name) == plain(given) != ""), "")
        if found:
            self._unseen.pop(given, None)
        return found or None

    def _is_open(self, role: str) -> bool:
        return role not in self.of and getattr(self._layout, role, None) is None

    def _scopes(self) -> list[dict[str, str]]:
        """The columns without a role, each with its own name: beside the text, then further out."""
        free = [name for name in (*self.names, *self._paths) if name not in self.of.values()]
        scopes = []
        text = self.of.get("text", "")
        parent = text.rpartition(".")[0] if text in self._paths else ""
        while parent:
            inside = [path for path in free if path.rpartition(".")[0] == parent]
            scopes.append({path: path.rpartition(".")[2] for path in inside})
            parent = parent.rpartition(".")[0]
        outermost = {name: name for name in free if name in self.names}
        # Whoever names the text by its path may well mean the other roles to be outside.
        return [outermost, *scopes] if self._layout.text else [*scopes, outermost]

    def _find_text(self, sample: Sample) -> None:
        if self._layout.text is not None:
            return
        present = self.of.get("text")
        if present and plain(present) not in WEAK_TEXT_NAMES:
            return
        outer = {name: name for name in self.names}
        groups = self._group_by_name("text", outer, sample)
        if not groups or plain(groups[0][0]) in WEAK_TEXT_NAMES:
            inner = {path: path.rpartition(".")[2] for path in self._paths}
            groups = self._group_by_name("text", outer | inner, sample)
        if not groups:
            return
        best = self._choose("text", groups[0])
        if present and best != present and plain(best) not in WEAK_TEXT_NAMES:
            raise self._ask(f'the text may be "{present}" or "{best}"', "Pass `text=`.")
        self.of.setdefault("text", best)
        if "text" in plain(best):
            others = [name for group in groups[1:] for name in group]
            self.shorter_texts = [name for name in others if plain(name) in ("fulltext", "text")]

    def _find_log_columns(self, sample: Sample) -> None:
        # tadcli's own predictions must not come in without `seen`, or `eval` would score them all.
        if self._is_open("prediction") and "expected_accuracy" not in self.names:
            self._find_by_name("prediction", sample)
        if "prediction" in self.of and self._is_open("score"):
            self._find_by_name("score", sample)
        if "score" in self.of and "prediction" not in self.of:
            raise self._ask("there is a score, but no prediction", "Pass `prediction=`.")

    def _find_by_name(self, role: str, sample: Sample) -> None:
        for scope in self._scopes():
            if groups := self._group_by_name(role, scope, sample):
                self.of[role] = self._choose(role, groups[0])
                if role == "time":
                    self._complete_time(list(scope), groups, sample)
                return

    def _group_by_name(self, role: str, scope: dict[str, str], sample: Sample) -> list[list[str]]:
        """The columns with a usual name for the role, in groups from the surest down."""
        groups = []
        for usual in (USUAL | IN_LOGS)[role]:
            named = [column for column, name in scope.items() if plain(name) in usual]
            if fitting := [column for column in named if self._fits(role, column, sample)]:
                groups.append(fitting)
        return groups

    def _fits(self, role: str, column: str, sample: Sample) -> bool:
        if role in IN_LOGS and column in self.kept:
            return False
        if role == "prediction" and sample.holds_lists(column):
            return True
        if role in IN_LOGS and sample.is_nested(column):
            return False
        if role == "prediction":  # and not a column of probabilities
            return not sample.cells(column) or sample.holds_classes(column)
        if role == "score":  # Reddit's counts votes
            has_fractions = not sample.holds_zeros_and_ones(column)
            return has_fractions and sample.mostly(column, is_score, 0.95)
        if role == "label":
            return "text" in self._wanted or plain(column) not in _PLATFORMS_OWN
        if role != "text" or column == "text":
            return True
        # "tweet" may hold an id, a link or a whole object, and "comment" a count.
        if sample.is_nested(column) or sample.holds_links(column) or sample.holds_long_ids(column):
            return False
        return "text" in plain(column) or not sample.holds_numbers(column)

    def _choose(self, role: str, group: list[str]) -> str:
        outermost = min(map(self._depth, group))
        group = [column for column in group if self._depth(column) == outermost]
        if role in group and sum(plain(name) == role for name in group) == 1:
            return role
        if len(group) > 1 and role in ("text", "label", "time"):
            choices = " or ".join(f'"{name}"' for name in group)
            raise self._ask(f"the {role} may be {choices}", f"Pass `{role}=` with one of them.")
        return group[0]

    def _depth(self, column: str) -> int:
        return 0 if column in self.names else column.count(".")

    def _complete_time(self, scope: list[str], groups: list[list[str]], sample: Sample) -> None:
        """Add the clock to a day. If the times cannot be read, other columns may give them."""
        day = self.of["time"]
        self.clock = search.find_clock(day, scope, sample)
        if not sample.cells(day) or sample.holds_times(day):
            return
        others = [name for name in scope if name != day]
        named = [name for group in groups[1:] for name in group]
        for other in filter(None, [*named, search.find_time(others, sample)]):
            clock = search.find_clock(other, others, sample)
            if sample.holds_times(other) and search.is_instant([other, *clock], sample):
                self.of["time"], self.clock = other, clock
                return

    def _find_by_cells(self, sample: Sample) -> None:
        if self._is_open("text") and self._needs_text:  # beside bare ids, prose is a coder's note
            free = [name for name in (*self.names, *self._paths) if name not in self.of.values()]
            if text := search.find_text(free, sample):
                self.of["text"] = text
                for role in filter(self._is_open, self._wanted):  # they may stand beside it
                    self._find_by_name(role, sample)
        id = self.of.get("id")
        timed_by_ids = id and search.are_tweet_ids(id, sample.cells(id))
        if self._is_open("time") and not timed_by_ids:
            free = self._list_unused()
            if time := search.find_time(free, sample):
                self.of["time"] = time
                self.clock = search.find_clock(time, free, sample)
        if self._is_open("label"):
            free = self._list_unused()
            self._possible_classes = search.find_class_columns(free, sample)
            if label := search.find_label(free, sample):
                self.of["label"] = label
            elif self._possible_classes == [name for name in free if not name.isdecimal()]:
                self.classes = self._possible_classes

    def _list_unused(self) -> list[str]:
        free = [column for scope in self._scopes() for column in scope]
        return [column for column in free if column not in self.kept and column not in self.clock]

    def _find_without_header(self, sample: Sample) -> None:
        free = [name for name in self.names if name not in self.of.values()]
        found = search.find_without_header(free, sample, only_column=len(self.names) == 1)
        if "text" in self.of:
            found.pop("label", None)
        for role, name in found.items():
            if self._is_open(role):
                self.of[role] = name
