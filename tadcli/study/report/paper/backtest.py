"""A backtest for a paper: the report's table and charts with full captions, and the gains."""

from collections.abc import Iterator
from dataclasses import replace

from tadcli.analysis.results import Backtest, BacktestSummary
from tadcli.study.report import policies
from tadcli.study.report.blocks import Gains, Lines, Table, counted, dates, described, sentences
from tadcli.study.report.paper.common import explain_scores, gain_series
from tadcli.study.report.rows import Results

_HALVES = "Every policy is scored on the same half of each period, which none of them may label."


def blocks(results: Results) -> Iterator[tuple[str, Table | Lines | Gains]]:
    """Each with the name of its file."""
    summaries = results[BacktestSummary]
    for section in policies.sections(results):
        for block in section.blocks:
            if isinstance(block, Table):
                yield "backtest", _summary(block, summaries)
            elif isinstance(block, Lines):
                yield f"backtest-{block.y}", _by_period(block, results[Backtest])
    named = {policies.title_of(row.policy): row for row in summaries}
    if series := gain_series(named):
        title = f"Each policy's gain over never adapting, on {_where(summaries[0])}"
        bars = "Bars are 95% intervals, paired over posts."
        note = sentences(bars, _HALVES, explain_scores(summaries))
        yield "backtest-gains", Gains("gains", title, series, "gain in points", note)


def _where(row: BacktestSummary) -> str:
    size = f"{counted(row.n, 'scored post')}, {counted(row.seeds, 'seed')}"
    return described(counted(row.slices, "period"), row.start, row.end, size)


def _summary(table: Table, rows: list[BacktestSummary]) -> Table:
    notes = [
        "Each policy starts from the same model of the history, and goes on period by period.",
        _HALVES,
        "Labels are those that a policy needed beyond the history's.",
        "Gains are in points over never adapting, with 95% intervals that are paired over posts.",
        "They are in bold if the interval excludes 0.",
    ]
    if rows[0].seeds > 1:
        notes.append("Scores are means over the seeds, and the intervals allow for their spread.")
    if any(row.budget for row in rows):
        notes.append(
            "A policy with a budget labels that many posts of each period, and adapts to the "
            "period with all labels so far. Unless they are random, posts that the model is "
            "unsure of are likelier to be drawn."
        )
    title = f"Ways to keep a classifier up to date, over {_where(rows[0])}"
    header = [heading.title() for heading in table.header]
    return replace(table, title=title, header=header, note=sentences(*notes))


def _by_period(chart: Lines, rows: list[Backtest]) -> Lines:
    periods = {row.slice: row for row in rows}
    first, last = periods[chart.xs[0]], periods[chart.xs[-1]]
    notes = [_HALVES]
    if first.start:
        notes.append(f"The periods run from {dates(first.start, last.end)}.")
    if first.seeds > 1:
        notes.append(f"Scores are the mean over {first.seeds} seeds.")
    return replace(chart, title=f"{chart.title} by period", note=sentences(*notes))
