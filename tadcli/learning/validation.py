"""What the validation posts tell: a model's calibration, its decision rule and its scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tadcli.learning.corpus import texts_of
from tadcli.learning.examples import Examples
from tadcli.learning.run import Run
from tadcli.models.calibration import Calibration, fit_calibration
from tadcli.models.card import Card, Validation
from tadcli.models.member import Member
from tadcli.models.model import Model
from tadcli.models.runtime.ensemble import Ensemble
from tadcli.models.task import Task

MAX_VALIDATION_POSTS = 5000
INT8_SAMPLE = 64  # posts that show how far int8 arithmetic moves the logits
MIN_THRESHOLD_POSTS, MAX_THRESHOLD_POSTS = 200, 1000  # newer posts


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    offsets: list[float] | None  # of the decision rule
    scores: Validation | None
    texts: list[str]  # the validation posts
    logits: np.ndarray  # theirs, calibrated


def calibrate(members: Sequence[Member], run: Run, rule_strength: float = 1) -> Calibrated:
    """`rule_strength` scales the decision rule's favour for rare classes."""
    task, val = run.task, run.val.sample(MAX_VALIDATION_POSTS)
    recheck_margin = _measure_recheck_margin(members, val.texts or run.corpus.texts, task)
    uncalibrated = _uncalibrated_logits(members, val.texts, run, recheck_margin)
    scaling = _choose_scaling(uncalibrated, val, run)
    logits = scaling.apply(uncalibrated)
    texts = _sample_for_thresholds(run)
    if val and texts:  # without validation posts, the parent's thresholds stay
        sample_logits = scaling.apply(_uncalibrated_logits(members, texts, run))
    else:
        sample_logits = logits
    offsets = _choose_offsets(run, sample_logits, rule_strength)

    threshold, scores = scaling.threshold, None
    if val:
        decisions = task.decide(logits + (offsets or 0))
        scores = _score(val, decisions, run)
        confidence = task.confidence(task.probabilities(logits), decisions)
        threshold = float(np.quantile(confidence, 1 - scores.accuracy))
    calibration = Calibration(scaling.temperature, 1.0, threshold, recheck_margin, scaling.bias)
    return Calibrated(calibration, offsets, scores, val.texts, logits)


def measure_temperature(members: Sequence[Member], run: Run) -> float:
    """The temperature that these members would get as a model. The run needs validation posts."""
    val = run.val.sample(MAX_VALIDATION_POSTS)
    logits = _uncalibrated_logits(members, val.texts, run)
    return fit_calibration(run.task, logits, val.targets)[0].temperature


def validate(model: Model, run: Run) -> Validation | None:
    """The model's scores on the run's validation posts."""
    val = run.val.sample(MAX_VALIDATION_POSTS)
    return _score(val, decide_in_task(model, val.texts, run.task), run) if val else None


def decide_in_task(model: Model, texts: list[str], task: Task) -> np.ndarray:
    """The model's decisions, with zeros for the classes that the task has gained since."""
    added = len(task.labels) - len(model.labels)
    return np.pad(model.decide(model.logits(texts)), ((0, 0), (0, added)))


def _score(val: Examples, decisions: np.ndarray, run: Run) -> Validation:
    accuracy, macro_f1, micro_f1 = run.task.scores(val.targets, decisions)
    return Validation(
        len(val), round(accuracy, 4), round(macro_f1, 4), micro_f1 and round(micro_f1, 4)
    )


def _uncalibrated_logits(
    members: Sequence[Member], texts: list[str], run: Run, recheck_margin: float = 0.0
) -> np.ndarray:
    card = Card(
        labels=run.task.labels,
        multi_label=run.task.multi_label,
        calibration=Calibration(recheck_margin=recheck_margin),
    )
    return Model(card, members, device=run.settings.device).logits(texts)


def _choose_offsets(run: Run, logits: np.ndarray, strength: float) -> list[float] | None:
    """Without the posts that the task sets its decision rule on, the rule stays the parent's."""
    needed = run.corpus.val if run.task.multi_label else run.corpus.train
    if run.parent and not needed:
        old = run.parent.supervised.card.offsets
        if not old:
            return None
        return old + [run.task.offset_for_new_class(old)] * (len(run.task.labels) - len(old))
    offsets = run.task.choose_offsets(run.gold.shares(run.task), logits, strength)
    return offsets.astype(float).round(4).tolist()


def _sample_for_thresholds(run: Run) -> list[str]:
    """Thresholds need no labels, so they are set on the newer posts if there are enough."""
    newer = run.corpus.newer
    if not run.task.multi_label or len(newer) < MIN_THRESHOLD_POSTS:
        return []
    return texts_of(newer[:: 1 + len(newer) // MAX_THRESHOLD_POSTS])


def _choose_scaling(logits: np.ndarray, val: Examples, run: Run) -> Calibration:
    """Without validation posts, the parent's is the best that is known."""
    if run.parent and not val:
        return run.parent.supervised.card.calibration
    return fit_calibration(run.task, logits, val.targets)[0]


def _measure_recheck_margin(members: Sequence[Member], texts: list[str], task: Task) -> float:
    """From how far int8 arithmetic typically moves a post's margin."""
    ensemble = Ensemble(members, "cpu")  # wherever it was trained, a CPU may run it in int8
    if not ensemble.has_int8:
        return 0.0
    sample = texts[:INT8_SAMPLE]
    exact = ensemble.logits(sample, exact=True)
    errors = task.margin_errors(exact, ensemble.logits(sample, exact=False) - exact)
    return task.recheck_deviations * float(np.sqrt(np.mean(errors**2)))
