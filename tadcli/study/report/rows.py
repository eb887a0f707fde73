"""Result rows, checked and sorted by kind, with the histories that their scores make."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import msgspec

from tadcli.analysis.decay import History, has_enough_labels
from tadcli.analysis.metrics import Metric
from tadcli.analysis.periods import FEWEST_POSTS
from tadcli.analysis.results import KINDS, Explanation, Result, Score, Share
from tadcli.errors import InputError, TadError
from tadcli.progress import log
from tadcli.records.jsonl import Source
from tadcli.records.record import Row

IN_USE = "the models in use"


class Results:
    """Checked rows, by kind: `results[Score]`."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._rows: dict[type, dict[object, Any]] = defaultdict(dict)
        self._conflicts = 0
        skipped: Counter[str] = Counter()
        for file, line, row in _numbered(rows):
            kind = row.get("kind")
            if isinstance(kind, str) and kind in KINDS:
                self._add(_convert(row, file, line))
            elif kind is None:
                skipped['no "kind"'] += 1
            else:
                skipped[f'kind "{kind!s:.40}"'] += 1
        if skipped and not self:
            raise TadError(
                "There are no result rows to show. Posts and predictions must first go through "
                "`tadcli eval`, `shares`, `overlap`, `topics`, `explain` or `study`."
            )
        for what, count in skipped.most_common(5):
            log.warning(f"Skipped {count:,} {'row' if count == 1 else 'rows'} with {what}.")
        if self._conflicts:
            log.warning(
                f"{self._conflicts:,} rows give a second result for the same thing, and only one "
                "is shown. Make one report for each data set."
            )

    def _add(self, result: Result) -> None:
        """A later row replaces an earlier one for the same thing, unless it rests on less."""
        rows = self._rows[type(result)]
        if result.key is None:
            rows[len(rows)] = result
            return
        key = tuple(getattr(result, field) for field in result.key)
        earlier = rows.get(key, result)
        if _strength(result) >= _strength(earlier):
            rows[key] = result
        if _strength(result) == _strength(earlier) and result != earlier:
            self._conflicts += 1

    def __bool__(self) -> bool:
        return any(self._rows.values())

    def __getitem__[R: Result](self, kind: type[R]) -> list[R]:
        return list(self._rows[kind].values())

    def name(self, model: str) -> str:
        """A model's folder, unless another model had that folder too."""
        return self._names.get(model, model)

    @cached_property
    def _names(self) -> dict[str, str]:
        attributions = [one for post in self[Explanation] for one in post.explanations]
        rows: list[Any] = [*self[Score], *self[Share], *attributions]
        folders = {row.model: row.model_folder for row in rows if row.model_folder}
        taken = Counter(folders.get(model, model) for model in {row.model for row in rows})
        return {
            model: folder if taken[folder] == 1 else f"{folder} ({model})"
            for model, folder in folders.items()
        }

    @cached_property
    def histories(self) -> list[History]:
        return [History(name, scores) for name, scores in self.by_history(self[Score]).items()]

    def by_history[ByModel: (Score, Share)](self, rows: list[ByModel]) -> dict[str, list[ByModel]]:
        """The rows of each model, by its name. Models that followed each other are joined."""
        histories: dict[str, list[ByModel]] = {}
        for folder, own in grouped(rows, lambda row: row.model_folder or row.model).items():
            if joined := _join_successive(own):
                histories[folder] = joined
            else:
                histories |= grouped(own, lambda row: self.name(row.model))
        if len(histories) > 1 and (joined := _join_successive(rows)):
            return {IN_USE: joined}
        return histories


def _join_successive[ByModel: (Score, Share)](rows: list[ByModel]) -> list[ByModel]:
    """The rows as one history, if no period has more than a few posts of two models."""
    substantial = [row for row in rows if _strength(row) > 0] or rows
    for own in grouped(substantial, lambda row: row.slice).values():
        if len({row.model for row in own}) > 1:
            return []
    joined = []
    for own in grouped(rows, lambda row: row.slice).values():
        best = max(own, key=_strength)
        joined += [row for row in own if row.model == best.model]
    return joined


def _strength(result: Result) -> int:
    """0 for a period of a few stray posts, 1 for one without enough labels, and else 2."""
    if isinstance(result, Score) and not has_enough_labels(result):
        return int(result.posts >= FEWEST_POSTS)
    if isinstance(result, Share) and result.posts is not None:
        if result.posts < FEWEST_POSTS:
            return 0
        return 2 if result.corrected else 1
    return 2


def _convert(row: Row, file: str, line: int) -> Result:
    try:
        # In a DataFrame of rows, every row has every column.
        given = {field: value for field, value in row.items() if value is not None}
        result = msgspec.convert(given, KINDS[row["kind"]], strict=False)
        if isinstance(result, Score) and result.metric:
            Metric.parse(result.metric)
    except (msgspec.ValidationError, TadError) as error:
        problem = str(error).replace(" - at `$.", " in `").removesuffix(".")
        remedy = "Pass rows as tadcli wrote them, with shares as fractions."
        raise InputError(file, line, f'a bad "{row["kind"]}" row. {problem}. {remedy}') from None
    return result


def _numbered(rows: Iterable[Row]) -> Iterator[tuple[str, int, Row]]:
    if not isinstance(rows, Source):
        for line, row in enumerate(rows, 1):
            yield "the rows", line, row
        return
    for block in rows.blocks():
        for line, row in block.numbered():
            yield block.file, line, row


def grouped[R: Result, K](rows: Iterable[R], key: Callable[[R], K]) -> dict[K, list[R]]:
    """In the order first met."""
    groups: dict[K, list[R]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
