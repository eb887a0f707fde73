"""Scores for each model and slice, how far they fell, and how models differ."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tadcli.analysis.metrics import RESAMPLES, Cells, Interval, paired_gain
from tadcli.analysis.periods import UNDATED, is_calendar
from tadcli.analysis.predictions import Period, Predictions
from tadcli.errors import CheckFailed, TadError
from tadcli.records.record import Record, Row

ENOUGH_TO_CHECK = 100


@dataclass(frozen=True)
class _Measure:
    """Accuracy, and macro-F1 if there are labels, with resamples to build other intervals on."""

    slice: str
    values: np.ndarray  # (metrics,)
    resampled: np.ndarray  # (metrics, resamples)

    def fields(self, *names: str) -> dict[str, float]:
        intervals = map(Interval.around, self.values, self.resampled)
        pairs = zip(intervals, names, strict=False)
        return {key: value for found, name in pairs for key, value in found.fields(name).items()}

    def __sub__(self, other: "_Measure") -> "_Measure":
        return _Measure(other.slice, self.values - other.values, self.resampled - other.resampled)


def evaluate(
    records: Iterable[Record],
    *,
    every: str | None = None,
    per_class: bool = False,
    confusion: bool = False,
    seed: int = 0,
    day_first: bool | None = None,
) -> list[Row]:
    """Rows of the kinds score, drop, summary, difference and, on request, class and confusion."""
    found = Predictions(records, every, day_first)
    scores: dict[str, list[Row]] = {model: [] for model in found.models}
    measured: dict[str, list[_Measure]] = {model: [] for model in found.models}
    estimated: dict[str, list[_Measure]] = {model: [] for model in found.models}
    differences: list[Row] = []
    details: list[Row] = []
    for number, period in enumerate(found):
        for model, posts in period.posts.items():
            where = {"model": model, "slice": period.name}
            row: Row = {"kind": "score", **where, "n": len(posts)}
            row |= {"accuracy": None, "macro_f1": None}
            labelled = posts[posts["label"] >= 0]
            if len(labelled):
                cells = Cells.of(labelled["label"], labelled["prediction"])
                names = [found.classes[i] for i in cells.classes]
                measure = _Measure(
                    period.name, cells.scores()[0], cells.resampled([seed, number])[0]
                )
                measured[model].append(measure)
                row |= {"n": len(labelled)} | measure.fields("accuracy", "macro_f1")
                row |= _majority(cells, names)
                details += _class_rows(cells, names, where) if per_class else []
                details += _confusion_rows(cells, names, where) if confusion else []
            if estimate := _estimate(period.name, posts["expected"], [seed, number]):
                estimated[model].append(estimate)
                row |= estimate.fields("estimated_accuracy")
            row |= {"unlabelled": len(posts) - len(labelled)} | _seen(posts["seen"])
            scores[model].append(row)
        differences += _differences(period, seed)
    if not any([*measured.values(), *estimated.values()]):
        raise TadError(
            'The posts have no "label" to score against, and no "confidence" to estimate from.'
        )

    rows = [row for model in found.models for row in scores[model]]
    for model in found.models:
        with_labels = {measure.slice for measure in measured[model]}
        later = [measure for measure in estimated[model][1:] if measure.slice not in with_labels]
        rows += _decay(model, measured[model], estimated=False)
        rows += _decay(model, estimated[model][:1] + later, estimated=True)
    return rows + differences + details


def _estimate(name: str, expected: np.ndarray, seed: Sequence[int]) -> _Measure | None:
    """The interval covers the luck of the sample only, not the estimate's own error."""
    known = np.minimum(expected[~np.isnan(expected)], 1)
    if not len(known):
        return None
    mean = round(float(known.mean(dtype=float)), 6)
    variance = (known.var(dtype=float) * len(known) + 0.25) / len(known) ** 2  # never certain
    drawn = np.random.default_rng(seed).normal(mean, variance**0.5, (1, RESAMPLES))
    return _Measure(name, np.array([mean]), drawn.clip(0, 1))


def _majority(cells: Cells, names: list[str]) -> Row:
    posts = np.bincount(cells.keys[0], cells.counts)
    share = float(posts.max() / posts.sum())
    return {"majority_label": names[posts.argmax()], "majority_accuracy": share}


def _seen(flags: np.ndarray) -> Row:
    if flags.max() < 0:
        return {}
    share = float(np.mean(flags > 0))
    return {"seen": {0.0: "unseen", 1.0: "seen"}.get(share, "partly seen"), "seen_share": share}


def _decay(model: str, measures: list[_Measure], estimated: bool) -> Iterator[Row]:
    """Each later slice against the first. An estimate is set against an estimate."""
    measures = [measure for measure in measures if measure.slice != UNDATED]
    if len(measures) < 2:
        return
    first, *later = measures
    about = {"reference": first.slice, "estimated": estimated}
    for measure in later:
        drop = (first - measure).fields("drop", "macro_f1_drop")
        share = drop["drop"] / float(first.values[0]) if first.values[0] else None
        where = {"model": model, "slice": measure.slice}
        yield {"kind": "drop", **where, **about, **drop, "relative_drop": share}
    values, resampled = [m.values for m in later], [m.resampled for m in later]
    mean = _Measure("", np.mean(values, axis=0), np.mean(resampled, axis=0))
    worst = min(later, key=lambda measure: measure.values[0])
    yield (
        {"kind": "summary", "model": model, **about, "slices": len(later)}
        | mean.fields("mean_accuracy", "mean_macro_f1")
        | (first - mean).fields("mean_drop")
        | {"worst_slice": worst.slice, "worst_accuracy": float(worst.values[0])}
    )


def _differences(period: Period, seed: int) -> Iterator[Row]:
    (baseline, first), *others = period.posts.items()
    labelled = first["label"] >= 0
    if not (period.paired and labelled.any()):
        return
    for model, posts in others:
        columns = first["label"], first["prediction"], posts["prediction"]
        labels, old, new = (column[labelled] for column in columns)
        gain, f1_gain = paired_gain(labels, old, new, seed)
        row = {"kind": "difference", "model": model, "baseline": baseline, "slice": period.name}
        yield row | {"n": len(labels)} | gain.fields("gain") | f1_gain.fields("macro_f1_gain")


def _class_rows(cells: Cells, names: list[str], where: Row) -> Iterator[Row]:
    labels, guesses = cells.keys
    right, posts, guessed = (
        np.bincount(classes, counts, len(names)).astype(int).tolist()
        for classes, counts in [
            (labels, cells.counts * (labels == guesses)),
            (labels, cells.counts),
            (guesses, cells.counts),
        ]
    )
    for i in sorted(range(len(names)), key=names.__getitem__):
        yield {"kind": "class", **where, "label": names[i], "n": posts[i]} | {
            "precision": right[i] / max(guessed[i], 1),
            "recall": right[i] / max(posts[i], 1),
            "f1": 2 * right[i] / (posts[i] + guessed[i]),
        }


def _confusion_rows(cells: Cells, names: list[str], where: Row) -> Iterator[Row]:
    named = (
        (names[a], names[b], int(n)) for a, b, n in zip(*cells.keys, cells.counts, strict=True)
    )
    for label, guess, posts in sorted(named):
        yield {"kind": "confusion", **where, "label": label, "prediction": guess, "n": posts}


def check_floor(rows: Iterable[Row], floor: float) -> None:
    """Raise CheckFailed if a model's accuracy, or else its estimate, ends below `floor`.

    The newest slice decides. A calendar period may just have begun, so one with few posts is
    joined by those before it.
    """
    by_model: dict[str, list[Row]] = {}
    for row in rows:
        if row["kind"] == "score":
            by_model.setdefault(row["model"], []).append(row)
    misses = []
    for model, scores in by_model.items():
        *earlier, newest = [row for row in scores if row["slice"] != UNDATED] or scores
        field = "estimated_accuracy" if newest["accuracy"] is None else "accuracy"
        if newest.get(field) is None:
            raise TadError(
                f"--fail-under cannot check {model}: {newest['slice']} has neither labels "
                "nor confidences."
            )
        pool = [newest]
        while earlier and sum(row["n"] for row in pool) < ENOUGH_TO_CHECK:
            if not is_calendar(newest["slice"]) or earlier[-1].get(field) is None:
                break
            pool.insert(0, earlier.pop())
        value = np.average([row[field] for row in pool], weights=[row["n"] for row in pool])
        if not round(value, 9) >= floor:
            span = " to ".join(dict.fromkeys([pool[0]["slice"], newest["slice"]]))
            misses.append(f"the {field.replace('_', ' ')} of {model} on {span} is {value:.4f}")
    if misses:
        raise CheckFailed(f"Below --fail-under {floor:g}: {'; '.join(misses)}.")
