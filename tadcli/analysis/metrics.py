"""Accuracy and macro-F1 from counts, and their bootstrap intervals.

Resampling posts only changes how many fall in each cell of the confusion matrix, so the
bootstrap draws the cells' counts from a multinomial. Its cost does not grow with the posts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

RESAMPLES = 2000
_DRAW_BUDGET = 3_000_000  # cells times resamples; many cells mean many posts and a narrow interval


class Interval(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, resampled: np.ndarray) -> "Interval":
        low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
        return cls(float(value), min(low, float(value)), max(high, float(value)))

    def fields(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def accuracy(confusion: np.ndarray) -> float:
    """Of a square matrix of counts, labels down and predictions across."""
    return float(np.trace(confusion) / np.sum(confusion))


def macro_f1(confusion: np.ndarray) -> float:
    """The mean F1 of the classes that occur as a label or a prediction, as in scikit-learn."""
    return float(_macro_f1(np.diagonal(confusion), np.sum(confusion, 0) + np.sum(confusion, 1)))


def confusion_matrix(labels: Sequence | np.ndarray, guesses: Sequence | np.ndarray) -> np.ndarray:
    """Classes, given as numbers or names, come in sorted order."""
    cells = Cells.of(labels, guesses)
    matrix = np.zeros((len(cells.classes), len(cells.classes)), np.int64)
    matrix[tuple(cells.keys)] = cells.counts
    return matrix


def _macro_f1(right: np.ndarray, mentions: np.ndarray) -> np.ndarray:
    return (2 * right / np.maximum(mentions, 1)).sum(-1) / np.maximum((mentions > 0).sum(-1), 1)


@dataclass(frozen=True)
class Cells:
    """The combinations of a label and each model's prediction that occur, with their counts."""

    classes: np.ndarray
    keys: np.ndarray  # (1 + models, cells), indices into `classes`
    counts: np.ndarray  # (cells,)

    @classmethod
    def of(cls, labels: Sequence | np.ndarray, *predictions: Sequence | np.ndarray) -> "Cells":
        columns = [np.asarray(column) for column in (labels, *predictions)]
        classes = np.unique(np.concatenate([np.unique(column) for column in columns]))
        shape = [len(classes)] * len(columns)
        flat = np.ravel_multi_index(tuple(np.searchsorted(classes, c) for c in columns), shape)
        cells, counts = np.unique(flat, return_counts=True)
        return cls(classes, np.array(np.unravel_index(cells, shape)), counts)

    def scores(self) -> np.ndarray:
        """Accuracy and macro-F1, (models, 2)."""
        return self._scores(self.keys, self.counts[None])[..., 0]

    def resampled(self, seed: int | Sequence[int] = 0) -> np.ndarray:
        """The scores of each bootstrap sample, (models, 2, resamples).

        Two made-up posts are among those drawn from, one that only the first model gets right
        and one that only it gets wrong. Without them, five right of five would look certain.
        """
        common, no_class = np.bincount(self.keys[0], self.counts).argmax(), len(self.classes)
        made_up = np.array([[common, common], [common, no_class], [no_class, common]])
        keys = np.hstack([self.keys, made_up[: len(self.keys)]])
        weights, posts = np.append(self.counts, [1, 1]), self.counts.sum()
        total = int(np.clip(_DRAW_BUDGET // len(weights), 200, RESAMPLES))
        step, rng = max(1, 500_000 // len(weights)), np.random.default_rng(seed)
        sizes = (min(step, total - done) for done in range(0, total, step))
        drawn = (rng.multinomial(posts, weights / weights.sum(), size) for size in sizes)
        scores = np.concatenate([self._scores(keys, counts) for counts in drawn], axis=-1)
        return scores[..., np.arange(RESAMPLES) % total]

    def _scores(self, keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
        width = len(self.classes) + 1
        offsets = np.arange(len(counts))[:, None] * width

        def by_class(classes: np.ndarray, weights: np.ndarray) -> np.ndarray:  # (samples, classes)
            sums = np.bincount((offsets + classes).ravel(), weights.ravel(), len(counts) * width)
            return sums.reshape(-1, width)[:, :-1]

        labelled, scores = by_class(keys[0], counts), []
        for guesses in keys[1:]:
            right = by_class(guesses, counts * (guesses == keys[0]))
            f1 = _macro_f1(right, labelled + by_class(guesses, counts))
            scores.append([right.sum(1) / counts.sum(1), f1])
        return np.array(scores)


def paired_gain(
    labels: Sequence | np.ndarray,
    baseline: Sequence | np.ndarray,
    predictions: Sequence | np.ndarray,
    seed: int = 0,
) -> tuple[Interval, Interval]:
    """How much higher accuracy and macro-F1 are than the baseline's, on the same posts."""
    cells = Cells.of(labels, baseline, predictions)
    gains, resampled = np.diff(cells.scores(), axis=0)[0], np.diff(cells.resampled(seed), axis=0)[0]
    return Interval.around(gains[0], resampled[0]), Interval.around(gains[1], resampled[1])


def mean_interval(values: Sequence[float] | np.ndarray, seed: int = 0) -> Interval:
    """The mean of few distinct values, such as each post's gain averaged over seeds."""
    distinct, counts = np.unique(values, return_counts=True)
    drawn = np.random.default_rng(seed).multinomial(len(values), counts / len(values), RESAMPLES)
    return Interval.around(float(np.mean(values)), drawn @ distinct / len(values))
