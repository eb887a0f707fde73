"""Class shares for a paper: the report's chart, and tables that leave out no period."""

from collections.abc import Iterator

from tadcli.analysis.results import Share
from tadcli.study.report import shares
from tadcli.study.report.blocks import Chart, Entry, Table, in_order, sentences
from tadcli.study.report.paper.common import explain_bars
from tadcli.study.report.rows import Results, grouped

_CLASSES_IN_A_TABLE = 6


def blocks(results: Results) -> Iterator[tuple[str, Table | Chart]]:
    """Each with the name of its file."""
    histories = results.by_history(results[Share])
    for model, rows in histories.items():
        title = "Each class's share of the posts, by period"
        if len(histories) > 1:
            title += f", from the predictions of {model}"
        classes = list(shares.by_class(rows))
        for first in range(0, len(classes), _CLASSES_IN_A_TABLE):
            yield "shares", _table(title, rows, classes[first : first + _CLASSES_IN_A_TABLE])
    for section in shares.sections(results):
        for block in section.blocks:
            if isinstance(block, Chart):
                yield "shares", explain_bars(block)


def _table(title: str, rows: list[Share], classes: list[str]) -> Table:
    periods = grouped(rows, lambda row: row.slice)
    body: list[list[Entry]] = []
    for name in in_order(periods):
        first = periods[name][0]
        sizes = [f"{first.posts:,}", f"{first.n:,}"] if first.posts else ["", ""]
        by_class = {row.label: row for row in periods[name]}
        body.append([name, *sizes, *(shares.share_cell(by_class.get(label)) for label in classes)])
    notes = ["Ranges are 95% intervals."]
    if any(row.corrected and row.posts and row.n < row.posts for row in rows):
        notes.append("A classifier's predictions are corrected by each period's labelled sample.")
    if not all(row.corrected for row in rows):
        notes.append("Uncorrected shares are counts of predictions, which may be far off.")
    header = ["Period", ">Posts", ">Labelled", *(f">{label}" for label in classes)]
    return Table(title, header, body, sentences(*notes))
