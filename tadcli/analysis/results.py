"""Each kind of result row, as one typed structure that commands build and `report` reads.

A field with `_low` and `_high` beside it has a 95% interval. Fields that release 0.1.0 did not
write have defaults, so that stored rows still open. Only the rows of a multi-label task have
the fields of micro-F1.
"""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

import msgspec

from tadcli.analysis.intervals import Interval
from tadcli.records.record import Row

Fraction = Annotated[float, msgspec.Meta(ge=-0.001, le=1.001)]
Change = Annotated[float, msgspec.Meta(ge=-1.001, le=1.001)]
Count = Annotated[int, msgspec.Meta(ge=0)]
Bounded = Annotated[list[Fraction], msgspec.Meta(min_length=3, max_length=3)]  # value, low, high


TITLES = {"accuracy": "accuracy", "micro_f1": "micro-F1", "macro_f1": "macro-F1"}


def gain_field(score: str, prefix: str = "") -> str:
    """Accuracy's is `gain`, and the others' are such as `macro_f1_gain`, each after the prefix."""
    return f"{prefix}gain" if score == "accuracy" else f"{prefix}{score}_gain"


class Result(msgspec.Struct, kw_only=True, tag_field="kind"):
    key: ClassVar[tuple[str, ...] | None] = None  # the fields that tell two rows of a kind apart
    nullable: ClassVar[tuple[str, ...]] = ()  # written as null; other empty fields are left out

    def interval(self, field: str) -> Interval | None:
        """A field with its bounds, if the row has all three."""
        value = getattr(self, field)
        low = getattr(self, f"{field}_low")
        high = getattr(self, f"{field}_high")
        if value is None or low is None or high is None:
            return None
        return Interval(value, low, high)

    def as_row(self) -> Row:
        fields = msgspec.to_builtins(self)
        return {
            name: value
            for name, value in fields.items()
            if value is not None or name in self.nullable
        }


def as_rows(results: Iterable[Result]) -> list[Row]:
    return [result.as_row() for result in results]


class Score(Result, tag="score", kw_only=True):
    key = ("model", "slice")
    nullable = ("accuracy", "macro_f1")
    model: str
    model_folder: str | None = None
    slice: str
    start: str | None = None  # the days of the first and the last post
    end: str | None = None
    n: Count  # labelled posts, or all posts if none is labelled
    distinct: Count | None = None  # of those, if some are copies of others
    weighted: bool | None = None  # estimated for the whole period from a sheet
    accuracy: Fraction | None = None
    accuracy_low: Fraction | None = None
    accuracy_high: Fraction | None = None
    macro_f1: Fraction | None = None
    macro_f1_low: Fraction | None = None
    macro_f1_high: Fraction | None = None
    micro_f1: Fraction | None = None
    micro_f1_low: Fraction | None = None
    micro_f1_high: Fraction | None = None
    metric: str | None = None  # what is judged, unless that is accuracy
    metric_n: Count | None = None
    metric_score: Fraction | None = None
    metric_score_low: Fraction | None = None
    metric_score_high: Fraction | None = None
    majority_label: str | None = None
    majority_accuracy: Fraction | None = None
    majority_gain: Change | None = None
    majority_gain_low: Change | None = None
    majority_gain_high: Change | None = None
    majority_classes: list[str] | None = None  # the same baseline for a multi-label task
    majority_micro_f1: Fraction | None = None
    majority_micro_f1_gain: Change | None = None
    majority_micro_f1_gain_low: Change | None = None
    majority_micro_f1_gain_high: Change | None = None
    class_shares: dict[str, Bounded] | None = None  # of the labels of a multi-label task
    lost_classes: dict[str, Fraction] | None = None  # each with its recall
    estimated_accuracy: Fraction | None = None
    estimated_accuracy_low: Fraction | None = None
    estimated_accuracy_high: Fraction | None = None
    estimated_accuracy_se: Fraction | None = None  # the part of its error that is due to sampling
    unlabelled: Count = 0
    seen: str | bool | None = None
    seen_share: Fraction | None = None

    @property
    def posts(self) -> int:
        return self.n if self.accuracy is None else self.n + self.unlabelled

    @property
    def labels(self) -> int:
        """How many distinct labelled posts the scores rest on."""
        return 0 if self.accuracy is None else self.distinct or self.n


class Drop(Result, tag="drop", kw_only=True):
    key = ("model", "slice")
    nullable = ("relative_drop",)
    model: str
    slice: str
    reference: str
    estimated: bool = False
    drop: Change
    drop_low: Change
    drop_high: Change
    macro_f1_drop: Change | None = None
    macro_f1_drop_low: Change | None = None
    macro_f1_drop_high: Change | None = None
    micro_f1_drop: Change | None = None
    micro_f1_drop_low: Change | None = None
    micro_f1_drop_high: Change | None = None
    metric: str | None = None
    metric_drop: Change | None = None
    metric_drop_low: Change | None = None
    metric_drop_high: Change | None = None
    relative_drop: float | None = None


class Summary(Result, tag="summary", kw_only=True):
    key = ("model", "estimated")
    model: str
    reference: str
    estimated: bool = False
    slices: Count
    mean_accuracy: Fraction
    mean_accuracy_low: Fraction | None = None
    mean_accuracy_high: Fraction | None = None
    mean_macro_f1: Fraction | None = None
    mean_macro_f1_low: Fraction | None = None
    mean_macro_f1_high: Fraction | None = None
    mean_micro_f1: Fraction | None = None
    mean_micro_f1_low: Fraction | None = None
    mean_micro_f1_high: Fraction | None = None
    mean_drop: Change
    mean_drop_low: Change
    mean_drop_high: Change
    mean_micro_f1_drop: Change | None = None
    mean_micro_f1_drop_low: Change | None = None
    mean_micro_f1_drop_high: Change | None = None
    worst_slice: str  # by micro-F1 if the row has it
    worst_accuracy: Fraction
    worst_micro_f1: Fraction | None = None


class Difference(Result, tag="difference", kw_only=True):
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
    micro_f1_gain: Change | None = None
    micro_f1_gain_low: Change | None = None
    micro_f1_gain_high: Change | None = None
    metric: str | None = None
    metric_gain: Change | None = None
    metric_gain_low: Change | None = None
    metric_gain_high: Change | None = None

    @property
    def judged_gain(self) -> Interval | None:
        return self.interval("metric_gain" if self.metric else "gain")

    @property
    def costs_macro_f1(self) -> bool:
        """Whether accuracy or micro-F1 hides a loss: a clear one, or any beside its own gain."""
        gain, macro_f1 = self.judged_gain, self.interval("macro_f1_gain")
        if self.metric not in (None, "micro-f1") or not gain or not macro_f1 or gain.high < 0:
            return False
        return macro_f1.high < 0 or (gain.low > 0 and macro_f1.value < 0)


class ClassScore(Result, tag="class", kw_only=True):
    key = ("model", "slice", "label")
    nullable = ("precision", "recall", "f1")
    model: str
    slice: str
    label: str
    n: Count
    precision: Fraction | None = None
    precision_low: Fraction | None = None
    precision_high: Fraction | None = None
    recall: Fraction | None = None
    recall_low: Fraction | None = None
    recall_high: Fraction | None = None
    f1: Fraction | None = None
    f1_low: Fraction | None = None
    f1_high: Fraction | None = None


class PointScore(Result, tag="operating_point", kw_only=True):
    """How a model's operating point did in a period."""

    key = ("model", "slice")
    nullable = ("precision", "recall")
    model: str
    slice: str
    start: str | None = None
    end: str | None = None
    label: str
    metric: Literal["precision", "recall"]
    target: Fraction
    n: Count  # labelled posts
    predicted_share: Fraction  # of all posts
    precision: Fraction | None = None
    precision_low: Fraction | None = None
    precision_high: Fraction | None = None
    recall: Fraction | None = None
    recall_low: Fraction | None = None
    recall_high: Fraction | None = None
    curve: list[Fraction] = []  # the best precision at a recall of 10%, 20% and so on


class Confusion(Result, tag="confusion", kw_only=True):
    key = ("model", "slice", "label", "prediction")
    model: str
    slice: str
    label: str
    prediction: str
    n: Count


class Share(Result, tag="share", kw_only=True):
    key = ("model", "slice", "label")
    nullable = ("share_low", "share_high")
    model: str = "model"
    model_folder: str | None = None
    slice: str
    start: str | None = None
    end: str | None = None
    label: str
    share: Fraction
    share_low: Fraction | None = None
    share_high: Fraction | None = None
    corrected: bool = True  # False if it only counts predictions
    predicted_share: Fraction | None = None
    n: Count = 0  # labelled posts
    posts: Count | None = None


class Overlap(Result, tag="overlap", kw_only=True):
    key = ("a", "b")
    a: str
    b: str
    overlap: Fraction
    n: Count | None = None


class Drift(Result, tag="drift", kw_only=True):
    key = ("slice",)
    slice: str
    start: str | None = None
    end: str | None = None
    reference: str
    n: Count | None = None
    auc: Fraction
    chance_low: Fraction
    chance_high: Fraction
    drift: bool | None = None

    @property
    def found(self) -> bool:
        return self.auc > self.chance_high


class Word(Result, tag="word", kw_only=True):
    key = ("slice", "word")
    slice: str
    reference: str
    word: str
    direction: Literal["rising", "falling"]
    share: Fraction
    reference_share: Fraction


class Topic(Result, tag="topic", kw_only=True):
    key = ("topic",)
    nullable = ("trend",)
    topic: int
    words: list[str]
    share: Fraction | None = None
    trend: Literal["emerging", "fading"] | None = None
    examples: list[str] = []


class TopicSlice(Result, tag="topic_slice", kw_only=True):
    key = ("topic", "slice")
    topic: int
    slice: str
    start: str | None = None
    end: str | None = None
    n: Count | None = None  # posts of the slice, of all topics
    share: Fraction
    words: list[str] = []


class TopicQuality(Result, tag="topic_quality", kw_only=True):
    key = ()
    nullable = ("coherence",)
    topics: Count
    coherence: float | None = None
    diversity: Fraction | None = None
    collapsed: list[int] = []


class WordWeight(msgspec.Struct):
    text: str
    weight: Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)] = 0
    attention: Annotated[float, msgspec.Meta(ge=0, le=1e30)] | None = None


class TopicShare(msgspec.Struct):
    topic: int
    share: Fraction
    words: list[str] = []


class Attribution(msgspec.Struct, kw_only=True):
    """One model's reasons for one prediction."""

    model: str
    model_folder: str | msgspec.UnsetType = msgspec.UNSET
    prediction: str | int | float | bool | list[str]
    explained: str | msgspec.UnsetType = msgspec.UNSET  # the class, if the prediction is a list
    confidence: Fraction | None = None
    words: list[WordWeight] = []
    topics: list[TopicShare] = []


class Explanation(Result, tag="explanation", kw_only=True):
    """It is written as fields added to the post's record."""

    text: str
    explanations: list[Attribution]
    id: Any = None
    label: str | int | float | bool | list[str | int | float] | None = None


class Compared(Result, kw_only=True):
    """A row whose main score is micro-F1 if it has one, and otherwise accuracy."""

    @property
    def main_field(self) -> str:
        return "accuracy" if getattr(self, "micro_f1", None) is None else "micro_f1"

    @property
    def main_title(self) -> str:
        return TITLES[self.main_field]

    @property
    def main_score(self) -> float:
        return getattr(self, self.main_field)

    def main_gain(self, prefix: str = "") -> Interval | None:
        return self.interval(gain_field(self.main_field, prefix))


class Run(Compared, kw_only=True):
    """What the rows of a study share: a method's mean scores over the seeds, and its gains."""

    nullable = ("accuracy_sd", "macro_f1_sd")
    method: str
    ceiling: bool = False  # an upper bound, which uses later labels
    slice: str
    start: str | None = None
    end: str | None = None
    n: Count | None = None
    seeds: Count | None = None
    accuracy: Fraction
    accuracy_sd: Fraction | None = None
    macro_f1: Fraction | None = None
    macro_f1_sd: Fraction | None = None
    micro_f1: Fraction | None = None
    micro_f1_sd: Fraction | None = None
    gain: Change | None = None
    gain_low: Change | None = None
    gain_high: Change | None = None
    macro_f1_gain: Change | None = None
    macro_f1_gain_low: Change | None = None
    macro_f1_gain_high: Change | None = None
    micro_f1_gain: Change | None = None
    micro_f1_gain_low: Change | None = None
    micro_f1_gain_high: Change | None = None


# The runs of a study that are there for comparison, and are no way to adapt.
NOT_CANDIDATES = {"lstm", "train", "control", "ceiling"}


class Study(Run, tag="study", kw_only=True):
    key = ("setup", "method", "ceiling", "slice")
    setup: str
    # The gain of `auto` over `control`, which follows the same recipe without newer posts.
    newer_posts_gain: Change | None = None
    newer_posts_gain_low: Change | None = None
    newer_posts_gain_high: Change | None = None
    newer_posts_macro_f1_gain: Change | None = None
    newer_posts_macro_f1_gain_low: Change | None = None
    newer_posts_macro_f1_gain_high: Change | None = None
    newer_posts_micro_f1_gain: Change | None = None
    newer_posts_micro_f1_gain_low: Change | None = None
    newer_posts_micro_f1_gain_high: Change | None = None


class Analysis(Run, tag="analysis", kw_only=True):
    key = ("analysis", "method", "condition", "slice")
    analysis: str
    condition: str


class PolicyScore(Compared, kw_only=True):
    """What the rows of a backtest share. The gains are over never adapting."""

    policy: str
    start: str | None = None
    end: str | None = None
    n: Count = 0
    seeds: Count = 1
    labels: Count = 0  # that the policy needed, beyond the history's
    accuracy: Fraction
    macro_f1: Fraction
    micro_f1: Fraction | None = None
    gain: Change | None = None
    gain_low: Change | None = None
    gain_high: Change | None = None
    macro_f1_gain: Change | None = None
    macro_f1_gain_low: Change | None = None
    macro_f1_gain_high: Change | None = None
    micro_f1_gain: Change | None = None
    micro_f1_gain_low: Change | None = None
    micro_f1_gain_high: Change | None = None


class Backtest(PolicyScore, tag="backtest", kw_only=True):
    key = ("policy", "slice")
    slice: str


class BacktestSummary(PolicyScore, tag="backtest_summary", kw_only=True):
    key = ("policy",)
    slices: Count
    budget: Count = 0  # labels a period
    previous: str | None = None  # the policy with the next smaller budget
    added_gain: Change | None = None  # over that policy
    added_gain_low: Change | None = None
    added_gain_high: Change | None = None
    added_macro_f1_gain: Change | None = None
    added_macro_f1_gain_low: Change | None = None
    added_macro_f1_gain_high: Change | None = None
    added_micro_f1_gain: Change | None = None
    added_micro_f1_gain_low: Change | None = None
    added_micro_f1_gain_high: Change | None = None


class Search(Result, tag="search", kw_only=True):
    method: str
    settings: dict[str, Any]
    val_accuracy: Fraction
    val_micro_f1: Fraction | None = None
    best: bool = False


KINDS: dict[str, type[Result]] = {
    str(kind.__struct_config__.tag): kind
    for kind in (*Result.__subclasses__(), *Run.__subclasses__(), *PolicyScore.__subclasses__())
    if kind is not Compared
}
