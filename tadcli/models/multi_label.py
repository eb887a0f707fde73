"""The task with several labels a post: each class is a yes-or-no question of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tadcli.models.task import SMALLEST, Answer, Task

if TYPE_CHECKING:
    from torch import Tensor

THRESHOLD_ROUNDS = 20


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


@dataclass(frozen=True)
class MultiLabelTask(Task):
    """A row of targets may hold any number of ones, and its probabilities need not sum to one."""

    multi_label: ClassVar[bool] = True

    def shares(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (weights @ targets + 1) / (weights.sum() + 2)

    def initial_biases(self, shares: np.ndarray) -> np.ndarray:
        """From zero, a short training would be spent on learning that most classes are rare."""
        return self.logits(shares.astype(np.float64))

    def loss(self, logits: "Tensor", targets: "Tensor") -> "Tensor":
        """The binary cross-entropy, summed over the classes."""
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(dim=1)

    def log_loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        return float(np.mean(np.sum(np.logaddexp(0, logits) - targets * logits, axis=1)))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return sigmoid(logits)

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        return np.log(probabilities + SMALLEST) - np.log(1 - probabilities + SMALLEST)

    def posterior(self, prior: np.ndarray, given: np.ndarray, trust: float) -> np.ndarray:
        shares = given.mean(axis=0)
        by_chance = (1 - trust) * np.where(given, shares, 1 - shares)
        present = prior * (trust * given + by_chance)
        absent = (1 - prior) * (trust * (1 - given) + by_chance)
        return present / (present + absent)

    def choose_offsets(self, shares: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """Minus the logits of the thresholds with the best expected micro-F1 plus macro-F1.

        For calibrated probabilities, the threshold with the best F1 is half of that F1 (Lipton,
        Elkan and Naryanaswamy 2014). For the sum of the two scores, it is half of a weighted mean
        of the micro-F1 and the class's own F1. Both are expected values, which need no labels, so
        a rare class's few validation posts cannot be overfitted.
        """
        probabilities = self.probabilities(logits)
        thresholds = probabilities.mean(axis=0)
        for _ in range(THRESHOLD_ROUNDS):
            chosen = probabilities > thresholds
            right = (probabilities * chosen).sum(axis=0)
            mentions = (probabilities + chosen).sum(axis=0) + SMALLEST
            own_f1 = 2 * right / mentions
            micro_f1 = 2 * right.sum() / mentions.sum()
            own_weight = mentions.mean() / (mentions.mean() + mentions)
            thresholds = (own_weight * own_f1 + (1 - own_weight) * micro_f1) / 2
        return -self.logits(thresholds)

    def decide(self, logits: np.ndarray) -> np.ndarray:
        return (logits > 0).astype(np.float32)

    def names(self, decisions: np.ndarray) -> list[Answer]:
        return [list(compress(self.labels, row)) for row in decisions.tolist()]

    def confidence(self, probabilities: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """The probability that the whole list is right, if the classes are independent."""
        return np.where(decisions, probabilities, 1 - probabilities).prod(axis=1)

    def margins(self, logits: np.ndarray) -> np.ndarray:
        return np.abs(logits).min(axis=1)

    def margin_errors(self, logits: np.ndarray, errors: np.ndarray) -> np.ndarray:
        return np.take_along_axis(errors, logits.argmax(axis=1)[:, None], axis=1)


def make_task(labels: Sequence[str], *, multi_label: bool) -> Task:
    kind = MultiLabelTask if multi_label else Task
    return kind(list(labels))
