"""Temperature scaling, and an estimate of accuracy without labels."""

from collections.abc import Callable

import msgspec
import numpy as np

from tadcli.models.task import Task

MIN_TEMPERATURE, MAX_TEMPERATURE = 0.1, 32


class Calibration(msgspec.Struct, frozen=True):
    temperature: float = 1.0
    seen_temperature: float = 1.0  # on top of the other, for posts that it was self-trained on
    threshold: float | None = None  # as many validation posts are above it as were right
    # int8 arithmetic may flip a margin in logits smaller than this. None: use no int8.
    recheck_margin: float | None = 0.0

    def expected_accuracy(self, confidence: np.ndarray) -> np.ndarray:
        """Averaged over posts, this estimates their accuracy."""
        if self.threshold is None:  # it was never validated
            return confidence
        return (confidence + (confidence > self.threshold)) / 2


def fit_temperature(task: Task, logits: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The temperature that fits the targets best, and the mean loss there.

    The targets are smoothed, or a small and flawless sample would promise certainty.
    """
    smoothing = 1 / (len(targets) + 2)
    smoothed = (1 - smoothing) * targets + smoothing / targets.shape[1]

    def loss(temperature: float) -> float:
        return task.log_loss(logits.astype(np.float64) / temperature, smoothed)

    best = _search_temperature(loss, MIN_TEMPERATURE)
    return best, loss(best)


def fit_seen_temperature(
    task: Task, calibration: Calibration, logits: np.ndarray, decisions: np.ndarray, accuracy: float
) -> float:
    """The further temperature at which posts with these calibrated logits promise that accuracy."""

    def miss(temperature: float) -> float:
        confidence = task.confidence(task.probabilities(logits / temperature), decisions)
        return abs(calibration.expected_accuracy(confidence).mean() - accuracy)

    return _search_temperature(miss, lowest=1)


def _search_temperature(cost: Callable[[float], float], lowest: float) -> float:
    from scipy.optimize import minimize_scalar  # `predict` need not wait for it

    bounds = np.log([lowest, MAX_TEMPERATURE])
    found = minimize_scalar(lambda log: cost(np.exp(log)), bounds=bounds, options={"xatol": 1e-3})
    return float(np.exp(found.x))
