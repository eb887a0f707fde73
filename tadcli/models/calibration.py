"""Temperature scaling, Platt scaling, and an estimate of accuracy without labels."""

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
    bias: float = 0.0  # of Platt scaling, in a multi-label task

    def apply(self, logits: np.ndarray) -> np.ndarray:
        """The calibrated logits."""
        return logits / self.temperature + self.bias

    def expected_accuracy(self, confidence: np.ndarray) -> np.ndarray:
        """Averaged over posts, this estimates their accuracy."""
        if self.threshold is None:  # it was never validated
            return confidence
        return (confidence + (confidence > self.threshold)) / 2


def fit_calibration(
    task: Task, logits: np.ndarray, targets: np.ndarray
) -> tuple[Calibration, float]:
    """The scaling that fits the targets best, and the mean loss after it."""
    if task.multi_label:
        return _fit_platt(task, logits.astype(np.float64), targets)
    temperature, loss = fit_temperature(task, logits, targets)
    return Calibration(temperature), loss


def _fit_platt(task: Task, logits: np.ndarray, targets: np.ndarray) -> tuple[Calibration, float]:
    """One temperature and one bias for all classes, since a rare class has too few posts for more.

    The targets are smoothed as Platt's are.
    """
    from scipy.optimize import minimize  # `predict` need not wait for it

    present = np.count_nonzero(targets)
    absent = targets.size - present
    smoothed = np.where(targets, (present + 1) / (present + 2), 1 / (absent + 2))

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slope, bias = parameters
        scaled = slope * logits + bias
        errors = (task.probabilities(scaled) - smoothed) / len(logits)
        return task.log_loss(scaled, smoothed), np.array([np.sum(errors * logits), errors.sum()])

    bounds = [(1 / MAX_TEMPERATURE, 1 / MIN_TEMPERATURE), (None, None)]
    found = minimize(loss_and_gradient, [1, 0], jac=True, bounds=bounds)
    slope, bias = found.x.tolist()
    return Calibration(temperature=1 / slope, bias=bias), float(found.fun)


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
