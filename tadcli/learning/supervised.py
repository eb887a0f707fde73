"""The supervised model, which has learned from gold labels alone.

Every method starts from it, and never from a model that was self-trained. So the mistakes of one
round of adapting are not taught to the next.
"""

from dataclasses import replace

import numpy as np

from tadcli.learning.finalise import finalise
from tadcli.learning.loop import Stage, fit
from tadcli.learning.members import new_member, resize
from tadcli.learning.run import Run
from tadcli.models.model import Model

UPDATING = Stage("Learning the new labels", epochs=1 / 3, learning_rate=0.5)
CAREFUL_UPDATING = replace(UPDATING, interpolation=0.5)
REPLAYED_PER_NEW = 4  # posts that it has learned before, so that it does not forget them


def supervised_model(run: Run) -> Model:
    """A new classifier, or else the parent's supervised model, with any new labels learned."""
    run = run.without_newer_posts()
    if run.parent:
        return _update(run.parent.supervised, run)
    member = new_member(run.settings, run.gold.texts, run.task)
    return finalise([fit(member, run.gold, Stage(), run)], "train", run)


def _update(model: Model, run: Run) -> Model:
    _, trained, _ = model.seen.look_up(run.gold.texts)
    if trained.all() and model.labels == run.task.labels:
        return replace(model, device=run.settings.device)
    new = run.gold.take(np.flatnonzero(~trained))
    replayed = run.gold.take(np.flatnonzero(trained)).sample(REPLAYED_PER_NEW * max(len(new), 1))
    examples = replayed + new
    member = resize(model.members[0], run.settings, run.gold.texts, run.task)
    member = fit(member, examples, _choose_stage(model, run), run)
    return finalise([member], "train", replace(run, parent=model))


def _choose_stage(model: Model, run: Run) -> Stage:
    """Without validation posts, the model's own labels may be missing too, and it would forget.

    A linear model forgets little, and a new class needs its whole weights to compete with the old.
    """
    is_linear = model.members[0].card.architecture == "linear"
    if run.val or is_linear or model.labels != run.task.labels:
        return UPDATING
    return CAREFUL_UPDATING
