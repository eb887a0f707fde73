"""The default method: a noisy student of two teachers, corrected for prior shift."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from tadcli.learning.corpus import NewerPost, texts_of
from tadcli.learning.examples import Examples
from tadcli.learning.finalise import finalise
from tadcli.learning.loop import Stage, fit
from tadcli.learning.members import new_member, resize, set_weight
from tadcli.learning.run import Run
from tadcli.learning.supervised import supervised_model
from tadcli.learning.teachers import model_teacher, pseudo_label
from tadcli.models.member import Member
from tadcli.models.model import Model
from tadcli.models.settings import Settings

STUDENT = Stage("Adapting", epochs=1 / 3, learning_rate=0.5, token_dropout=0.25, interpolation=0.5)
WORDS = Stage("Learning words")
LINEAR_WEIGHT = 0.6
EQUAL_WIDTH = 384
BIAS_ADJUSTMENT = 0.25
CHUNKS = 4
MAX_REFERENCE, PRIOR_COUNT = 2000, 50
MIN_WINDOW = 200


def auto(run: Run) -> Model:
    supervised = supervised_model(run)
    pseudo = pseudo_label(run.corpus.newer, lambda posts: _teach(run, supervised, posts), run.task)
    examples = run.gold + pseudo
    start = resize(supervised.members[0], run.settings, examples.texts, run.task)
    is_linear = start.card.architecture == "linear"
    members = [fit(start, examples, WORDS if is_linear else STUDENT, run)]
    temperature = finalise(members, "auto", run).card.calibration.temperature
    members[0] = _adjust_bias(members[0], temperature, run.gold, pseudo)
    if not is_linear:
        linear = _train_linear(run, pseudo)
        weight = LINEAR_WEIGHT * _linear_weight(supervised) * temperature
        members.append(set_weight(linear.members[0], weight / linear.card.calibration.temperature))
    return finalise(members, "auto", run, supervised)


def _linear_weight(model: Model) -> float:
    weights = model.members[0].weights
    width = weights["head.text"].shape[1] if "head.text" in weights else 1
    return min(1, EQUAL_WIDTH / width) ** 2


def _train_linear(run: Run, pseudo: Examples) -> Model:
    run = replace(run, settings=Settings("linear", seed=run.settings.seed, device="cpu"))
    examples = run.gold + pseudo
    member = new_member(run.settings, run.gold.texts, run.task)
    member = resize(member, run.settings, examples.texts, run.task)
    return finalise([fit(member, examples, WORDS, run)], "auto", run)


def _teach(run: Run, supervised: Model, posts: Sequence[NewerPost]) -> np.ndarray:
    task, weight = run.task, _linear_weight(supervised)

    def average(linear: Model, chunk: Sequence[NewerPost]) -> np.ndarray:
        first = model_teacher(supervised)(chunk)
        return (first + weight * model_teacher(linear)(chunk)) / (1 + weight)

    linear = _train_linear(run, run.gold.sample(0))
    old = [NewerPost(text) for text in run.val.texts[:MAX_REFERENCE]]
    shares = np.average(run.gold.targets, axis=0, weights=run.gold.weights)
    total = average(linear, old).sum(axis=0) if old else 0
    then = (total + PRIOR_COUNT * shares) / (len(old) + PRIOR_COUNT)

    size = max(MIN_WINDOW, math.ceil(len(posts) / CHUNKS))
    probabilities = average(linear, posts[:size])
    for done in range(size, len(posts), size):
        linear = _train_linear(run, Examples.of(texts_of(posts[:done]), task.decide(probabilities)))
        probabilities = np.vstack([probabilities, average(linear, posts[done : done + size])])
    if len(posts) < MIN_WINDOW:
        return probabilities
    now = uniform_filter1d(probabilities, max(MIN_WINDOW, len(posts) // 10), axis=0)
    return probabilities * now / (then + 1e-9)


def _adjust_bias(member: Member, temperature: float, gold: Examples, pseudo: Examples) -> Member:
    targets = (gold + pseudo).targets
    latest = pseudo.targets[len(pseudo) // 2 :]
    overall = (targets.sum(axis=0) + 1) / sum(targets.shape)
    now = (latest.sum(axis=0) + PRIOR_COUNT * overall) / (len(latest) + PRIOR_COUNT)
    step = BIAS_ADJUSTMENT * temperature * np.log(now / overall)
    bias = member.weights["head.bias"] + step.astype(np.float32)
    return replace(member, weights=member.weights | {"head.bias": bias})
