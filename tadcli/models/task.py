"""The task: how labels become targets, and how logits become probabilities and decisions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tadcli.records.record import class_key, class_names

if TYPE_CHECKING:
    from torch import Tensor


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Task:
    """One label a post. Targets, logits and probabilities are all (posts, classes)."""

    labels: list[str]

    def with_labels(self, labels: Iterable[str]) -> "Task":
        """The task with any new classes added at its end, so that the old keep their places."""
        return Task(list(class_names([*self.labels, *labels]).values()))

    def knows(self, label: str) -> bool:
        return class_key(label) in map(class_key, self.labels)

    def targets(self, labels: Sequence[str]) -> np.ndarray:
        places = {class_key(name): place for place, name in enumerate(self.labels)}
        classes = np.array([places[class_key(label)] for label in labels], np.int64)
        return self.one_hot(classes)

    def one_hot(self, classes: np.ndarray) -> np.ndarray:
        targets = np.zeros((len(classes), len(self.labels)), np.float32)
        targets[np.arange(len(classes)), classes] = 1
        return targets

    def loss(self, logits: "Tensor", targets: "Tensor") -> "Tensor":
        """Eq. 6 for each post: the cross-entropy with its targets, which may be soft."""
        return -(targets * logits.log_softmax(dim=1)).sum(dim=1)

    def log_loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        """The mean of `loss`, without torch."""
        return float(-np.mean(np.sum(targets * np.log(softmax(logits) + 1e-300), axis=1)))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """The softmax of Eq. 1."""
        return softmax(logits)

    def decide(self, logits: np.ndarray) -> np.ndarray:
        """Each post's answer, in the form of targets."""
        return self.one_hot(logits.argmax(axis=1))

    def names(self, decisions: np.ndarray) -> list[str]:
        """Undo `targets`."""
        return [self.labels[place] for place in decisions.argmax(axis=1).tolist()]

    def confidence(self, probabilities: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """The probability that each post's answer is right."""
        return (probabilities * decisions).sum(axis=1)

    def margins(self, logits: np.ndarray) -> np.ndarray:
        """How far each post's logits are from giving another answer."""
        top = np.partition(logits, -2, axis=1)
        return top[:, -1] - top[:, -2]

    def scores(self, targets: np.ndarray, decisions: np.ndarray) -> tuple[float, float]:
        """Accuracy and macro-F1."""
        accuracy = np.all(targets == decisions, axis=1).mean()
        right = (targets * decisions).sum(axis=0)
        mentions = (targets + decisions).sum(axis=0)
        present = mentions > 0
        return float(accuracy), float(np.mean(2 * right[present] / mentions[present]))
