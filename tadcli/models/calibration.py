"""Temperature scaling, and an estimate of accuracy without labels."""

import msgspec
import numpy as np

from tadcli.models.task import Task

_TEMPERATURES = 2 ** np.arange(-3.25, 5, 1 / 16)


class Calibration(msgspec.Struct, frozen=True):
    temperature: float = 1.0
    seen_temperature: float = 1.0  # on top of the other, for posts that it was self-trained on
    threshold: float = 0.5  # as many validation posts are above it as were right
    recheck_margin: float = 0.0  # int8 arithmetic may flip a margin in logits smaller than this

    def expected_accuracy(self, confidence: np.ndarray) -> np.ndarray:
        """Averaged over posts, this estimates their accuracy."""
        return (confidence + (confidence > self.threshold)) / 2


def fit_temperature(task: Task, logits: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The temperature that fits the targets best, and the mean loss there.

    The targets are smoothed, or a small and flawless sample would promise certainty.
    """
    smoothing = 1 / (len(targets) + 2)
    smoothed = (1 - smoothing) * targets + smoothing / targets.shape[1]

    def loss(temperature: float) -> float:
        probabilities = task.probabilities(logits.astype(np.float64) / temperature)
        return -np.mean(np.sum(smoothed * np.log(probabilities + 1e-300), axis=1))

    best = min(_TEMPERATURES, key=loss)
    return float(best), float(loss(best))


def fit_seen_temperature(
    task: Task, calibration: Calibration, logits: np.ndarray, accuracy: float
) -> float:
    """The further temperature at which posts with these calibrated logits promise that accuracy."""
    decisions = task.decide(logits)

    def miss(temperature: float) -> float:
        confidence = task.confidence(task.probabilities(logits / temperature), decisions)
        return abs(calibration.expected_accuracy(confidence).mean() - accuracy)

    return float(min(_TEMPERATURES[_TEMPERATURES >= 1], key=miss))
