"""Accuracy, macro-F1 and per-class scores of a weighted sample, with their intervals.

Every score is a ratio of three counts for each class: posts that are labelled with it, predicted as
it, and both. Intervals come from the Bayesian bootstrap (Rubin 1981), which redraws the weights of
the confusion matrix's cells, so its cost does not grow with the posts.

scikit-learn's metrics are not used: they score one resample a call, and importing them takes three
times as long as `eval` on a thousand posts. The tests check that the scores are equal to theirs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tadcli.analysis.intervals import TAIL, Interval
from tadcli.errors import TadError

MOST_DRAWS, FEWEST_DRAWS = 2000, 200
_DRAW_BUDGET = 3_000_000  # cells times draws; many cells mean many posts and a narrow interval
_CHUNK_BUDGET = 250_000  # the same, for the weights that are in memory at one time


class Metric(NamedTuple):
    """What a verdict or a check judges."""

    name: str = "accuracy"
    label: str | None = None  # the class of a recall or a precision

    @classmethod
    def parse(cls, text: str) -> "Metric":
        name, _, label = text.partition(":")
        name = name.strip().lower().replace("_", "-")
        if name in ("accuracy", "macro-f1") and not label:
            return cls(name)
        if name in ("recall", "precision") and label.strip():
            return cls(name, label.strip())
        raise TadError(
            f'"{text:.60}" is not a metric. `metric=` is accuracy, macro-f1, recall:CLASS or '
            "precision:CLASS."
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
    total: float  # the weight of all the posts, in every draw
    hits: np.ndarray  # (draws,), that of the posts that are right
    prior: np.ndarray  # (draws, classes + 1), the imagined posts' weights; the last is accuracy's
    prior_right: np.ndarray  # the same, or 0 where the imagined post is wrong

    def accuracy(self) -> np.ndarray:
        return (self.hits + self.prior_right[:, -1]) / (self.total + self.prior[:, -1])

    def constant_accuracy(self, label: int) -> np.ndarray:
        """That of always answering one class. It gets the imagined post that the model misses."""
        prior = self.prior[:, -1]
        right = self.counts.labelled[:, label] + prior - self.prior_right[:, -1]
        return right / (self.total + prior)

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

    def macro_f1(self) -> np.ndarray:
        """The mean F1 of the classes that occur as a label or a prediction."""
        return np.nanmean(self.f1(), axis=1)

    def of(self, metric: Metric, label: int = -1) -> np.ndarray:
        """`label` is the number of the metric's class."""
        if metric.name == "accuracy":
            return self.accuracy()
        if metric.name == "macro-f1":
            return self.macro_f1()
        by_class = self.recall() if metric.name == "recall" else self.precision()
        return by_class[:, label]

    def _ratio(self, part: np.ndarray, whole: np.ndarray | float) -> np.ndarray:
        """NaN where a class has no posts."""
        with np.errstate(invalid="ignore"):
            return (part + self.prior_right[:, :-1]) / (whole + self.prior[:, :-1])


class Population(NamedTuple):
    """What one model says of all the posts that a sample was drawn from."""

    predictions: np.ndarray  # (posts,)
    confidence: np.ndarray  # (posts,)
    sample_confidence: np.ndarray  # (cells,)


@dataclass(frozen=True)
class Sample:
    """Labelled posts with several models' predictions. Posts that agree in all make one cell."""

    labels: np.ndarray  # (cells,), numbers of classes
    predictions: np.ndarray  # (models, cells)
    sizes: np.ndarray  # (cells,), how many independent posts each cell is worth
    weights: np.ndarray  # (cells,), of each of those posts
    possible: np.ndarray  # (classes,), whether a class occurs here, or may be absent by chance
    populations: Sequence[Population] = ()  # one for each model, to correct its scores with

    @classmethod
    def of_posts(
        cls, labels: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None
    ) -> "Sample":
        """A cell for each post."""
        possible = np.bincount(np.append(labels, predictions), minlength=2) > 0
        ones = np.ones(len(labels))
        return cls(labels, predictions, ones, ones if weights is None else weights, possible)

    @classmethod
    def of_cells(cls, labels: np.ndarray, predictions: np.ndarray) -> "Sample":
        """Many posts of equal weight, and a model or two."""
        shape = [int(max(labels.max(), predictions.max())) + 1] * (1 + len(predictions))
        flat = np.ravel_multi_index((labels, *predictions), shape)
        cells, posts = np.unique(flat, return_counts=True)
        cell_labels, *cell_predictions = np.unravel_index(cells, shape)
        return replace(cls.of_posts(cell_labels, np.array(cell_predictions)), sizes=posts)

    def with_copies(self, design_effect: float) -> "Sample":
        """The same totals, from so many times fewer independent posts."""
        return replace(self, sizes=self.sizes / design_effect, weights=self.weights * design_effect)

    @cached_property
    def totals(self) -> np.ndarray:
        """The weight of each cell, rounded so that a count of posts stays a whole number."""
        return (self.sizes * self.weights).round(9)

    def allowing(self, classes: np.ndarray) -> "Sample":
        """With room for all classes. Those that are true in `classes` may be absent by chance."""
        possible = classes.copy()
        possible[np.flatnonzero(self.possible)] = True
        return replace(self, possible=possible)

    def corrected_by(self, populations: Sequence[Population]) -> "Sample":
        possible = self.possible.copy()
        for population in populations:
            possible[population.predictions] = True
        return replace(self, possible=possible, populations=populations)

    def scores(
        self, seed: int | Sequence[int] = 0, *, draws: int = MOST_DRAWS, paired: bool = False
    ) -> list[Scores]:
        """Each model's scores on the same draws. Only `paired` ones may be subtracted."""
        rng = np.random.default_rng(seed)
        classes = len(self.possible)
        affordable = max(_DRAW_BUDGET // (len(self.sizes) + classes), FEWEST_DRAWS)
        draws = min(draws, affordable)
        counts = self._draw_counts(draws, rng)

        total = float(self.totals.sum())
        one_post = (self.totals @ self.weights) / total
        prior = one_post * rng.exponential(size=(1 + draws, classes + 1))
        prior *= np.append(self.possible, True)
        prior[0] = 0
        # The F1 of a rare class is biased, and the biases of many do not cancel out in their mean.
        # So in a draw, the imagined posts of all classes are right or wrong together. Between two
        # models the biases do cancel: there each imagined post is right for just one of them.
        right = rng.random(prior.shape if paired else (1 + draws, 1)) < 0.5
        scores = []
        for model, own in enumerate(counts):
            own_right = ~right if paired and model > 0 else right
            scores.append(_make_scores(own, total, prior, prior * own_right))
        return scores

    def _draw_counts(self, draws: int, rng: np.random.Generator) -> list[Counts]:
        chunk = max(1, _CHUNK_BUDGET // len(self.sizes))
        models = range(len(self.predictions))
        parts = [[self._count(model, self.totals[None])] for model in models]
        for start in range(0, draws, chunk):
            sizes = rng.gamma(self.sizes, size=(min(chunk, draws - start), len(self.sizes)))
            weights = sizes * self.weights + 1e-100  # a draw of a tiny size may underflow to 0
            weights *= self.totals.sum() / weights.sum(axis=1, keepdims=True)
            for model in models:
                parts[model].append(self._count(model, weights))
        return [Counts(*map(np.concatenate, zip(*own, strict=True))) for own in parts]

    def _count(self, model: int, weights: np.ndarray) -> Counts:
        predictions = self.predictions[model]
        counts = Counts(
            self._sum_by_class(predictions, weights * (predictions == self.labels)),
            self._sum_by_class(self.labels, weights),
            self._sum_by_class(predictions, weights),
        )
        if not self.populations:
            return counts
        # The difference estimator of active inference (Zrnic and Candès 2024): what the model
        # expects of all the posts, plus the weighted mean of its errors on the sample.
        everyone, confidence, sample_confidence = self.populations[model]
        evenly = np.full((1, len(everyone)), self.totals.sum() / len(everyone))
        of_all = self._expect(everyone, confidence, evenly)
        of_sample = self._expect(predictions, sample_confidence, weights)
        return Counts(
            of_all.right + counts.right - of_sample.right,
            of_all.labelled + counts.labelled - of_sample.labelled,
            of_all.predicted.repeat(len(weights), axis=0),
        )

    def _expect(
        self, predictions: np.ndarray, confidence: np.ndarray, weights: np.ndarray
    ) -> Counts:
        """The counts if each prediction is right by its confidence, and else any other class."""
        right = self._sum_by_class(predictions, weights * confidence)
        predicted = self._sum_by_class(predictions, weights)
        wrong = predicted - right
        wrong_elsewhere = wrong.sum(axis=1, keepdims=True) - wrong
        occurs = np.bincount(self.labels, minlength=len(self.possible)) > 0
        for population in self.populations:
            occurs[population.predictions] = True
        missed = occurs * wrong_elsewhere / max(occurs.sum() - 1, 1)
        return Counts(right, right + missed, predicted)

    def _sum_by_class(self, classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """From (draws, cells) to (draws, classes)."""
        width = len(self.possible)
        places = np.arange(len(weights))[:, None] * width + classes
        sums = np.bincount(places.ravel(), weights.ravel(), len(weights) * width)
        return sums.reshape(-1, width)


def _make_scores(
    counts: Counts, total: float, prior: np.ndarray, prior_right: np.ndarray
) -> Scores:
    """Corrected counts may stray past their bounds. Accuracy is summed first, to stay unbiased."""
    hits = counts.right.sum(axis=1).clip(0, total)
    labelled = counts.labelled.clip(min=0)
    labelled *= total / labelled.sum(axis=1, keepdims=True)
    right = counts.right.clip(0, np.minimum(labelled, counts.predicted))
    return Scores(Counts(right, labelled, counts.predicted), total, hits, prior, prior_right)


def _sample_of_names(labels: Sequence[str], runs: Sequence[Sequence[str]]) -> Sample:
    names = np.array([labels, *runs])
    numbers = np.unique(names, return_inverse=True)[1].reshape(names.shape)
    cells, posts = np.unique(numbers, axis=1, return_counts=True)
    return replace(Sample.of_posts(cells[0], cells[1:]), sizes=posts)


def score_predictions(labels: Sequence[str], predictions: Sequence[str]) -> tuple[float, float]:
    """Accuracy and macro-F1, without intervals."""
    (scores,) = _sample_of_names(labels, [predictions]).scores(draws=0)
    return float(scores.accuracy()[0]), float(scores.macro_f1()[0])


def gain_over_seeds(
    labels: Sequence[str],
    baseline: Sequence[Sequence[str]],
    predictions: Sequence[Sequence[str]],
    keys: np.ndarray,
    comparisons: int = 1,
) -> tuple[Interval, Interval]:
    """The mean gain in accuracy and in macro-F1, from each seed's predictions for the same posts.

    An interval allows for the luck of the posts, whose `keys` show the copies, and of the seeds.
    It is widened (Bonferroni) so that those of all the `comparisons` hold together.
    """
    sample = _sample_of_names(labels, [*baseline, *predictions])
    copies = np.unique(keys, return_counts=True)[1]
    sample = sample.with_copies(float(copies @ copies) / len(keys))
    seeds = len(baseline)
    gains = []
    for seed in range(seeds):
        # The draws start alike, so every seed's runs are scored on the same resampled posts.
        pair = replace(sample, predictions=sample.predictions[[seed, seeds + seed]])
        old, new = pair.scores(draws=MOST_DRAWS // 2, paired=True)
        gains.append([new.accuracy() - old.accuracy(), new.macro_f1() - old.macro_f1()])
    accuracy, macro_f1 = np.swapaxes(gains, 0, 1)
    return _allow_for_seeds(accuracy, comparisons), _allow_for_seeds(macro_f1, comparisons)


def _allow_for_seeds(gains: np.ndarray, comparisons: int) -> Interval:
    """Student's interval with Satterthwaite's degrees of freedom. `gains` is (seeds, draws)."""
    from scipy.special import stdtrit

    seeds = len(gains)
    value = float(gains[:, 0].mean())
    variance = gains[:, 1:].mean(axis=0).var()
    freedom = np.inf
    if np.ptp(gains[:, 0]) > 0:
        of_seeds = gains[:, 0].var(ddof=1) / seeds
        variance += of_seeds
        freedom = (seeds - 1) * (variance / of_seeds) ** 2
    margin = float(stdtrit(freedom, 1 - TAIL / comparisons) * np.sqrt(variance))
    return Interval(value, value - margin, value + margin).clipped(-1, 1)
