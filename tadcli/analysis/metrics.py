"""Accuracy, micro-F1, macro-F1 and per-class scores, for one label a post or several.

Accuracy counts the posts whose whole label is right. Every other score is a ratio of three counts
for each class: posts that are labelled with it, predicted as it, and both.

scikit-learn's metrics are not used: they score one resample a call, and importing them takes three
times as long as `eval` on a thousand posts. The tests check that the scores are equal to theirs.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tadcli.errors import TadError


class Metric(NamedTuple):
    """What a verdict or a check judges."""

    name: str = "accuracy"
    label: str | None = None  # the class of a recall or a precision

    @classmethod
    def parse(cls, text: str) -> Metric:
        name, _, label = text.partition(":")
        name = name.strip().lower().replace("_", "-")
        if name in ("accuracy", "micro-f1", "macro-f1") and not label:
            return cls(name)
        if name in ("recall", "precision") and label.strip():
            return cls(name, label.strip())
        raise TadError(
            f'"{text:.60}" is not a metric. `metric=` is accuracy, micro-f1, macro-f1, '
            "recall:CLASS or precision:CLASS."
        )

    def __str__(self) -> str:
        return self.name if self.label is None else f"{self.name}:{self.label}"

    @property
    def title(self) -> str:
        if self.label is None:
            return self.name.replace("f1", "F1")
        return f"{self.name} of “{self.label}”"


class Counts(NamedTuple):
    """Weights of posts, each (draws, classes)."""

    right: np.ndarray
    labelled: np.ndarray
    predicted: np.ndarray


@dataclass(frozen=True)
class Scores:
    """One model's scores. Row 0 of each is the sample's own, and the other rows are draws.

    A draw adds one imagined post to each ratio, which is as likely right as wrong. That makes the
    interval of a proportion the mid-p binomial one, so five right of five do not look certain.
    """

    counts: Counts
    pooled: Counts  # their sums over the classes, each (draws,)
    total: float  # the weight of all the posts, in every draw
    hits: np.ndarray  # (draws,), that of the posts that are right
    prior: (
        np.ndarray
    )  # (draws, classes + 1), the imagined posts' weights; the last is for all classes
    prior_right: np.ndarray  # the same, or 0 where the imagined post is wrong

    def accuracy(self) -> np.ndarray:
        return (self.hits + self.prior_right[:, -1]) / (self.total + self.prior[:, -1])

    def constant_accuracy(self, label: int) -> np.ndarray:
        """That of always answering one class. It gets the imagined post that the model misses."""
        prior = self.prior[:, -1]
        right = self.counts.labelled[:, label] + prior - self.prior_right[:, -1]
        return right / (self.total + prior)

    def constant_micro_f1(self, ranked: np.ndarray) -> np.ndarray:
        """That of always answering the first of these classes, the first two, and so on."""
        labelled = self.counts.labelled
        predicted = self.total * np.arange(1, len(ranked) + 1)
        right = labelled[:, ranked].cumsum(axis=1)
        return 2 * right / (labelled.sum(axis=1, keepdims=True) + predicted)

    def shares(self) -> np.ndarray:
        return self._ratio(self.counts.labelled, self.total)

    def recall(self) -> np.ndarray:
        return self._ratio(self.counts.right, self.counts.labelled)

    def precision(self) -> np.ndarray:
        return self._ratio(self.counts.right, self.counts.predicted)

    def f1(self) -> np.ndarray:
        right, labelled, predicted = self.counts
        # An imagined post that is right is both labelled and predicted, so it counts twice.
        return 2 * self._ratio(right, labelled + predicted + self.prior_right[:, :-1])

    def micro_f1(self) -> np.ndarray:
        """The F1 of all classes' counts together. As in scikit-learn, it is 0 if there are none."""
        right, labelled, predicted = self.pooled
        prior, prior_right = self.prior[:, -1], self.prior_right[:, -1]
        mentions = labelled + predicted + prior + prior_right
        return 2 * (right + prior_right) / np.where(mentions > 0, mentions, 1)

    def macro_f1(self) -> np.ndarray:
        """The mean F1 of the classes that occur as a label or a prediction."""
        f1 = self.f1()
        occurring = np.sum(~np.isnan(f1), axis=1)
        return np.nansum(f1, axis=1) / np.maximum(occurring, 1)

    def of(self, metric: Metric, label: int = -1) -> np.ndarray:
        """`label` is the number of the metric's class."""
        if metric.name == "accuracy":
            return self.accuracy()
        if metric.name == "micro-f1":
            return self.micro_f1()
        if metric.name == "macro-f1":
            return self.macro_f1()
        by_class = self.recall() if metric.name == "recall" else self.precision()
        return by_class[:, label]

    def _ratio(self, part: np.ndarray, whole: np.ndarray | float) -> np.ndarray:
        """NaN where a class has no posts."""
        with np.errstate(invalid="ignore"):
            return (part + self.prior_right[:, :-1]) / (whole + self.prior[:, :-1])
