"""What the rows say, in plain words. It claims a change only where an interval supports one."""

from collections.abc import Iterator
from dataclasses import dataclass

from tadcli.analysis.periods import UNDATED, period_order
from tadcli.study.report.blocks import Span, Tone, percent, points, tone_of
from tadcli.study.report.language import drift_strength
from tadcli.study.report.rows import (
    Difference,
    Drift,
    Drop,
    Results,
    Score,
    Study,
    Summary,
    Topic,
    Word,
    grouped,
)

# The estimate has an error of its own, which its interval does not cover.
LEAST_ESTIMATED_DROP = 0.03


@dataclass(frozen=True)
class Finding:
    claim: str
    evidence: str
    tone: Tone = ""


def verdict(results: Results) -> list[Finding]:
    """The most important finding comes first."""
    models = grouped(results[Score], lambda score: score.model)
    return [
        *(found for scores in models.values() for found in _model(scores, results, len(models))),
        *_comparisons(results[Difference]),
        *_study([row for row in results[Study] if row.setup == "dynamic"]),
        *_drift(results[Drift], results[Word]),
        *_topics(results[Topic]),
    ]


def _when(row: Score | Drop | Difference | Drift | Study) -> tuple:
    return row.slice != UNDATED, period_order(row.slice)


def _amount(value: float, span: Span) -> str:
    return f"{points(value)} points (95% interval {points(span[0])} to {points(span[1])})"


def _model(scores: list[Score], results: Results, models: int) -> Iterator[Finding]:
    """What labels show of the newest slice that has them, and what is estimated after it."""
    model, newest = scores[0].model, max(scores, key=_when)
    measured = max((s for s in scores if s.accuracy is not None), key=_when, default=newest)
    subject = f"Model “{model}”" if models > 1 else "The model"
    by_slice = {score.slice: score for score in scores}
    drops = {d.slice: d for d in results[Drop] if d.model == model and d.reference in by_slice}
    mean = next((s for s in results[Summary] if s.model == model and not s.estimated), None)
    found = []
    if (drop := drops.get(newest.slice)) and drop.estimated:
        found.append(_estimated_decay(subject, by_slice[drop.reference], newest, drop))
    if (drop := drops.get(measured.slice)) and not drop.estimated:
        found.append(_decay(subject, by_slice[drop.reference], measured, drop, mean))
    yield from sorted(found, key=lambda f: f.tone != "bad") or _standing(subject, newest)
    guess = measured.majority_accuracy
    if guess and measured.accuracy_high is not None and measured.accuracy_high < guess:
        yield Finding(
            f"{subject} does worse than a constant guess on {measured.slice}.",
            f"Always answering “{measured.majority_label}” would score {percent(guess)}.",
            "caution",
        )


def _standing(subject: str, score: Score) -> Iterator[Finding]:
    alone = "There is no comparison with an earlier slice, so this says nothing of decay."
    where = "" if score.slice == "all" else f" on {score.slice}"
    if score.accuracy is not None:
        span = score.span("accuracy")
        interval = f"The 95% interval is {percent(span[0])} to {percent(span[1])}. " if span else ""
        yield Finding(f"{subject} is {percent(score.accuracy)} accurate{where}.", interval + alone)
    elif score.estimated_accuracy is not None:
        claim = f"{subject} is an estimated {score.estimated_accuracy:.0%} accurate{where}."
        yield Finding(claim, f"The posts have no labels. {alone}")


def _decay(subject: str, first: Score, last: Score, drop: Drop, mean: Summary | None) -> Finding:
    evidence = (
        f"Accuracy went from {percent(first.accuracy)} on {first.slice} to "
        f"{percent(last.accuracy)} on {last.slice}: "
        f"{_amount(-drop.drop, (-drop.drop_high, -drop.drop_low))}."
    )
    if drop.drop_low > 0:
        return Finding(f"{subject} has decayed.", evidence, "bad")
    if mean and mean.mean_drop_low > 0:
        moved = _amount(-mean.mean_drop, (-mean.mean_drop_high, -mean.mean_drop_low))
        evidence = f"Over the later slices, mean accuracy changed by {moved}. {evidence}"
        return Finding(f"{subject} does worse on later posts, on average.", evidence, "bad")
    if drop.macro_f1_drop_low > 0:
        moved = _amount(-drop.macro_f1_drop, (-drop.macro_f1_drop_high, -drop.macro_f1_drop_low))
        evidence = f"Macro-F1 changed by {moved}. {evidence}"
        return Finding(f"{subject} has slipped on some classes.", evidence, "caution")
    if drop.drop_high < 0:
        return Finding(f"{subject} is more accurate on the newest posts.", evidence, "good")
    evidence += f" A drop of up to {100 * drop.drop_high:.1f} points could still hide in the noise."
    return Finding(f"{subject} shows no clear decay.", evidence)


def _estimated_decay(subject: str, first: Score, last: Score, drop: Drop) -> Finding:
    evidence = (
        f"Estimated accuracy went from {percent(first.estimated_accuracy)} on {first.slice} to "
        f"{percent(last.estimated_accuracy)} on {last.slice}, which has no labels. An estimate "
        "cannot see words that now mean another label, so label a hundred new posts to be sure."
    )
    if drop.drop_low > 0 and drop.drop >= LEAST_ESTIMATED_DROP:
        return Finding(f"{subject} has probably decayed.", evidence, "caution")
    return Finding(f"{subject} shows no clear sign of decay.", evidence)


def _comparisons(differences: list[Difference]) -> Iterator[Finding]:
    for (model, baseline), rows in grouped(differences, lambda d: (d.model, d.baseline)).items():
        last = max(rows, key=_when)
        span = last.gain_low, last.gain_high
        verb = {"good": "beats", "bad": "is worse than", "": "does not clearly differ from"}
        yield Finding(
            f"Model “{model}” {verb[tone_of(span)]} “{baseline}” on {last.slice}.",
            f"On the same {last.n:,} posts its accuracy differs by {_amount(last.gain, span)}.",
            tone_of(span),
        )


def _study(rows: list[Study]) -> Iterator[Finding]:
    newest = max(rows, key=_when).slice if rows else None
    rivals = [r for r in rows if r.slice == newest and not r.ceiling and r.method != "lstm"]
    gains = [
        (row.gain, span, row)
        for row in rivals
        if row.gain is not None and (span := row.span("gain"))
    ]
    if not gains:
        return
    gain, span, best = max(gains, key=lambda found: found[0])
    evidence = (
        f"The method that gains most, {best.method}, reaches {percent(best.accuracy)}. "
        f"Against training on history alone that is {_amount(gain, span)}."
    )
    if winners := [row.method for _, span, row in gains if span[0] > 0]:
        yield Finding(f"Adapting helps on {newest}: {', '.join(winners)}.", evidence, "good")
    else:
        yield Finding(f"No method clearly beats plain training on {newest}.", evidence)


def _drift(drifts: list[Drift], words: list[Word]) -> Iterator[Finding]:
    if not drifts:
        return
    found, reference = [row for row in drifts if row.found], drifts[0].reference
    if not found:
        evidence = f"A classifier tells no later slice from {reference} better than chance."
        yield Finding("No drift was found in the language.", evidence, "good")
        return
    last = max(found, key=_when)
    evidence = (
        f"A classifier tells {len(found)} of {len(drifts)} later slices from {reference}; on "
        f"{last.slice} its AUC is {last.auc:.2f}, where chance reaches {last.chance_high:.2f}."
    )
    for direction in ("rising", "falling"):
        if moved := [w.word for w in words if (w.slice, w.direction) == (last.slice, direction)]:
            evidence += f" {direction.title()}: {', '.join(moved[:4])}."
    degree = {"slight": " slightly", "clear": "", "strong": " strongly"}[drift_strength(last)]
    yield Finding(f"The language has drifted{degree}.", evidence, "caution")


def _topics(topics: list[Topic]) -> Iterator[Finding]:
    trends = grouped(sorted(topics, key=lambda t: -(t.share or 0)), lambda topic: topic.trend)
    moving = {trend: trends[trend] for trend in ("emerging", "fading") if trend in trends}
    if moving:
        counts = " and ".join(f"{len(own)} {trend}" for trend, own in moving.items())
        evidence = " ".join(
            f"{trend.title()}: {'; '.join(' '.join(topic.words[:3]) for topic in own[:3])}."
            for trend, own in moving.items()
        )
        yield Finding(f"The topics are shifting: {counts}.", evidence, "caution")
