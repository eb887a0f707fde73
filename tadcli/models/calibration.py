"""From logits to honest probabilities, and to an estimate of accuracy without labels."""

import msgspec
import numpy as np

_TEMPERATURES = 2 ** np.arange(-3.25, 5, 1 / 16)


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def margins(scores: np.ndarray) -> np.ndarray:
    """How far each post's best class is ahead of the next."""
    top = np.partition(scores, -2, axis=1)
    return top[:, -1] - top[:, -2]


def best_temperature(logits: np.ndarray, gold: np.ndarray) -> tuple[float, float]:
    """The temperature that fits validation best, and the mean loss there.

    One imagined mistake among the posts keeps a small, flawless sample from promising certainty.
    """
    smoothing = 1 / (len(gold) + 2)
    shifted = logits - logits.max(axis=1, keepdims=True)
    aim = (1 - smoothing) * shifted[np.arange(len(gold)), gold] + smoothing * shifted.mean(axis=1)
    losses = [np.mean(np.log(np.exp(shifted / t).sum(axis=1)) - aim / t) for t in _TEMPERATURES]
    return float(_TEMPERATURES[np.argmin(losses)]), float(np.min(losses))


class Calibration(msgspec.Struct, frozen=True):
    temperature: float = 1.0
    partner_weight: float = 0.0  # of the partner's calibrated logits
    threshold: float = 0.5  # as many validation posts are above it as were right
    seen_temperature: float = 1.0  # on top of the other, for posts that it taught itself on
    close_call: float = 0.0  # 8-bit arithmetic may flip a lead in logits smaller than this

    def expected_accuracy(self, confidence: np.ndarray) -> np.ndarray:
        """Averaged over posts, this estimates their accuracy."""
        return (confidence + (confidence > self.threshold)) / 2

    def humbled(self, logits: np.ndarray, accuracy: float) -> "Calibration":
        """With the `seen_temperature` at which these posts promise only that accuracy."""

        def miss(temperature: float) -> float:
            confidence = softmax(logits / temperature).max(axis=1)
            return abs(self.expected_accuracy(confidence).mean() - accuracy)

        best = min(_TEMPERATURES[_TEMPERATURES >= 1], key=miss)
        return msgspec.structs.replace(self, seen_temperature=float(best))
