"""Rows drawn on a terminal."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tadcli.records.record import Row

if TYPE_CHECKING:
    from rich.console import Console


def draw_rows(console: Console, rows: Iterable[Row]) -> None:
    """Any mix of rows as tables and charts, with the verdict last, where the eye rests."""
    from tadcli.cli.draw.screen import draw_results  # a pipe never pays for rich
    from tadcli.study.report.rows import Results

    draw_results(console, Results(rows))
