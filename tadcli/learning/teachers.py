"""Teachers: whatever gives probabilities for newer posts, in the order of the task's classes."""

from collections.abc import Callable, Sequence

import numpy as np

from tadcli.learning.corpus import NewerPost, texts_of
from tadcli.models.model import Model
from tadcli.models.task import Task
from tadcli.progress import log, track

Teacher = Callable[[Sequence[NewerPost]], np.ndarray]  # to (posts, classes)

PROGRESS_POSTS = 512
MOST_TRUST = 0.75  # in labels from elsewhere
_SMALLEST = 1e-12


def in_batches(
    description: str, read: Callable[[list[str]], np.ndarray], texts: list[str]
) -> np.ndarray:
    """`read(texts)`, with its progress shown. There must be a text."""
    parts = []
    with track(description, len(texts)) as advance:
        for start in range(0, len(texts), PROGRESS_POSTS):
            parts.append(read(texts[start : start + PROGRESS_POSTS]))
            advance(len(parts[-1]))
    return np.concatenate(parts)


def model_teacher(model: Model) -> Teacher:
    """The model's calibrated probabilities."""
    return lambda posts: in_batches("Predicting", model.predict_proba, texts_of(posts))


def decision_teacher(model: Model) -> Teacher:
    """All probability on the model's answer."""
    return lambda posts: model.decide(in_batches("Predicting", model.logits, texts_of(posts)))


def ensemble_teacher(teachers: Sequence[Teacher], task: Task) -> Teacher:
    """The geometric mean of the teachers' probabilities."""

    def teach(posts: Sequence[NewerPost]) -> np.ndarray:
        logits = [np.log(teacher(posts) + _SMALLEST) for teacher in teachers]
        return task.probabilities(np.mean(logits, axis=0))

    return teach


def prefer_given_labels(teacher: Teacher, task: Task) -> Teacher:
    """Each post's own `pseudo_label`, taken on trust. The teacher answers for the other posts."""

    def teach(posts: Sequence[NewerPost]) -> np.ndarray:
        probabilities = _given_targets(posts, task)
        others = np.flatnonzero(~probabilities.any(axis=1)).tolist()
        if others:
            probabilities[others] = teacher([posts[place] for place in others])
        return probabilities

    return teach


def weigh_given_labels(teacher: Teacher, task: Task) -> Teacher:
    """The teacher's probabilities, updated by Bayes' rule with each post's own `pseudo_label`.

    Such a label is taken to be right with some probability, the trust, and otherwise to be drawn
    without a look at the post.
    """

    def teach(posts: Sequence[NewerPost]) -> np.ndarray:
        probabilities = teacher(posts)
        places = [place for place, post in enumerate(posts) if post.pseudo_label]
        if not places:
            return probabilities
        labelled, prior = [posts[place] for place in places], probabilities[places]
        trust = trust_given_labels(labelled, prior, task)
        log.info(f"The {len(places):,} given pseudo-labels get a trust of {trust:.0%}.")
        given = _given_targets(labelled, task)
        by_chance = given @ given.mean(axis=0)
        posterior = prior * (trust * given + (1 - trust) * by_chance[:, None])
        probabilities[places] = posterior / posterior.sum(axis=1, keepdims=True)
        return probabilities

    return teach


def trust_given_labels(posts: Sequence[NewerPost], probabilities: np.ndarray, task: Task) -> float:
    """From the slope of the labels on a teacher's probabilities.

    Labels that are random, constant or mixed up have none.
    """
    centred = probabilities - probabilities.mean(axis=0)
    slope = np.sum(centred * _given_targets(posts, task)) / (np.sum(centred**2) + _SMALLEST)
    return MOST_TRUST * float(np.clip(slope, 0, 1))


def check_given_labels(posts: Sequence[NewerPost], task: Task) -> list[NewerPost]:
    """The posts that are not rejected. A `pseudo_label` that names no class is removed."""
    labels = {post.pseudo_label for post in posts if post.pseudo_label}
    strange = sorted(label for label in labels if not task.knows(label))
    if strange:
        log.warning(
            f'Some pseudo-labels name no class, such as "{strange[0]:.40}". '
            "The model labels those posts itself."
        )
    usable = labels - set(strange)
    return [
        post if post.pseudo_label in usable else post._replace(pseudo_label=None)
        for post in posts
        if not post.rejected
    ]


def _given_targets(posts: Sequence[NewerPost], task: Task) -> np.ndarray:
    """All zero for a post without a `pseudo_label`."""
    given = {place: post.pseudo_label for place, post in enumerate(posts) if post.pseudo_label}
    targets = np.zeros((len(posts), len(task.labels)))
    targets[list(given)] = task.targets(list(given.values()))
    return targets
