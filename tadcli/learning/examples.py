"""Examples: texts with the targets that training fits, and how much each counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tadcli.learning.corpus import Corpus, Post, labels_of, texts_of
from tadcli.models.task import Task

FRESH_WEIGHT = 4  # a newly labelled post says more about today than an old one does


@dataclass(frozen=True)
class Examples:
    texts: list[str]
    targets: np.ndarray  # (posts, classes)
    weights: np.ndarray  # (posts,)

    @classmethod
    def of(cls, texts: list[str], targets: np.ndarray, weight: float = 1) -> "Examples":
        return cls(texts, targets.astype(np.float32), np.full(len(texts), weight, np.float32))

    @classmethod
    def labelled(cls, posts: Sequence[Post], task: Task, weight: float = 1) -> "Examples":
        return cls.of(texts_of(posts), task.targets(labels_of(posts)), weight)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(
            self.texts + other.texts,
            np.concatenate([self.targets, other.targets]),
            np.concatenate([self.weights, other.weights]),
        )

    def take(self, places: np.ndarray) -> "Examples":
        texts = [self.texts[place] for place in places]
        return Examples(texts, self.targets[places], self.weights[places])

    def sample(self, most: int) -> "Examples":
        """At most this many, evenly spread."""
        return self.take(np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(int))


def gold_examples(corpus: Corpus, task: Task) -> Examples:
    history = Examples.labelled(corpus.train, task)
    return history + Examples.labelled(corpus.fresh, task, FRESH_WEIGHT)
