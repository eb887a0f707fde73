"""Examples: texts with the targets that training fits, and how much each counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tadcli.learning.corpus import NewerPost, Post, labels_of, texts_of
from tadcli.learning.teachers import Teacher
from tadcli.models.task import Task


@dataclass(frozen=True)
class Examples:
    texts: list[str]
    targets: np.ndarray  # (posts, classes)
    weights: np.ndarray  # (posts,)

    @classmethod
    def of(cls, texts: list[str], targets: np.ndarray, weight: float = 1) -> Examples:
        return cls(texts, targets.astype(np.float32), np.full(len(texts), weight, np.float32))

    @classmethod
    def labelled(cls, posts: Sequence[Post], task: Task) -> Examples:
        weights = np.array([post.weight for post in posts], np.float32)
        return cls(texts_of(posts), task.targets(labels_of(posts)), weights)

    @classmethod
    def taught(cls, posts: Sequence[NewerPost], teacher: Teacher) -> Examples:
        return cls.of(texts_of(posts), teacher(posts))

    def shares(self, task: Task) -> np.ndarray:
        return task.shares(self.targets, self.weights)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: Examples) -> Examples:
        return Examples(
            self.texts + other.texts,
            np.concatenate([self.targets, other.targets]),
            np.concatenate([self.weights, other.weights]),
        )

    def take(self, places: np.ndarray) -> Examples:
        texts = [self.texts[place] for place in places]
        return Examples(texts, self.targets[places], self.weights[places])

    def sample(self, most: int) -> Examples:
        """At most this many, evenly spread."""
        return self.take(np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(int))
