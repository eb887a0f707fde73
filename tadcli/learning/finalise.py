"""From trained members to a model: calibrated, named, and aware of what it has learned."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import numpy as np

from tadcli.learning.corpus import texts_of
from tadcli.learning.run import Run
from tadcli.learning.validation import calibrate
from tadcli.models.calibration import fit_seen_temperature
from tadcli.models.card import Card, Origin
from tadcli.models.cascade import fit_cascade
from tadcli.models.member import Member
from tadcli.models.model import Model, make_name
from tadcli.models.seen import Seen
from tadcli.records.columns import NO_TIME, to_datetime
from tadcli.records.times import format_time

SELF_TRAINED_SAMPLE = 300


def finalise(
    members: Sequence[Member],
    method: str,
    run: Run,
    supervised: Model | None = None,
    *,
    rule_strength: float = 1,
) -> Model:
    """`supervised` is the model that these members were self-trained from, if they were."""
    name = make_name(members, method)
    calibrated = calibrate(members, run, rule_strength)
    card = Card(
        name=name,
        method=method,
        labels=run.task.labels,
        multi_label=run.task.multi_label,
        calibration=calibrated.calibration,
        offsets=calibrated.offsets,
        validation=calibrated.scores,
        period=_find_period(run),
        lineage=_extend_lineage(name, method, run),
        members=[member.card for member in members],
    )
    model = Model(card, members, _collect_seen(members, run), device=run.settings.device)
    if not supervised:
        return model
    if len(members) > 1 and calibrated.texts:
        model = _add_cascade(model, calibrated.texts, calibrated.logits)
    if run.corpus.newer:
        model = _temper_self_trained(model, supervised, texts_of(run.corpus.newer))
    return model.with_supervised(supervised)


def _add_cascade(model: Model, texts: list[str], logits: np.ndarray) -> Model:
    linear_logits = model.linear_member.logits(texts, exact=True)
    cascade = fit_cascade(model.task, linear_logits, logits, model.offsets)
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
