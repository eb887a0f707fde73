"""The supervised model, which learns from gold labels alone. Every method starts from it."""

from dataclasses import replace

import numpy as np

from tadcli.learning.corpus import labels_of
from tadcli.learning.finalise import finalise
from tadcli.learning.loop import Stage, fit
from tadcli.learning.members import new_member, resize
from tadcli.learning.run import Run
from tadcli.models.model import Model
from tadcli.progress import log

NEW_CLASSES = Stage("Learning the fresh labels", epochs=0.25, learning_rate=0.5, token_dropout=0.15)


def supervised_model(run: Run) -> Model:
    """The parent if there is one, else a new classifier."""
    run = replace(run, corpus=replace(run.corpus, newer=[]))
    if run.parent is None:
        member = new_member(run.settings, run.gold.texts, run.task)
        model = finalise([fit(member, run.gold, Stage(), run)], "train", run)
        log.info(f"Validation of the supervised model: {model.card.validation}.")
        return model
    if all(map(run.parent.task.knows, labels_of(run.corpus.fresh))):
        return replace(run.parent, device=run.settings.device)
    history = run.gold.take(np.arange(len(run.corpus.train)))
    fresh = run.gold.take(np.arange(len(run.corpus.train), len(run.gold)))
    examples = history.sample(4 * len(fresh)) + fresh
    member = resize(run.parent.members[0], run.settings, examples.texts, run.task)
    return finalise([fit(member, examples, NEW_CLASSES, run)], "train", run)
