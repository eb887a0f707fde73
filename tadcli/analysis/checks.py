"""The checks that cron acts on. A miss raises CheckFailed, and too little evidence a TadError."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import msgspec

from tadcli.analysis.decay import FEWEST_OF_CLASS, History, can_be_judged, judged, metric_of
from tadcli.analysis.intervals import Interval
from tadcli.analysis.periods import period_order
from tadcli.analysis.results import Difference, Score
from tadcli.errors import CheckFailed, TadError
from tadcli.progress import log
from tadcli.records.record import Row


def check(
    rows: Sequence[Row], *, fail_under: float | None = None, fail_if_worse: bool = False
) -> None:
    """Check the rows of `evaluate`. A miss is reported even if something else cannot be told."""
    checks: list[Callable[[], None]] = []
    if fail_under is not None:
        checks += [partial(_check_floor, history, fail_under) for history in _histories(rows)]
    if fail_if_worse:
        checks.append(partial(_check_not_worse, rows))
    errors = []
    for run in checks:
        try:
            run()
        except TadError as error:
            errors.append(error)
    misses = [str(error) for error in errors if isinstance(error, CheckFailed)]
    if misses:
        raise CheckFailed(" ".join(misses))
    if errors:
        raise errors[0]


def _check_floor(history: History, floor: float) -> None:
    """The newest period decides, small ones aside. With too few labels, its estimate does."""
    miss = _clear_miss(history, floor) or _miss(history, floor)
    if miss:
        raise CheckFailed(f"Below `fail_under={floor:g}`: {miss}.")


def _clear_miss(history: History, floor: float) -> str | None:
    """Labels that are too few to pass a model can still be enough to fail it."""
    since = period_order(history.newest.slice)
    newer = [score for score in history.small if period_order(score.slice) > since]
    for score in (history.newest, *newer):
        interval = judged(score)
        if interval and score.labels >= FEWEST_OF_CLASS and interval.high < floor:
            return _describe(score, metric_of(score).title, interval.value)
    return None


def _miss(history: History, floor: float) -> str | None:
    score = history.newest
    title = metric_of(score).title
    interval = judged(score)
    if interval and can_be_judged(score):
        return _describe(score, title, interval.value) if _below(interval.value, floor) else None
    estimate = score.estimated_accuracy
    if estimate is not None and score.metric is None and history.compared:
        if _below(estimate, floor):
            return _describe(score, "estimated accuracy", estimate)
        log.warning(
            f"{_name(score)} passes on {score.slice} only by its estimate, which can be far too "
            "high. Measure it with `tadcli suggest` and `labels=`."
        )
        return None
    if interval and _below(interval.value, floor):
        return _describe(score, title, interval.value)
    if interval and interval.low >= floor:
        return None
    raise TadError(
        f"`fail_under=` cannot check {_name(score)}: {score.slice} has too few labelled posts to "
        f"judge its {title} ({score.labels if score.metric_n is None else score.metric_n:,})."
    )


def _check_not_worse(rows: Sequence[Row]) -> None:
    """Check that no model is clearly worse than the first, on the newest period with labels."""
    histories = _histories(rows)
    if len(histories) < 2:
        raise TadError(
            "`fail_if_worse=` needs two models' predictions for the same posts, the older first."
        )
    measured = [score.slice for history in histories for score in history.measured]
    if not measured:
        raise TadError("`fail_if_worse=` cannot compare the models: too few posts have labels.")
    newest = max(measured, key=period_order)
    baseline = histories[0]
    gains: dict[str, Interval | None] = {}
    for row in rows:
        if row.get("baseline") == baseline.model and row["slice"] == newest:
            gains[row["model"]] = msgspec.convert(row, Difference).judged_gain

    title = metric_of(baseline.newest).title
    worse, unknown = [], []
    for history in histories[1:]:
        name, gain = _name(history.newest), gains.get(history.model)
        if gain is None:
            unknown.append(name)
        elif gain.high < 0:
            worse.append(f"the {title} of {name} is {-100 * gain.value:.1f} points lower")
    if worse:
        raise CheckFailed(f"Worse than {_name(baseline.newest)} on {newest}: {'; '.join(worse)}.")
    if unknown:
        raise TadError(
            f"`fail_if_worse=` cannot compare the {title} of {unknown[0]} and "
            f"{_name(baseline.newest)} on {newest}. Both must predict the same labelled posts, "
            "and neither may have learned them."
        )


def _histories(rows: Iterable[Row]) -> list[History]:
    scores: dict[str, list[Score]] = {}
    for row in rows:
        if row["kind"] == "score":
            scores.setdefault(row["model"], []).append(msgspec.convert(row, Score))
    return [History(model, own) for model, own in scores.items()]


def _below(value: float, floor: float) -> bool:
    return round(value, 9) < floor


def _name(score: Score) -> str:
    return score.model_folder or score.model


def _describe(score: Score, title: str, value: float) -> str:
    return f"the {title} of {_name(score)} on {score.slice} is {value:.4f}"
