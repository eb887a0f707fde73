"""The kinds of row that can be shown, and the fields that each must have."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import msgspec

from tadcli.errors import InputError, TadError
from tadcli.progress import log
from tadcli.records.jsonl import Source
from tadcli.records.record import Row

Share = Annotated[float, msgspec.Meta(ge=-0.001, le=1.001)]
Change = Annotated[float, msgspec.Meta(ge=-1.001, le=1.001)]
Count = Annotated[int, msgspec.Meta(ge=0)]


class Result(msgspec.Struct, kw_only=True):
    key: ClassVar[tuple[str, ...] | None] = None  # the fields that tell two rows of a kind apart

    def span(self, field: str) -> tuple[float, float] | None:
        """The interval of a field, if the row has one."""
        low, high = getattr(self, f"{field}_low"), getattr(self, f"{field}_high")
        return None if low is None or high is None else (low, high)


class Score(Result, tag="score"):
    key = ("model", "slice")
    model: str
    slice: str
    n: Count
    accuracy: Share | None = None
    accuracy_low: Share | None = None
    accuracy_high: Share | None = None
    macro_f1: Share | None = None
    macro_f1_low: Share | None = None
    macro_f1_high: Share | None = None
    estimated_accuracy: Share | None = None
    majority_label: str = ""
    majority_accuracy: Share | None = None
    seen: str | bool | None = None
    seen_share: Share | None = None


class Drop(Result, tag="drop"):
    key = ("model", "slice")
    model: str
    slice: str
    reference: str
    drop: Change
    drop_low: Change
    drop_high: Change
    macro_f1_drop: Change = 0
    macro_f1_drop_low: Change = 0
    macro_f1_drop_high: Change = 0
    estimated: bool = False


class Summary(Result, tag="summary"):
    key = ("model", "estimated")
    model: str
    reference: str
    slices: Count
    mean_accuracy: Share
    mean_drop: Change
    mean_drop_low: Change
    mean_drop_high: Change
    worst_slice: str
    worst_accuracy: Share
    estimated: bool = False


class Difference(Result, tag="difference"):
    key = ("model", "baseline", "slice")
    model: str
    baseline: str
    slice: str
    n: Count
    gain: Change
    gain_low: Change
    gain_high: Change
    macro_f1_gain: Change | None = None
    macro_f1_gain_low: Change | None = None
    macro_f1_gain_high: Change | None = None


class ClassScore(Result, tag="class"):
    key = ("model", "slice", "label")
    model: str
    slice: str
    label: str
    n: Count
    precision: Share
    recall: Share
    f1: Share


class Confusion(Result, tag="confusion"):
    key = ("model", "slice", "label", "prediction")
    model: str
    slice: str
    label: str
    prediction: str
    n: Count


class Overlap(Result, tag="overlap"):
    key = ("a", "b")
    a: str
    b: str
    overlap: Share
    n: Count | None = None


class Drift(Result, tag="drift"):
    key = ("slice",)
    slice: str
    reference: str
    auc: Share
    chance_low: Share
    chance_high: Share

    @property
    def found(self) -> bool:
        return self.auc > self.chance_high


class Word(Result, tag="word"):
    key = ("slice", "word")
    slice: str
    reference: str
    word: str
    direction: Literal["rising", "falling"]
    share: Share
    reference_share: Share


class Topic(Result, tag="topic"):
    key = ("topic",)
    topic: int
    words: list[str]
    share: Share | None = None
    trend: Literal["emerging", "fading"] | None = None
    examples: list[str] = []


class TopicSlice(Result, tag="topic_slice"):
    key = ("topic", "slice")
    topic: int
    slice: str
    share: Share
    words: list[str] = []


class TopicQuality(Result, tag="topic_quality"):
    key = ()
    topics: Count
    coherence: float | None = None
    diversity: Share | None = None
    collapsed: list[int] = []


class Piece(msgspec.Struct):
    text: str
    weight: Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)] = 0
    attention: Annotated[float, msgspec.Meta(ge=0, le=1e30)] | None = None


class TopicShare(msgspec.Struct):
    topic: int
    share: Share
    words: list[str] = []


class Reading(msgspec.Struct):
    model: str
    prediction: str | int | float | bool
    confidence: Share | None = None
    words: list[Piece] = []
    topics: list[TopicShare] = []


class Explanation(Result, tag="explanation"):
    text: str
    explanations: list[Reading]
    id: Any = None
    label: str | int | float | bool | None = None


class Study(Result, tag="study"):
    key = ("setup", "method", "ceiling", "slice")
    setup: str
    method: str
    slice: str
    accuracy: Share
    ceiling: bool = False
    seeds: Count | None = None
    accuracy_sd: Share | None = None
    macro_f1: Share | None = None
    macro_f1_sd: Share | None = None
    gain: Change | None = None
    gain_low: Change | None = None
    gain_high: Change | None = None


class Analysis(Result, tag="analysis"):
    key = ("analysis", "method", "condition", "slice")
    analysis: str
    method: str
    condition: str
    slice: str
    accuracy: Share
    ceiling: bool = False
    accuracy_sd: Share | None = None


class Search(Result, tag="search"):
    method: str
    settings: dict[str, Any]
    val_accuracy: Share
    best: bool = False


KINDS = {str(kind.__struct_config__.tag): kind for kind in Result.__subclasses__()}
R = TypeVar("R", bound=Result)
K = TypeVar("K")


class Results:
    """Checked rows, by kind: `results[Score]`."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._rows: dict[type, dict[object, Any]] = defaultdict(dict)
        skipped: Counter[str] = Counter()
        repeats = 0
        for file, line, row in _numbered(rows):
            name = row.get("kind")
            if not isinstance(name, str) or name not in KINDS:
                skipped['no "kind"' if name is None else f'kind "{name!s:.40}"'] += 1
                continue
            kind = KINDS[name]
            try:
                result = msgspec.convert(row, kind, strict=False)
            except msgspec.ValidationError as error:
                problem = str(error).replace(" - at `$.", " in `")
                remedy = "Pass rows as tadcli wrote them, with shares as fractions."
                raise InputError(file, line, f'a bad "{name}" row. {problem}. {remedy}') from None
            key = object() if kind.key is None else tuple(getattr(result, f) for f in kind.key)
            repeats += self._rows[kind].get(key, result) != result
            self._rows[kind][key] = result
        if skipped and not self:
            raise TadError(
                "There are no result rows to show. Posts and predictions must first go through "
                "`tadcli eval`, `overlap`, `topics`, `explain` or `study`."
            )
        for what, count in skipped.most_common(5):
            log.warning(f"Skipped {count:,} {'row' if count == 1 else 'rows'} with {what}.")
        if repeats:
            log.warning(
                f"{repeats:,} rows give a second result for the same thing, and only the last "
                "is shown. Make one report for each data set and run."
            )

    def __bool__(self) -> bool:
        return any(self._rows.values())

    def __getitem__(self, kind: type[R]) -> list[R]:
        return list(self._rows[kind].values())


def _numbered(rows: Iterable[Row]) -> Iterator[tuple[str, int, Row]]:
    if isinstance(rows, Source):
        return ((block.file, *found) for block in rows.blocks() for found in block.numbered())
    return (("the rows", line, row) for line, row in enumerate(rows, 1))


def grouped(rows: Iterable[R], key: Callable[[R], K]) -> dict[K, list[R]]:
    """In the order first met."""
    groups: dict[K, list[R]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
