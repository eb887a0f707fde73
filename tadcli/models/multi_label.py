"""The task with several labels a post: each class is a yes-or-no question of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tadcli.models.task import SMALLEST, Answer, Task

if TYPE_CHECKING:
    from torch import Tensor

LATER_F1 = 0.8  # the share of its validation F1 that a model is taken to reach on later posts


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


@dataclass(frozen=True)
class MultiLabelTask(Task):
    """A row of targets may hold any number of ones, and its probabilities need not sum to one."""

    multi_label: ClassVar[bool] = True
    recheck_deviations: ClassVar[float] = 2  # since any one class can change the answer

    def shares(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (weights @ targets + 1) / (weights.sum() + 2)

    def initial_biases(self, shares: np.ndarray) -> np.ndarray:
        """From zero, a short training would be spent on learning that most classes are rare."""
        return self.logits(shares.astype(np.float64))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The binary cross-entropy, summed over the classes."""
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(dim=1)

    def log_loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        return float(np.mean(np.sum(np.logaddexp(0, logits) - targets * logits, axis=1)))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return sigmoid(logits)

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        return np.log(probabilities + SMALLEST) - np.log(1 - probabilities + SMALLEST)

    def centre(self, logits: np.ndarray) -> np.ndarray:
        return logits

    def posterior(self, prior: np.ndarray, given: np.ndarray, reliability: float) -> np.ndarray:
        shares = given.mean(axis=0)
        by_chance = (1 - reliability) * np.where(given, shares, 1 - shares)
        present = prior * (reliability * given + by_chance)
        absent = (1 - prior) * (reliability * (1 - given) + by_chance)
        return present / (present + absent)

    def choose_offsets(
        self, shares: np.ndarray, logits: np.ndarray, strength: float = 1
    ) -> np.ndarray:
        """Minus the logit of each class's threshold. The logits alone decide it.

        For calibrated probabilities, the best threshold is half of the best F1 (Lipton, Elkan and
        Naryanaswamy 2014). The geometric mean of the class's own F1 and the micro-F1 serves both
        averages. Both are expected values, so a rare class's few labels cannot be overfitted.
        """
        probabilities = self.probabilities(logits)
        own_f1 = _best_expected_f1(probabilities)
        micro_f1 = _best_expected_f1(probabilities.reshape(-1, 1))
        return -self.logits(LATER_F1 * np.sqrt(own_f1 * micro_f1) / 2)

    def offset_for_new_class(self, offsets: list[float]) -> float:
        """The lowest of many thresholds would flood the answers."""
        return float(np.median(offsets))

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
        """Each class has a margin of its own."""
        return errors


def _best_expected_f1(probabilities: np.ndarray) -> np.ndarray:
    """For each column, the highest F1 that any threshold gives if the probabilities are true."""
    ranked = -np.sort(-probabilities, axis=0)
    predicted = np.arange(1, len(ranked) + 1)[:, None]
    return np.max(2 * ranked.cumsum(axis=0) / (predicted + ranked.sum(axis=0)), axis=0)


def make_task(labels: Sequence[str], *, multi_label: bool) -> Task:
    kind = MultiLabelTask if multi_label else Task
    return kind(list(labels))
