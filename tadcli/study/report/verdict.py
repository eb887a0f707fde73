"""What the rows say, in plain words. It claims a change only where an interval supports one."""

from collections.abc import Iterator

from tadcli.analysis.intervals import Interval
from tadcli.analysis.metrics import Metric
from tadcli.analysis.periods import FEWEST_POSTS, UNDATED, period_order
from tadcli.analysis.results import (
    NOT_CANDIDATES,
    Difference,
    Drift,
    Score,
    Study,
    Topic,
    TopicSlice,
    Word,
)
from tadcli.study.report.blocks import (
    Finding,
    amount,
    counted,
    described,
    percent,
    points,
    sentences,
    tone_of,
)
from tadcli.study.report.class_changes import judge_class_changes
from tadcli.study.report.decay_verdict import judge_model
from tadcli.study.report.language import SLIGHT_DRIFT, drift_strength
from tadcli.study.report.operating_point import judge_operating_points
from tadcli.study.report.policies import advise
from tadcli.study.report.rows import Results, grouped
from tadcli.study.report.shares import judge_shares
from tadcli.text.listing import list_some

MOST_MODELS = 4


def verdict(results: Results) -> list[Finding]:
    """The most important finding comes first."""
    targets = list(judge_operating_points(results))
    return [
        *(finding for finding in targets if finding.tone == "bad"),
        *_models(results),
        *judge_class_changes(results.histories),
        *(finding for finding in targets if finding.tone != "bad"),
        *_comparisons(results),
        *judge_shares(results),
        *advise(results),
        *_study([row for row in results[Study] if row.setup == "dynamic"]),
        *_drift(results[Drift], results[Word]),
        *_topics(results[Topic], results[TopicSlice]),
    ]


def _when(row: Score | Difference | Drift | Study | Word | TopicSlice) -> tuple:
    return row.slice != UNDATED, period_order(row.slice)


def _models(results: Results) -> Iterator[Finding]:
    """In a long history of comparisons, only the models of the latest periods matter."""
    histories = results.histories
    latest = sorted(histories, key=lambda history: _when(history.newest))[-MOST_MODELS:]
    compared = bool(results[Difference])
    by_model = []
    for history in histories:
        if history in latest or _when(history.newest) == _when(latest[-1].newest):
            subject = f"Model “{history.model}”" if len(histories) > 1 else "The model"
            by_model.append(list(judge_model(subject, history, compared=compared)))
    by_model.sort(key=lambda findings: findings[0].tone != "bad")
    for findings in by_model:
        yield from findings


def _comparisons(results: Results) -> Iterator[Finding]:
    small = {score.slice for history in results.histories for score in history.small}
    pairs = grouped(results[Difference], lambda row: (row.model, row.baseline))
    last_rows = []
    for rows in pairs.values():
        large = [row for row in rows if row.n >= FEWEST_POSTS and row.slice not in small]
        last_rows.append(max(large or rows, key=_when))
    scores = {(score.model, score.slice): score for score in results[Score]}
    latest = sorted(map(_when, last_rows))[-MOST_MODELS:]
    for row in last_rows:
        if _when(row) in latest:
            yield _comparison(row, scores.get((row.model, row.slice)), results)


def _comparison(row: Difference, score: Score | None, results: Results) -> Finding:
    model, baseline = f"“{results.name(row.model)}”", f"“{results.name(row.baseline)}”"
    on = "" if row.slice == "all" else f" on {row.slice}"
    size = f"the same {counted(row.n, 'post')}"
    start, end = (score.start, score.end) if score else (None, None)
    where = described(row.slice, start, end, size)
    gain = row.judged_gain
    if gain is None or (score.labels if score else row.n) < FEWEST_POSTS:
        claim = f"There are too few labels to compare {model} with {baseline}{on}."
        return Finding(claim, f"They meet only on {where}.")
    title = Metric.parse(row.metric or "accuracy").title
    evidence = f"On {where}, its {title} differs by {amount(gain)}."
    tone = tone_of(gain)
    macro_f1 = row.interval("macro_f1_gain")
    if macro_f1 and row.metric in (None, "micro-f1"):
        evidence += f" Its macro-F1 differs by {amount(macro_f1)}."
    if row.costs_macro_f1:
        return Finding(
            f"Model {model} has a lower macro-F1 than {baseline}{on}.", evidence, "caution"
        )
    verb = {"good": "beats", "bad": "is worse than", "": "does not clearly differ from"}[tone]
    return Finding(f"Model {model} {verb} {baseline}{on}.", evidence, tone)


def _study(rows: list[Study]) -> Iterator[Finding]:
    large = [row for row in rows if row.n is None or row.n >= FEWEST_POSTS]
    newest = max(large or rows, key=_when, default=None)
    runs = {row.method: row for row in rows if newest and row.slice == newest.slice}
    gains = {
        name: gain
        for name, row in runs.items()
        if name not in NOT_CANDIDATES and not row.ceiling and (gain := row.main_gain())
    }
    if newest is None or not gains:
        return
    sizes = [counted(newest.n, "post")] if newest.n else []
    sizes += [counted(newest.seeds, "seed")] if newest.seeds else []
    where = described(newest.slice, newest.start, newest.end, ", ".join(sizes))
    if not large:
        yield Finding("There are too few posts to compare the methods.", f"The newest are {where}.")
        return

    macro_f1_gains = {name: _macro_f1_gain(runs[name], runs.get("train")) for name in gains}
    more_accurate = [name for name, gain in gains.items() if gain.low > 0]
    winners = [name for name in more_accurate if (macro_f1_gains[name] or 0) > 0]
    best = max(winners or gains, key=lambda name: gains[name].value)
    evidence = (
        f"On {where}, {best} reaches {percent(runs[best].main_score)} {newest.main_title}. "
        f"Against training on history alone that is {amount(gains[best])}."
    )
    if (macro_f1 := macro_f1_gains[best]) is not None:
        evidence += f" Its macro-F1 changes by {points(macro_f1)}."
    if at_a_cost := [name for name in more_accurate if name not in winners]:
        evidence += f" The gain of {', '.join(at_a_cost)} does not count: macro-F1 does not rise."
    if newest.seeds == 1:
        evidence += " One seed cannot show how much is the luck of training."
    if winners:
        yield Finding(f"Adapting helps on {newest.slice}: {', '.join(winners)}.", evidence, "good")
    else:
        yield Finding(f"No method clearly beats plain training on {newest.slice}.", evidence)
    if "auto" in runs and "control" in runs:
        yield from _split_gain(runs["auto"], runs["control"])


def _macro_f1_gain(row: Study, baseline: Study | None) -> float | None:
    if row.macro_f1_gain is not None:
        return row.macro_f1_gain
    if baseline is None or baseline.macro_f1 is None or row.macro_f1 is None:
        return None
    return row.macro_f1 - baseline.macro_f1


def _split_gain(auto: Study, control: Study) -> Iterator[Finding]:
    """The control follows auto's recipe without newer posts."""
    recipe, newer = control.main_gain(), auto.main_gain("newer_posts_")
    if recipe is None or newer is None:
        return

    def brings(gain: Interval, macro_f1: float | None) -> str:
        return f"{amount(gain)} of {auto.main_title} and {points(macro_f1 or 0)} of macro-F1"

    evidence = (
        f"Its recipe alone brings {brings(recipe, control.macro_f1_gain)}. "
        f"The newer unlabelled posts bring {brings(newer, auto.newer_posts_macro_f1_gain)}."
    )
    if newer.low > 0 and (auto.newer_posts_macro_f1_gain or 0) > 0:
        yield Finding("The newer posts add to what auto's recipe brings.", evidence, "good")
    elif newer.high < 0:
        yield Finding("The newer posts take away from what auto's recipe brings.", evidence, "bad")
    else:
        yield Finding("The newer posts add nothing clear to auto's recipe.", evidence)


def _drift(drifts: list[Drift], words: list[Word]) -> Iterator[Finding]:
    if not drifts:
        return
    found = [row for row in drifts if row.found]
    last = max(found or drifts, key=_when)
    size = f"a sample of {counted(last.n, 'post')}" if last.n else ""
    measure = (
        f"On {described(last.slice, last.start, last.end, size)} its AUC is {last.auc:.2f}, "
        f"where chance reaches {last.chance_high:.2f}."
    )
    if found:
        told = f"A classifier tells {len(found)} of {len(drifts)} periods from {last.reference}."
        degree = {"slight": " slightly", "clear": "", "strong": " strongly"}[drift_strength(last)]
        evidence = sentences(told, measure, *_moved_words(words, last.slice))
        yield Finding(f"The language has drifted{degree}.", evidence, "caution")
        return
    untold = f"A classifier tells no later period from {last.reference} better than chance."
    if words:
        name = max(words, key=_when).slice
        evidence = sentences(*_moved_words(words, name), untold, measure)
        claim = f"Some words have risen or fallen on {name}, but not the language as a whole."
        yield Finding(claim, evidence, "caution")
    elif last.chance_high > SLIGHT_DRIFT:
        claim = "No drift was found in the language, but the posts are too few to rule it out."
        yield Finding(claim, sentences(untold, measure))
    else:
        yield Finding("No drift was found in the language.", sentences(untold, measure), "good")


def _moved_words(words: list[Word], period: str) -> Iterator[str]:
    own = [word for word in words if word.slice == period]
    for direction, moved in grouped(own, lambda word: word.direction).items():
        yield f"{direction.title()}: {', '.join(word.word for word in moved[:4])}."


def _topics(topics: list[Topic], courses: list[TopicSlice]) -> Iterator[Finding]:
    largest_first = sorted(topics, key=lambda topic: -(topic.share or 0))
    counts, evidence = [], []
    for trend in ("emerging", "fading"):
        names = [" ".join(topic.words[:3]) for topic in largest_first if topic.trend == trend]
        if names:
            counts.append(f"{len(names)} {trend}")
            evidence.append(f"{trend.title()}: {list_some(names, 3)}.")
    if not counts:
        return
    if courses:
        first, last = (
            described(row.slice, row.start, row.end, counted(row.n, "post") if row.n else "")
            for row in (min(courses, key=_when), max(courses, key=_when))
        )
        evidence.append(f"That is from {first} to {last}.")
    claim = f"The topics are shifting: {' and '.join(counts)}."
    yield Finding(claim, sentences(*evidence), "caution")
