"""The default method: the newer posts carry a slow, strong teacher into a fast student.

A model that teaches itself only repeats its mistakes. So the supervised model teaches together
with a probe, and the student is the supervised encoder beside a linear model on the words.
"""

from dataclasses import replace

import numpy as np

from tadcli.learning.examples import Examples
from tadcli.learning.finalise import finalise
from tadcli.learning.loop import Stage, fit
from tadcli.learning.members import new_member, resize, set_weight
from tadcli.learning.probe import probe_teacher
from tadcli.learning.review import keep_safer, review
from tadcli.learning.run import Run
from tadcli.learning.self_training import WORDS, self_train_linear
from tadcli.learning.supervised import supervised_model
from tadcli.learning.teachers import ensemble_teacher, model_teacher, weigh_given_labels
from tadcli.learning.validation import measure_temperature
from tadcli.models.member import Member
from tadcli.models.model import Model
from tadcli.models.settings import Settings

# Each makes a teacher from the run and its supervised model, or None if it has nothing to add.
TEACHERS = [
    lambda run, supervised: model_teacher(supervised),
    probe_teacher,
]
STUDENT = Stage("Adapting", epochs=1 / 3, learning_rate=0.5, token_dropout=0.25, interpolation=0.5)
# In the mean of the calibrated logits: without newer posts, and with as many as gold labels.
LINEAR_WEIGHTS = (1 / 4, 1 / 2)
LEAST_REPLAYED = 500  # posts of the history


def auto(run: Run) -> Model:
    supervised = supervised_model(run)
    if supervised.members[0].card.architecture == "linear":
        members = [self_train_linear(supervised, run)]
    else:
        members = _distil(supervised, run)
    adapted = finalise(members, "auto", run, supervised)
    return keep_safer(review(adapted, supervised, run), run)


def _distil(supervised: Model, run: Run) -> list[Member]:
    """The encoder learns the teacher's probabilities, and the linear model its answers."""
    soft = hard = run.gold
    if run.newer:
        taught = _teach(supervised, run)
        answers = supervised.decide(run.task.logits(taught.targets))
        soft = _replay_gold(run) + taught
        hard = run.gold + Examples.of(taught.texts, answers)
    start = resize(supervised.members[0], run.settings, soft.texts, run.task)
    encoder = fit(start, soft, STUDENT, run)
    # A linear member would pull a multi-label task's rare classes below their thresholds.
    # Without the history, it would be far weaker than the encoder.
    if run.task.multi_label or run.lacks_history:
        return [encoder]
    return _add_linear_member(encoder, hard, supervised, run)


def _teach(supervised: Model, run: Run) -> Examples:
    """The newer posts, with the teachers' probabilities as their targets."""
    teachers = [make(run, supervised) for make in TEACHERS]
    teacher = ensemble_teacher(list(filter(None, teachers)), run.task)
    return Examples.taught(run.newer, weigh_given_labels(teacher, run.task))


def _add_linear_member(
    encoder: Member, examples: Examples, supervised: Model, run: Run
) -> list[Member]:
    """It counts for more, the more of the teacher's answers it has learned."""
    weight = float(np.interp(len(run.newer), [0, len(run.gold)], LINEAR_WEIGHTS))
    run = replace(run, settings=Settings("linear", seed=run.settings.seed, device="cpu"))
    linear = fit(new_member(run.settings, examples.texts, run.task), examples, WORDS, run)
    ratio = supervised.card.calibration.temperature  # of the two members' temperatures
    if run.val:
        ratio = measure_temperature([encoder], run) / measure_temperature([linear], run)
    return [set_weight(encoder, 1 - weight), set_weight(linear, weight * ratio)]


def _replay_gold(run: Run) -> Examples:
    """The fresh labels, and a post of the history for each new one, so that none is forgotten."""
    fresh = Examples.labelled(run.corpus.fresh, run.task)
    history = Examples.labelled(run.corpus.train, run.task)
    return history.sample(max(len(fresh) + len(run.newer), LEAST_REPLAYED)) + fresh
