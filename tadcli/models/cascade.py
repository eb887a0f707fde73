"""A cascade: the linear member answers the posts that it is sure of, and the ensemble the rest."""

import msgspec
import numpy as np

from tadcli.models.task import Task

LEAST_POSTS = 100  # to fit a cascade on
DEVIATIONS = 1.5  # the least margin, in typical errors of the estimate
MOST_CHANGED = 0.01  # the share of those posts that may get another answer than the ensemble's


class Cascade(msgspec.Struct, frozen=True):
    """It estimates the ensemble's calibrated logits from the linear member's."""

    slope: float
    intercepts: list[float]
    margin: float = 0.0  # an estimate with a smaller margin is not used

    def estimate(self, linear_logits: np.ndarray) -> np.ndarray:
        return self.slope * linear_logits + self.intercepts


def fit_cascade(
    task: Task, linear_logits: np.ndarray, logits: np.ndarray, offsets: np.ndarray
) -> Cascade | None:
    """By least squares, from posts that no member has learned. None if they are too few."""
    if len(logits) < LEAST_POSTS:
        return None
    centred = task.centre(linear_logits - linear_logits.mean(axis=0))
    slope = float(np.sum(centred * logits) / (np.sum(centred**2) + 1e-12))
    intercepts = np.mean(logits - slope * linear_logits, axis=0).tolist()

    estimates = Cascade(slope, intercepts).estimate(linear_logits) + offsets
    errors = task.margin_errors(estimates, logits + offsets - estimates)
    by_errors = DEVIATIONS * np.sqrt(np.mean(errors**2))
    changed = np.any(task.decide(estimates) != task.decide(logits + offsets), axis=1)
    changed_margins = np.where(changed, task.margins(estimates), 0)
    by_changes = np.quantile(changed_margins, 1 - MOST_CHANGED, method="higher")
    return Cascade(slope, intercepts, float(max(by_errors, by_changes)))
