"""Rows drawn on a terminal."""

from tadcli.cli.output import _table as draw_rows

__all__ = ["draw_rows"]
