"""A weighted sample of labelled posts, and the resamples that give its scores their intervals.

The Bayesian bootstrap (Rubin 1981) redraws the weights of the confusion matrix's cells, so its cost
grows with the distinct pairs of a label and a prediction, and not with the posts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tadcli.analysis.metrics import Counts, Scores
from tadcli.records.codes import Classes, Indicators

MOST_DRAWS, FEWEST_DRAWS = 2000, 200
_DRAW_BUDGET = 3_000_000  # cells times draws; many cells mean many posts and a narrow interval
_CHUNK_BUDGET = 250_000  # the same, for the weights that are in memory at one time


class Population(NamedTuple):
    """What one model says of all the posts that a sample was drawn from."""

    posts: int
    predicted: np.ndarray  # (classes,), the posts that are predicted as each
    confident: np.ndarray  # (classes,), the sum of those posts' confidence
    confidence: float  # the mean of all posts'
    sample_confidence: np.ndarray  # (cells,)


class _Tally(NamedTuple):
    """One model's weights of posts, with a row for each draw."""

    hits: np.ndarray  # (draws,), the posts whose whole label is right
    by_class: np.ndarray  # (draws, 3, classes), the `Counts`
    pooled: np.ndarray  # (draws, 3), those of all classes together

    @classmethod
    def of(cls, hits: np.ndarray, counts: Counts, to_pool: Counts | None = None) -> _Tally:
        return cls(hits, np.stack(counts, axis=1), np.stack(to_pool or counts, axis=1).sum(axis=2))


@dataclass(frozen=True)
class Sample:
    """Labelled posts with several models' predictions. Posts that agree in all make one cell."""

    classes: Classes
    multi_label: bool
    labels: np.ndarray  # (cells,), codes of `classes`
    predictions: np.ndarray  # (models, cells)
    sizes: np.ndarray  # (cells,), how many independent posts each cell is worth
    weights: np.ndarray  # (cells,), of each of those posts
    possible: np.ndarray  # (classes,), whether a class occurs here, or may be absent by chance
    populations: Sequence[Population] = ()  # one for each model, to correct its scores with

    @classmethod
    def of_posts(
        cls,
        classes: Classes,
        labels: np.ndarray,
        predictions: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        multi_label: bool = False,
    ) -> Sample:
        """Weighted posts get a cell each."""
        sizes = np.ones(len(labels))
        if weights is None:
            labels, predictions, sizes = _group_into_cells(labels, predictions)
            weights = np.ones(len(labels))
        possible = classes.count(np.append(labels, predictions)) > 0
        return cls(classes, multi_label, labels, predictions, sizes, weights, possible)

    def with_copies(self, design_effect: float) -> Sample:
        """The same totals, from so many times fewer independent posts."""
        return replace(self, sizes=self.sizes / design_effect, weights=self.weights * design_effect)

    @cached_property
    def totals(self) -> np.ndarray:
        """The weight of each cell, rounded so that a count of posts stays a whole number."""
        return (self.sizes * self.weights).round(9)

    def allowing(self, classes: np.ndarray) -> Sample:
        """The classes that are true in `classes` may be absent by chance."""
        return replace(self, possible=self.possible | classes)

    def corrected_by(self, populations: Sequence[Population]) -> Sample:
        predicted = np.any([population.predicted for population in populations], axis=0)
        return replace(self, possible=self.possible | predicted, populations=populations)

    def scores(
        self, seed: int | Sequence[int] = 0, *, draws: int = MOST_DRAWS, paired: bool = False
    ) -> list[Scores]:
        """Each model's scores on the same draws. Only `paired` ones may be subtracted."""
        rng = np.random.default_rng(seed)
        classes = len(self.possible)
        affordable = max(_DRAW_BUDGET // (len(self.sizes) + classes), FEWEST_DRAWS)
        draws = min(draws, affordable)
        counts = self._draw_counts(draws, rng)

        one_post = (self.totals @ self.weights) / self.totals.sum()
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
            scores.append(self._make_scores(own, prior, prior * own_right))
        return scores

    def _draw_counts(self, draws: int, rng: np.random.Generator) -> list[_Tally]:
        chunk = max(1, _CHUNK_BUDGET // len(self.sizes))
        models = range(len(self.predictions))
        parts = [[self._count(model, self.totals[None])] for model in models]
        for start in range(0, draws, chunk):
            sizes = rng.gamma(self.sizes, size=(min(chunk, draws - start), len(self.sizes)))
            weights = sizes * self.weights + 1e-100  # a draw of a tiny size may underflow to 0
            weights *= self.totals.sum() / weights.sum(axis=1, keepdims=True)
            for model in models:
                parts[model].append(self._count(model, weights))
        return [_Tally(*map(np.concatenate, zip(*own, strict=True))) for own in parts]

    @cached_property
    def indicators(self) -> list[tuple[Indicators, Indicators, Indicators]]:
        """For each model, the cells' classes that are right, labelled and predicted."""
        labelled = self.classes.indicators(self.labels)
        predicted = map(self.classes.indicators, self.predictions)
        return [(own.shared_with(labelled), labelled, own) for own in predicted]

    def _count(self, model: int, weights: np.ndarray) -> _Tally:
        hits = weights @ (self.predictions[model] == self.labels)
        counts = Counts(*(self._sum_by_class(one, weights) for one in self.indicators[model]))
        if not self.populations:
            return _Tally.of(hits, counts)
        # The difference estimator of active inference (Zrnic and Candès 2024): what the model
        # expects of all the posts, plus the weighted mean of its errors on the sample.
        population = self.populations[model]
        total = self.totals.sum()
        overconfidence = (weights @ population.sample_confidence - hits) / total
        hits = total * (population.confidence - overconfidence)
        predicted = population.predicted[None] * (total / population.posts)
        shortfall = predicted - counts.predicted
        predicted = predicted.repeat(len(weights), axis=0)

        def add(right: np.ndarray, missed: np.ndarray | float = 0) -> Counts:
            return Counts(counts.right + right, counts.labelled + right + missed, predicted)

        if not self.multi_label:
            expected = self._expect_by_confidence(model, weights, shortfall, overconfidence)
            return _Tally.of(hits, add(*expected))
        # The confidence in a whole list says little of one class, so the sample's precision stands
        # in for it. A class's own is too unsteady to sum over many classes.
        own, overall = _precisions(counts)
        return _Tally.of(hits, add(own * shortfall), to_pool=add(overall * shortfall))

    def _expect_by_confidence(
        self, model: int, weights: np.ndarray, shortfall: np.ndarray, overconfidence: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The true positives and false negatives that go with the predictions a sample lacks.

        Each prediction is right by its confidence, and otherwise the label is any other class.
        The confidence is first lowered by as much as it is too high on the sample. That matters to
        a class with few rows or none, whose own rows cannot correct it.
        """
        population = self.populations[model]
        _, labelled, predicted = self.indicators[model]
        total = self.totals.sum()
        right = population.confident * (total / population.posts)
        right = right - self._sum_by_class(predicted, weights * population.sample_confidence)
        right -= overconfidence[:, None] * shortfall
        wrong = shortfall - right
        wrong_elsewhere = wrong.sum(axis=1, keepdims=True) - wrong
        occurs = labelled.column_sums(len(self.possible)) > 0
        for other in self.populations:
            occurs |= other.predicted > 0
        return right, occurs * wrong_elsewhere / max(occurs.sum() - 1, 1)

    def _sum_by_class(self, indicators: Indicators, weights: np.ndarray) -> np.ndarray:
        """From (draws, cells) to (draws, classes)."""
        draws, width = len(weights), len(self.possible)
        places = np.arange(draws)[:, None] * width + indicators.classes
        sums = np.bincount(places.ravel(), weights[:, indicators.rows].ravel(), draws * width)
        return sums.reshape(draws, width).astype(float, copy=False)

    def _make_scores(self, tally: _Tally, prior: np.ndarray, prior_right: np.ndarray) -> Scores:
        """Corrected counts may stray past their bounds. They are summed first, to stay unbiased."""
        total = float(self.totals.sum())
        pooled = _bound(Counts(*tally.pooled.T))
        counts = Counts(*tally.by_class.swapaxes(0, 1))
        labelled = counts.labelled.clip(min=0)
        if self.multi_label:
            labelled = labelled.clip(max=total)
        else:
            labelled *= total / labelled.sum(axis=1, keepdims=True)
        counts = _bound(counts._replace(labelled=labelled))
        return Scores(counts, pooled, total, tally.hits.clip(0, total), prior, prior_right)


def _precisions(counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    """That of each class, and that of all together, which a class without predictions gets."""
    predicted = counts.predicted.sum(axis=1, keepdims=True)
    overall = counts.right.sum(axis=1, keepdims=True) / np.where(predicted > 0, predicted, 1)
    is_predicted = counts.predicted > 0
    own = counts.right / np.where(is_predicted, counts.predicted, 1)
    return np.where(is_predicted, own, overall), overall


def _bound(counts: Counts) -> Counts:
    labelled = counts.labelled.clip(min=0)
    right = counts.right.clip(0, np.minimum(labelled, counts.predicted))
    return Counts(right, labelled, counts.predicted)


def _group_into_cells(
    labels: np.ndarray, predictions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct columns in sorted order, and how many posts each has."""
    columns = np.vstack([labels, predictions])
    shape = [int(columns.max()) + 1] * len(columns)
    if shape[0] ** len(shape) < 2**63:  # one number for each column, which is much faster
        cells, posts = np.unique(np.ravel_multi_index(tuple(columns), shape), return_counts=True)
        columns = np.array(np.unravel_index(cells, shape))
    else:
        columns, posts = np.unique(columns, axis=1, return_counts=True)
    return columns[0], columns[1:], posts
