"""Teachers: whatever gives probabilities for newer posts, in the order of a task's classes."""

from collections.abc import Callable, Sequence

import numpy as np

from tadcli.learning.corpus import NewerPost, texts_of
from tadcli.learning.examples import Examples
from tadcli.models.model import Model
from tadcli.models.task import Task
from tadcli.progress import log, track

Teacher = Callable[[Sequence[NewerPost]], np.ndarray]  # to (posts, classes)

PROGRESS_POSTS = 512


def model_teacher(model: Model) -> Teacher:
    """The model's probabilities under its decision rule, so that the highest is its answer."""

    def teach(posts: Sequence[NewerPost]) -> np.ndarray:
        logits = []
        with track("Predicting", len(posts)) as advance:
            for start in range(0, len(posts), PROGRESS_POSTS):
                logits.append(model.logits(texts_of(posts[start : start + PROGRESS_POSTS])))
                advance(len(logits[-1]))
        return model.task.probabilities(np.concatenate(logits) + model.offsets)

    return teach


def record_teacher(task: Task, fallback: Teacher) -> Teacher:
    """Each post's own `pseudo_label`. Where that names no class, the fallback answers."""

    def teach(posts: Sequence[NewerPost]) -> np.ndarray:
        labels = [post.pseudo_label or "" for post in posts]
        classes = {label for label in set(labels) if task.knows(label)}
        if strange := [label for label in labels if label and label not in classes]:
            log.warning(
                f'{len(strange):,} pseudo-labels name no class, such as "{strange[0]:.40}". '
                "The model labels those posts itself."
            )
        given = [place for place, label in enumerate(labels) if label in classes]
        others = [place for place, label in enumerate(labels) if label not in classes]
        probabilities = np.zeros((len(posts), len(task.labels)))
        probabilities[given] = task.targets([labels[place] for place in given])
        if others:
            probabilities[others] = fallback([posts[place] for place in others])
        return probabilities

    return teach


def pseudo_label(posts: Sequence[NewerPost], teacher: Teacher, task: Task) -> Examples:
    """The posts that are not rejected, each with the teacher's likeliest class as its target."""
    accepted = [post for post in posts if not post.rejected]
    probabilities = record_teacher(task, teacher)(accepted)
    return Examples.of(texts_of(accepted), task.decide(probabilities))
