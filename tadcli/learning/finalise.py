"""From trained members to a model: calibrated, named, and aware of what it has learned."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from statistics import median

import msgspec
import numpy as np

from tadcli.learning.corpus import texts_of
from tadcli.learning.examples import Examples
from tadcli.learning.run import Run
from tadcli.models.calibration import Calibration, fit_calibration, fit_seen_temperature
from tadcli.models.card import Card, Origin, Validation
from tadcli.models.cascade import fit_cascade
from tadcli.models.member import Member
from tadcli.models.model import Model, make_name
from tadcli.models.runtime.ensemble import Ensemble
from tadcli.models.seen import Seen
from tadcli.models.task import Task
from tadcli.records.columns import NO_TIME, to_datetime
from tadcli.records.times import format_time

MAX_VALIDATION_POSTS = 5000
INT8_SAMPLE = 64  # posts that show how far int8 arithmetic moves the logits
RECHECK_DEVIATIONS = 1.25
SELF_TRAINED_SAMPLE = 300
MIN_THRESHOLD_POSTS, MAX_THRESHOLD_POSTS = 200, 1000  # newer posts


def finalise(
    members: Sequence[Member], method: str, run: Run, supervised: Model | None = None
) -> Model:
    """`supervised` is the model that these members were self-trained from, if they were."""
    name = make_name(members, method)
    calibration, offsets, validation = _calibrate(members, run)
    card = Card(
        name=name,
        method=method,
        labels=run.task.labels,
        multi_label=run.task.multi_label,
        calibration=calibration,
        offsets=offsets,
        validation=validation,
        period=_find_period(run),
        lineage=_extend_lineage(name, method, run),
        members=[member.card for member in members],
    )
    model = Model(card, members, _collect_seen(members, run), device=run.settings.device)
    if not supervised:
        return model
    if len(members) > 1:
        model = _add_cascade(model, run.val.sample(MAX_VALIDATION_POSTS).texts)
    if run.corpus.newer:
        model = _temper_self_trained(model, supervised, texts_of(run.corpus.newer))
    return model.with_supervised(supervised)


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


def _choose_offsets(run: Run, logits: np.ndarray) -> list[float] | None:
    """Without the posts that the task sets its decision rule on, the rule stays the parent's."""
    needed = run.corpus.val if run.task.multi_label else run.corpus.train
    if run.parent and not needed:
        old = run.parent.supervised.card.offsets
        if not old:
            return None
        # A new class counts as rare. But the lowest of many thresholds would flood the answers.
        for_new = median(old) if run.task.multi_label else max(old)
        return old + [for_new] * (len(run.task.labels) - len(old))
    offsets = run.task.choose_offsets(run.gold.shares(run.task), logits)
    return offsets.astype(float).round(4).tolist()


def _sample_for_thresholds(run: Run) -> list[str]:
    """Thresholds need no labels, so they are set on the newer posts if there are enough."""
    newer = run.corpus.newer
    if not run.task.multi_label or len(newer) < MIN_THRESHOLD_POSTS:
        return []
    return texts_of(newer[:: 1 + len(newer) // MAX_THRESHOLD_POSTS])


def _calibrate(
    members: Sequence[Member], run: Run
) -> tuple[Calibration, list[float] | None, Validation | None]:
    """The calibration, the decision rule's offsets, and the scores that the two reach."""
    task, val = run.task, run.val.sample(MAX_VALIDATION_POSTS)
    on_cpu = Ensemble(members, "cpu")  # wherever it was trained, a CPU may run it in int8
    sample = (val.texts or run.corpus.texts)[:INT8_SAMPLE]
    recheck_margin = _measure_recheck_margin(on_cpu, sample, task)
    logits = _uncalibrated_logits(members, val.texts, run, recheck_margin)
    if run.parent and not val:  # the parent's calibration is then the best that is known
        old = run.parent.supervised.card.calibration
        calibration = Calibration(old.temperature, 1.0, old.threshold, recheck_margin, old.bias)
        return calibration, _choose_offsets(run, logits), None

    scaling, _ = fit_calibration(task, logits, val.targets)
    logits = scaling.apply(logits)
    if texts := _sample_for_thresholds(run):
        offsets = _choose_offsets(run, scaling.apply(_uncalibrated_logits(members, texts, run)))
    else:
        offsets = _choose_offsets(run, logits)
    decisions = task.decide(logits + (offsets or 0))
    validation = _score(val, decisions, run)
    confidence = task.confidence(task.probabilities(logits), decisions)
    threshold = float(np.quantile(confidence, 1 - validation.accuracy))
    calibration = Calibration(scaling.temperature, 1.0, threshold, recheck_margin, scaling.bias)
    return calibration, offsets, validation


def _measure_recheck_margin(ensemble: Ensemble, texts: list[str], task: Task) -> float:
    """From how far int8 arithmetic typically moves a post's margin."""
    if not ensemble.has_int8:
        return 0.0
    exact = ensemble.logits(texts, exact=True)
    errors = task.margin_errors(exact, ensemble.logits(texts, exact=False) - exact)
    return RECHECK_DEVIATIONS * float(np.sqrt(np.mean(errors**2)))


def _add_cascade(model: Model, texts: list[str]) -> Model:
    if not texts:
        return model
    linear_logits = model.linear_member.logits(texts, exact=True)
    cascade = fit_cascade(model.task, linear_logits, model.logits(texts), model.offsets)
    return model.with_card(cascade=cascade)


def _temper_self_trained(model: Model, supervised: Model, texts: list[str]) -> Model:
    """A model is sure of its pseudo-labels, right or wrong.

    So on those posts it may claim only the accuracy that the supervised model claims.
    """
    sample = texts[:: 1 + len(texts) // SELF_TRAINED_SAMPLE]
    logits = supervised.logits(sample)
    task = supervised.task
    confidence = task.confidence(task.probabilities(logits), supervised.decide(logits))
    accuracy = supervised.card.calibration.expected_accuracy(confidence).mean()
    calibration = model.card.calibration
    logits = model.logits(sample)
    temperature = fit_seen_temperature(task, calibration, logits, model.decide(logits), accuracy)
    calibration = msgspec.structs.replace(calibration, seen_temperature=temperature)
    return replace(model, card=msgspec.structs.replace(model.card, calibration=calibration))


def _collect_seen(members: Sequence[Member], run: Run) -> Seen:
    corpus = run.corpus
    seen = Seen.of(texts_of(corpus.newer), texts_of(corpus.gold), texts_of(corpus.val))
    if run.parent:
        seen |= run.parent.seen
    for member in members:
        if member.topics:
            seen |= member.topics.seen
    return seen


def _find_period(run: Run) -> tuple[str, str] | None:
    labelled = [post.time for post in run.corpus.gold + run.corpus.val]
    times = {*labelled, *(post.time for post in run.corpus.newer)} - {NO_TIME}
    ends = [format_time(to_datetime(end)) for end in (min(times), max(times))] if times else []
    if run.parent and run.parent.card.period:
        ends += run.parent.card.period
    return (min(ends), max(ends)) if ends else None


def _extend_lineage(name: str, method: str, run: Run) -> list[Origin]:
    today = datetime.now(UTC).date().isoformat()
    if not run.parent:
        return [Origin(name, method, None, today, list(run.sheets))]
    parent = run.parent.card
    return [*parent.lineage, Origin(name, method, parent.name, today, list(run.sheets))]
