"""`auto` for the linear encoder, which has no stronger teacher: class-balanced self-training.

It goes through the newer posts in the order of time. So a new word is learned while it still comes
with old ones, and then helps to label later posts.
"""

from dataclasses import replace

import numpy as np

from tadcli.learning.corpus import sample_size, texts_of
from tadcli.learning.examples import Examples
from tadcli.learning.loop import Stage, fit
from tadcli.learning.members import resize
from tadcli.learning.run import Run
from tadcli.learning.teachers import estimate_reliability, model_teacher, weigh_given_labels
from tadcli.models.member import Member
from tadcli.models.model import Model
from tadcli.models.runtime.ensemble import Ensemble

CHUNKS = 4
KEPT = 0.5  # the share of each chunk that is pseudo-labelled
INTERPOLATION = 2 / 3  # the supervised model's share in the result
LEAST_RELIABILITY = 0.2  # of given pseudo-labels, for them to be learned
WORDS = Stage("Learning words")
_LEARNED = ("encoder.weight", "head.bias")


def self_train_linear(supervised: Model, run: Run) -> Member:
    """Given pseudo-labels that prove reliable are learned in place of the model's own."""
    teacher = model_teacher(supervised)
    given = [post for post in run.newer if post.pseudo_label is not None]
    if given and estimate_reliability(given, teacher(given), run.task) >= LEAST_RELIABILITY:
        examples = run.gold + Examples.taught(given, weigh_given_labels(teacher, run.task))
        start = resize(supervised.members[0], run.settings, examples.texts, run.task)
        return _fit_anew(start, examples, run)
    if not run.corpus.train:  # nothing would hold a student to the gold labels
        return supervised.members[0]

    texts = texts_of(run.newer[:: 1 + len(run.newer) // sample_size(run.corpus)])
    start = resize(supervised.members[0], run.settings, run.gold.texts + texts, run.task)
    weight = min(1, len(run.gold) / max(KEPT * len(texts), 1))  # together no more than the gold
    student, examples = supervised.members[0], run.gold
    for chunk in filter(len, np.array_split(np.array(texts, object), CHUNKS)):
        logits = Ensemble([student], "cpu").logits(chunk.tolist(), exact=True)
        logits = supervised.card.calibration.apply(logits)
        examples += _take_likeliest(chunk.tolist(), logits, supervised, run, weight)
        student = _fit_anew(start, examples, run)
    return _interpolate(student, start) if texts else student


def _take_likeliest(
    texts: list[str], logits: np.ndarray, supervised: Model, run: Run, weight: float
) -> Examples:
    """The posts that are likeliest for their answer. Each class has a quota, by its gold share."""
    probabilities, answers = run.task.probabilities(logits), supervised.decide(logits)
    chosen = []
    for number, share in enumerate(run.gold.shares(run.task)):
        quota = round(KEPT * share * len(texts))
        likeliest = np.argsort(-probabilities[:, number], kind="stable")[:quota]
        chosen += [place for place in likeliest.tolist() if answers[place, number]]
    chosen = list(dict.fromkeys(chosen))
    return Examples.of([texts[place] for place in chosen], answers[chosen], weight)


def _fit_anew(member: Member, examples: Examples, run: Run) -> Member:
    """From zero, and to the last epoch: validation on the history would stop before new words."""
    zeros = {name: np.zeros_like(member.weights[name]) for name in _LEARNED}
    unvalidated = replace(run, corpus=replace(run.corpus, val=[]))
    return fit(replace(member, weights=member.weights | zeros), examples, WORDS, unvalidated)


def _interpolate(student: Member, supervised: Member) -> Member:
    mixed = {
        name: (1 - INTERPOLATION) * student.weights[name] + INTERPOLATION * supervised.weights[name]
        for name in _LEARNED
    }
    return replace(student, weights=student.weights | mixed)
