"""What one model's scores say, in plain words. It claims only what an interval supports."""

from collections.abc import Iterator
from math import hypot

from tadcli.analysis.decay import History, can_be_judged, judged, metric_of
from tadcli.analysis.intervals import Interval, Z, mean_of
from tadcli.analysis.metrics import Metric
from tadcli.analysis.periods import period_order
from tadcli.analysis.results import Score
from tadcli.study.report.blocks import (
    Finding,
    amount,
    counted,
    described,
    percent,
    points,
    sentences,
)
from tadcli.text.listing import list_some

# The newest period is judged by its 95% interval, which raises 2.5 false alarms in 100. Each of
# the three other ways to find a decay may add this many, which keeps their sum under 5.
OTHER_FALSE_ALARMS = 0.0075
LEAST_ESTIMATED_DROP = 0.03
# A model that may avoid a quarter of the majority baseline's errors may still be of use.
LEAST_USEFUL_GAIN = 0.25


def judge_model(subject: str, history: History, *, compared: bool = False) -> Iterator[Finding]:
    """The most important finding comes first. `compared` is whether a comparison will follow."""
    if history.measured:
        yield from _failures(subject, history.measured[-1])
    findings = [*_unmeasured(subject, history), *_measured(subject, history, compared)]
    findings.sort(key=lambda finding: finding.tone != "bad")
    first, *others = findings
    yield Finding(first.claim, sentences(first.evidence, *_remarks(history)), first.tone)
    yield from others


def _where(score: Score) -> str:
    size = counted(score.posts, "post")
    if score.accuracy is not None and score.unlabelled:
        size = f"{score.n:,} of {size} labelled"
    if score.distinct:
        size += f", {score.distinct:,} distinct"
    return described(score.slice, score.start, score.end, size)


def _remarks(history: History) -> Iterator[str]:
    models = {score.model for score in history.scores}
    if len(models) > 1:
        yield f"The scores are those of {len(models)} successive models."
    if history.small and history.compared:
        small = [f"{score.slice} ({score.posts:,})" for score in history.small]
        yield f"Passed over, for too few posts: {list_some(small, 4)}."


def _failures(subject: str, score: Score) -> Iterator[Finding]:
    baseline = _against_baseline(subject, score)
    if baseline and baseline.tone == "bad":
        yield baseline
    if score.lost_classes:
        lost = [f"{recall:.0%} of “{label}”" for label, recall in score.lost_classes.items()]
        what = f"{len(lost)} classes"
        if len(lost) == 1:
            what = f"the class “{next(iter(score.lost_classes))}”"
        evidence = f"On {_where(score)} it finds only {list_some(lost, 5)}."
        yield Finding(f"{subject} has lost {what}.", evidence, "bad")
    if baseline and baseline.tone != "bad":
        yield baseline


def _against_baseline(subject: str, score: Score) -> Finding | None:
    """Another metric than the task's usual one has other baselines."""
    value, baseline = judged(score), score.majority_accuracy
    gain, answer = score.interval("majority_gain"), score.majority_label
    if score.metric == "micro-f1" and score.majority_classes:
        baseline, gain = score.majority_micro_f1, score.interval("majority_micro_f1_gain")
        answer = list_some(score.majority_classes)
    elif score.metric:
        return None
    if value is None or baseline is None or baseline >= 1:  # with one class, nothing beats it
        return None
    gain = gain or value.minus(Interval(baseline, baseline, baseline))
    result = f"it is {percent(value.value)} accurate"
    if score.metric:
        result = f"its micro-F1 is {percent(value.value)}"
    evidence = (
        f"On {_where(score)} {result}, and always answering “{answer}” would be "
        f"{percent(baseline)}."
    )
    if gain.low <= 0 and gain.high < LEAST_USEFUL_GAIN * (1 - baseline):
        return Finding(f"{subject} is no better than the majority baseline.", evidence, "bad")
    if gain.value <= 0:
        claim = f"{subject} may be no better than the majority baseline."
        return Finding(claim, evidence, "caution")
    return None


def _unmeasured(subject: str, history: History) -> Iterator[Finding]:
    """That the newest period cannot be judged, and what the estimate hints."""
    newest = history.newest
    if history.compared and can_be_judged(newest):
        return
    metric = metric_of(newest)
    where = _where(newest)
    if not history.compared:
        reason = "There are too few posts to tell"
    elif newest.accuracy is None:
        reason = "Without labels, there is no telling"
    else:
        reason = "There are too few labels to tell"
    claim = f"{reason} how well {subject[0].lower()}{subject[1:]} does"
    claim += "." if newest.slice == "all" else f" on {newest.slice}."
    evidence = f"This is about {where}."
    if history.compared:  # otherwise no sheet could be large enough
        evidence += " To measure it, label a sheet from `tadcli suggest`."
    if metric.label is not None and newest.metric_n is not None:
        evidence = f"On {where}, the {metric.title} rests on {counted(newest.metric_n, 'post')}."
    yield Finding(claim, evidence)
    if history.compared and len(history.estimated) > 1 and history.estimated[-1] is newest:
        yield _estimated_change(subject, history.estimated[0], newest)


def _estimated_change(subject: str, first: Score, last: Score) -> Finding:
    drop = (first.estimated_accuracy or 0) - (last.estimated_accuracy or 0)
    error = hypot(first.estimated_accuracy_se or 0, last.estimated_accuracy_se or 0)
    evidence = (
        f"The accuracy that it expects of itself changed by {points(-drop)} points from "
        f"{_where(first)} to {last.slice}. That estimate misses the errors that it is sure of."
    )
    if drop >= max(LEAST_ESTIMATED_DROP, Z * error):
        return Finding(f"{subject} has grown less sure, a warning sign.", evidence, "caution")
    return Finding(f"{subject} has not grown clearly less sure, which proves little.", evidence)


def _measured(subject: str, history: History, compared: bool) -> Iterator[Finding]:
    """What the periods with enough labels show, by the metric of the newest one."""
    scores = [score for score in history.measured if can_be_judged(score)]
    scores = [score for score in scores if score.metric == scores[-1].metric]
    values = [value for value in map(judged, scores) if value is not None]
    if len(scores) == 1:
        yield _standing(subject, scores[0], values[0], compared)
    elif scores:
        is_newest = period_order(scores[-1].slice) >= period_order(history.newest.slice)
        yield _decay(subject, scores, values, "" if is_newest else f" by {scores[-1].slice}")


def _standing(subject: str, score: Score, value: Interval, compared: bool) -> Finding:
    metric = metric_of(score)
    claim = f"{subject} has a {metric.title} of {percent(value.value)}"
    if metric == Metric("accuracy"):
        claim = f"{subject} is {percent(value.value)} accurate"
    claim += "." if score.slice == "all" else f" on {score.slice}."
    interval = f"the 95% interval is {percent(value.low)} to {percent(value.high)}"
    evidence = f"On {_where(score)}, {interval}."
    if not compared:
        evidence += " There is no earlier period to compare with, so this says nothing of decay."
    return Finding(claim, evidence)


def _is_dip(values: list[Interval], number: int, metric: Metric) -> bool:
    """Whether a fall is clear even among all the periods between the first and the newest.

    The first period is often small, so the mean of all the others may show it too.
    """
    tail = OTHER_FALSE_ALARMS / (len(values) - 2)
    others = _mean(values[:number] + values[number + 1 :], metric)
    changes = values[number].minus(values[0]), values[number].minus(others)
    return any(change.with_tail(tail).high < 0 for change in changes)


def _mean(values: list[Interval], metric: Metric) -> Interval:
    return mean_of(values, independent=metric.name != "macro-f1")


def _decay(subject: str, scores: list[Score], values: list[Interval], until: str) -> Finding:
    first, last = scores[0], scores[-1]
    metric = metric_of(last)
    title = metric.title[0].upper() + metric.title[1:]
    changes = [value.minus(values[0]).clipped(-1, 1) for value in values]

    def went(number: int) -> str:
        return (
            f"{title} went from {percent(values[0].value)} on {_where(first)} to "
            f"{percent(values[number].value)} on {_where(scores[number])}: "
            f"{amount(changes[number])}."
        )

    newest = changes[-1]
    if newest.high < 0:
        return Finding(f"{subject} has decayed{until}.", went(-1), "bad")

    falls = [number for number in range(1, len(scores) - 1) if changes[number].high < 0]
    dips = [number for number in falls if _is_dip(values, number, metric)]
    since = f"By {_where(last)} the change is {amount(newest)}."
    if dips:
        deepest = min(dips, key=lambda number: changes[number].value)
        names = list_some([scores[number].slice for number in dips], 3)
        return Finding(f"{subject} dipped on {names}.", sentences(went(deepest), since), "bad")

    mean = _mean(values[1:], metric).minus(values[0])
    if mean.with_tail(OTHER_FALSE_ALARMS).high < 0:
        evidence = f"Over the later periods, mean {metric.title} changed by {amount(mean)}."
        claim = f"{subject} does worse on later posts, on average."
        return Finding(claim, sentences(evidence, went(-1)), "bad")

    before, after = first.interval("macro_f1"), last.interval("macro_f1")
    if before and after and metric.name in ("accuracy", "micro-f1"):
        macro_f1 = after.minus(before)
        if macro_f1.with_tail(OTHER_FALSE_ALARMS).high < 0:
            evidence = sentences(f"Macro-F1 changed by {amount(macro_f1)}.", went(-1))
            return Finding(f"{subject} has slipped on some classes{until}.", evidence, "caution")

    if newest.low > 0:
        return Finding(f"{subject} does better on {last.slice} than at first.", went(-1), "good")
    hidden = f"A drop of up to {-100 * newest.low:.1f} points there could still hide in the noise."
    doubtful = [scores[number].slice for number in falls]
    chance = ""
    if doubtful:
        chance = f"Among so many periods, the fall on {list_some(doubtful, 3)} may be chance."
    return Finding(f"{subject} shows no clear decay{until}.", sentences(went(-1), hidden, chance))
