"""Teachers: whatever gives probabilities for newer posts, in the order of the task's classes."""

from collections.abc import Callable, Sequence

import numpy as np

from tadcli.learning.corpus import NewerPost, texts_of
from tadcli.models.model import Model
from tadcli.models.task import SMALLEST, Task
from tadcli.progress import log, track
from tadcli.records.record import classes_in

Teacher = Callable[[Sequence[NewerPost]], np.ndarray]  # to (posts, classes)

PROGRESS_POSTS = 512
MOST_RELIABILITY = 0.75  # of labels from elsewhere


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
    """The mean of the teachers' logits."""

    def teach(posts: Sequence[NewerPost]) -> np.ndarray:
        logits = [task.logits(teacher(posts)) for teacher in teachers]
        return task.probabilities(np.mean(logits, axis=0))

    return teach


def prefer_given_labels(teacher: Teacher, task: Task) -> Teacher:
    """Each post's own `pseudo_label`, as it is. The teacher answers for the other posts."""

    def teach(posts: Sequence[NewerPost]) -> np.ndarray:
        probabilities = _given_targets(posts, task)
        others = [place for place, post in enumerate(posts) if post.pseudo_label is None]
        if others:
            probabilities[others] = teacher([posts[place] for place in others])
        return probabilities

    return teach


def weigh_given_labels(teacher: Teacher, task: Task) -> Teacher:
    """The teacher's probabilities, updated by Bayes' rule with each post's own `pseudo_label`.

    Such a label is taken to be right with some probability, its reliability, and otherwise to be
    drawn without a look at the post.
    """

    def teach(posts: Sequence[NewerPost]) -> np.ndarray:
        probabilities = teacher(posts)
        places = [place for place, post in enumerate(posts) if post.pseudo_label is not None]
        if not places:
            return probabilities
        labelled, prior = [posts[place] for place in places], probabilities[places]
        reliability = estimate_reliability(labelled, prior, task)
        log.info(f"The {len(places):,} given pseudo-labels seem {reliability:.0%} reliable.")
        probabilities[places] = task.posterior(prior, _given_targets(labelled, task), reliability)
        return probabilities

    return teach


def estimate_reliability(
    posts: Sequence[NewerPost], probabilities: np.ndarray, task: Task
) -> float:
    """From the slope of the labels on a teacher's probabilities.

    Labels that are random, constant or mixed up have none.
    """
    centred = probabilities - probabilities.mean(axis=0)
    slope = np.sum(centred * _given_targets(posts, task)) / (np.sum(centred**2) + SMALLEST)
    return MOST_RELIABILITY * float(np.clip(slope, 0, 1))


def check_given_labels(posts: Sequence[NewerPost], task: Task) -> list[NewerPost]:
    """The posts that are not rejected. A `pseudo_label` that the task cannot give is removed."""
    labels = {post.pseudo_label for post in posts if post.pseudo_label is not None}
    usable = set(filter(task.knows, labels))
    strange = sorted(", ".join(classes_in(label)) for label in labels - usable if label)
    if strange:
        log.warning(
            f'Some pseudo-labels name no class, such as "{strange[0]:.40}". '
            "The model labels those posts itself."
        )
    return [
        post if post.pseudo_label in usable else post._replace(pseudo_label=None)
        for post in posts
        if not post.rejected
    ]


def _given_targets(posts: Sequence[NewerPost], task: Task) -> np.ndarray:
    """All zero for a post without a `pseudo_label`."""
    return task.targets([post.pseudo_label or () for post in posts]).astype(np.float64)
