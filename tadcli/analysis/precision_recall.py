"""The precision-recall curve of one class, from a weighted sample."""

from typing import NamedTuple

import numpy as np

RECALLS = np.arange(1, 11) / 10


class Curve(NamedTuple):
    """A value for each distinct score, from the highest down. Posts from that score up count."""

    scores: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    posts: np.ndarray

    def best_precisions(self) -> list[float]:
        """The interpolated precision at each of `RECALLS`: the best with at least that recall."""
        return [float(self.precision[self.recall >= recall - 1e-9].max()) for recall in RECALLS]


def trace_curve(scores: np.ndarray, is_class: np.ndarray, weights: np.ndarray) -> Curve:
    """Some post must be of the class. scikit-learn has this too, but is slow to import."""
    order = np.argsort(-scores, kind="stable")
    ranked = scores[order]
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    right = np.cumsum((weights * is_class)[order])[ends]
    flagged = np.cumsum(weights[order])[ends]
    return Curve(ranked[ends], right / flagged, right / right[-1], ends + 1)
