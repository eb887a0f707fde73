"""The rows of `backtest`, laid out, and the advice that follows from them."""

from collections.abc import Iterator

from tadcli.analysis.results import Backtest, BacktestSummary
from tadcli.study.report.blocks import (
    Block,
    Entry,
    Finding,
    Lines,
    Point,
    Section,
    Series,
    Table,
    amount,
    change,
    counted,
    described,
    in_order,
    percent,
    sentences,
)
from tadcli.study.report.rows import Results, grouped

_TITLES = {
    "never": "never adapt",
    "unlabelled": "adapt without labels",
    "retrain": "retrain on all earlier labels",
}


def title_of(policy: str) -> str:
    return _TITLES.get(policy, f"{policy} a period")


def sections(results: Results) -> Iterator[Section]:
    blocks: list[Block] = [*_charts(results[Backtest]), *_table(results[BacktestSummary])]
    note = "Every policy is scored on the same half of each period, which none of them may label."
    yield Section("Backtest", blocks, note)


def _charts(rows: list[Backtest]) -> Iterator[Lines]:
    periods = in_order(row.slice for row in rows)
    if len(periods) < 2:
        return
    for field, heading in ((rows[0].main_field, rows[0].main_title), ("macro_f1", "macro-F1")):
        series = []
        for policy, own in grouped(rows, lambda row: row.policy).items():
            points = {row.slice: Point(getattr(row, field)) for row in own}
            series.append(Series(title_of(policy), points, reference=policy == "never"))
        yield Lines(f"backtest_{field}", f"Each policy's {heading}", periods, series, heading)


def _table(rows: list[BacktestSummary]) -> Iterator[Table]:
    body: list[list[Entry]] = [
        [
            title_of(row.policy),
            f"{row.labels:,}",
            percent(row.main_score),
            change(row.main_gain()),
            percent(row.macro_f1),
            change(row.interval("macro_f1_gain")),
        ]
        for row in rows
    ]
    if body:
        header = ["policy", ">labels", f">{rows[0].main_title}", ">gain", ">macro-F1", ">gain"]
        note = "Gains are points over never adapting, with 95% intervals."
        yield Table("All periods together", header, body, note)


def _effect(row: BacktestSummary, prefix: str = "") -> tuple[int, str]:
    """1 if it clearly pays, -1 if it clearly costs, else 0, and the figures in words.

    It pays if one score clearly rises and the other does not fall.
    """
    main = row.main_gain(prefix)
    macro_f1 = row.interval(f"{prefix}macro_f1_gain")
    if main is None or macro_f1 is None:
        return 0, ""
    figures = f"{row.main_title} changes by {amount(main)} and macro-F1 by {amount(macro_f1)}"
    if max(main.low, macro_f1.low) > 0 and min(main.value, macro_f1.value) >= 0:
        return 1, figures
    if min(main.high, macro_f1.high) < 0:
        return -1, figures
    return 0, figures


def advise(results: Results) -> Iterator[Finding]:
    rows = {row.policy: row for row in results[BacktestSummary] if row.policy != "never"}
    if not rows:
        return
    yield _best_policy(list(rows.values()))
    if "unlabelled" in rows:
        sign, figures = _effect(rows["unlabelled"])
        verb = {1: "pays", 0: "makes no clear difference", -1: "does harm"}[sign]
        yield Finding(f"Adapting without labels {verb}.", f"Against never adapting, {figures}.")
    for row in rows.values():
        if row.previous in rows:
            yield _more_labels(row, rows[row.previous])


def _best_policy(rows: list[BacktestSummary]) -> Finding:
    paying = [row for row in rows if _effect(row)[0] > 0]
    best = max(paying or rows, key=lambda row: row.main_score + row.macro_f1)
    size = f"{counted(best.n, 'post')}, {counted(best.seeds, 'seed')}"
    where = described(counted(best.slices, "period"), best.start, best.end, size)
    evidence = f"Over {where}, with “{title_of(best.policy)}”, {_effect(best)[1]}."
    if not paying:
        return Finding("No policy clearly beats never adapting on this data.", evidence)
    cost = f"It needed {counted(best.labels, 'label')} in all." if best.labels else ""
    claim = f"Updating the model pays on this data. The best policy is “{title_of(best.policy)}”."
    return Finding(claim, sentences(evidence, cost), "good")


def _more_labels(row: BacktestSummary, previous: BacktestSummary) -> Finding:
    """Small periods cannot use up a budget, so this speaks of the labels that were used."""
    opening = "Another" if previous.budget else "The first"
    asked = row.budget - previous.budget
    used = round((row.labels - previous.labels) / row.slices)
    if not used:
        claim = f"{opening} {asked} labels a period were not tried."
        return Finding(claim, "The periods are too small.")
    sign, figures = _effect(row, "added_")
    verb = {1: "pay", 0: "buy nothing clear", -1: "do harm"}[sign]
    evidence = f"Against “{title_of(previous.policy)}”, {figures}."
    shortfall = f"The periods are too small for {row.budget} each." if used < asked else ""
    return Finding(f"{opening} {used} labels a period {verb}.", sentences(evidence, shortfall))
