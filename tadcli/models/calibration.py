"""Temperature scaling, Platt scaling, and an estimate of accuracy without labels."""

from collections.abc import Callable

import msgspec
import numpy as np

from tadcli.models.task import Task

MIN_TEMPERATURE, MAX_TEMPERATURE = 0.1, 32
BIAS_DEVIATION = 0.3  # of the prior on how far one class's bias is from that of all


class Calibration(msgspec.Struct, frozen=True):
    temperature: float = 1.0
    seen_temperature: float = 1.0  # on top of the other, for posts that it was self-trained on
    threshold: float | None = None  # as many validation posts are above it as were right
    # int8 arithmetic may flip a margin in logits smaller than this. None: use no int8.
    recheck_margin: float | None = 0.0
    biases: list[float] | None = None  # of Platt scaling, for each class of a multi-label task

    def apply(self, logits: np.ndarray) -> np.ndarray:
        """The calibrated logits."""
        scaled = logits / self.temperature
        return scaled + self.biases if self.biases else scaled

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
    """One temperature for all classes, and a bias for each that is shrunk towards a shared one.

    The targets are smoothed as Platt's are, with the counts of all classes together.
    """
    from scipy.optimize import minimize

    present, absent = targets.sum(), (1 - targets).sum(dtype=np.float64)
    smoothed = np.where(targets, (present + 1) / (present + 2), 1 / (absent + 2))

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slope, shared, own = parameters[0], parameters[1], parameters[2:]
        scaled = slope * logits + shared + own
        errors = task.probabilities(scaled) - smoothed
        penalty = own @ own / BIAS_DEVIATION**2 / 2
        own_gradient = errors.sum(axis=0) + own / BIAS_DEVIATION**2
        gradient = np.array([np.sum(errors * logits), errors.sum(), *own_gradient])
        return len(logits) * task.log_loss(scaled, smoothed) + penalty, gradient

    start = np.array([1.0, 0.0, *np.zeros(len(task.labels))])
    bounds = [(1 / MAX_TEMPERATURE, 1 / MIN_TEMPERATURE)] + [(None, None)] * (len(start) - 1)
    found = minimize(cost, start, jac=True, bounds=bounds)
    biases = (found.x[1] + found.x[2:]).round(4).tolist()
    return Calibration(float(1 / found.x[0]), biases=biases), float(found.fun / len(logits))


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
