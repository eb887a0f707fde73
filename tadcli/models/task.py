"""The task: how labels become targets, and how logits become probabilities and decisions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from tadcli.records.record import Label, class_key, class_names, classes_in

if TYPE_CHECKING:
    from torch import Tensor

Answer = str | list[str]
"""A prediction: one class, or in a multi-label task a list of them."""

BALANCE = 0.5  # the decision rule divides each probability by its class's share to this power
SMALLEST = 1e-12


class Scores(NamedTuple):
    accuracy: float
    macro_f1: float
    micro_f1: float | None  # with one label a post, it would only repeat the accuracy


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Task:
    """One label a post. Targets, logits and probabilities are all (posts, classes).

    `MultiLabelTask` is the other kind.
    """

    labels: list[str]
    multi_label: ClassVar[bool] = False
    # An int8 answer is computed again if its margin is within so many typical errors.
    recheck_deviations: ClassVar[float] = 1.25

    def with_labels(self, labels: Iterable[str]) -> Task:
        """The task with any new classes added at its end, so that the old keep their places."""
        return replace(self, labels=list(class_names([*self.labels, *labels]).values()))

    def knows(self, label: Label) -> bool:
        """Whether the label is one that this task can answer with."""
        names = classes_in(label)
        if len(names) != 1 and not self.multi_label:
            return False
        return all(class_key(name) in map(class_key, self.labels) for name in names)

    def targets(self, labels: Sequence[Label]) -> np.ndarray:
        places = {class_key(name): place for place, name in enumerate(self.labels)}
        targets = np.zeros((len(labels), len(self.labels)), np.float32)
        for post, label in enumerate(labels):
            for name in classes_in(label):
                targets[post, places[class_key(name)]] = 1
        return targets

    def one_hot(self, classes: np.ndarray) -> np.ndarray:
        targets = np.zeros((len(classes), len(self.labels)), np.float32)
        targets[np.arange(len(classes)), classes] = 1
        return targets

    def shares(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The share of the posts that have each class, with a prior count of 1."""
        counts = weights @ targets + 1
        return counts / counts.sum()

    def initial_biases(self, shares: np.ndarray) -> np.ndarray:
        """The logits of classes with these shares, before any training."""
        return np.zeros(len(shares))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Eq. 6 for each post: the cross-entropy with its targets, which may be soft."""
        return -(targets * logits.log_softmax(dim=1)).sum(dim=1)

    def log_loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        """The mean of `loss`, without torch."""
        return float(-np.mean(np.sum(targets * np.log(softmax(logits) + 1e-300), axis=1)))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """The softmax of Eq. 1."""
        return softmax(logits)

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        """Undo `probabilities`."""
        return np.log(probabilities + SMALLEST)

    def centre(self, logits: np.ndarray) -> np.ndarray:
        """The logits without the part that makes no difference to their probabilities."""
        return logits - logits.mean(axis=1, keepdims=True)

    def posterior(self, prior: np.ndarray, given: np.ndarray, reliability: float) -> np.ndarray:
        """Bayes' rule, for targets that are right with that probability, or else random."""
        by_chance = given @ given.mean(axis=0)
        posterior = prior * (reliability * given + (1 - reliability) * by_chance[:, None])
        return posterior / posterior.sum(axis=1, keepdims=True)

    def choose_offsets(
        self, shares: np.ndarray, logits: np.ndarray, strength: float = 1
    ) -> np.ndarray:
        """What the decision rule adds to the calibrated logits. It favours rare classes.

        `shares` are those of the gold labels, and `logits` those of a sample of posts.
        `strength` scales the favour.
        """
        return -strength * BALANCE * np.log(shares)

    def offset_for_new_class(self, offsets: list[float]) -> float:
        """It counts as the rarest of the classes that have these offsets."""
        return max(offsets)

    def decide(self, logits: np.ndarray) -> np.ndarray:
        """Each post's answer, in the form of targets."""
        return self.one_hot(logits.argmax(axis=1))

    def names(self, decisions: np.ndarray) -> list[Answer]:
        """Undo `targets`."""
        return [self.labels[place] for place in decisions.argmax(axis=1).tolist()]

    def confidence(self, probabilities: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """The probability that each post's answer is right."""
        return (probabilities * decisions).sum(axis=1)

    def margins(self, logits: np.ndarray) -> np.ndarray:
        """How far each post's logits are from giving another answer."""
        top = np.partition(logits, -2, axis=1)
        return top[:, -1] - top[:, -2]

    def margin_errors(self, logits: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """How far these errors in the logits move each post's leading class."""
        return np.diff(np.take_along_axis(errors, np.argsort(logits, axis=1)[:, -2:], axis=1))

    def scores(self, targets: np.ndarray, decisions: np.ndarray) -> Scores:
        accuracy = np.all(targets == decisions, axis=1).mean()
        right = (targets * decisions).sum(axis=0)
        mentions = (targets + decisions).sum(axis=0)
        present = mentions > 0
        macro_f1 = np.mean(2 * right[present] / mentions[present]) if present.any() else 0
        micro_f1 = float(2 * right.sum() / max(mentions.sum(), 1)) if self.multi_label else None
        return Scores(float(accuracy), float(macro_f1), micro_f1)
