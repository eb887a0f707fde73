"""Sections, explained posts and the verdict."""

from collections.abc import Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.rule import Rule
from rich.table import Table as Grid
from rich.text import Text

from tadcli.cli.draw import plots
from tadcli.cli.draw.tables import TONES, cell_text, plain, table
from tadcli.study.report.blocks import Account, Block, Case, Heat, Lines, Shifts, Table
from tadcli.study.report.outline import outline
from tadcli.study.report.rows import Results
from tadcli.study.report.verdict import verdict

_FOR, _AGAINST, _ATTENTION = (70, 160, 240), (250, 140, 40), (175, 130, 240)


def draw_results(console: Console, results: Results) -> None:
    told = {""}  # notes, each of which is printed once
    for section in outline(results):
        _heading(console, section.title)
        if section.note:
            console.print(plain(section.note, "dim"))
        for block in section.blocks:
            console.print()
            console.print(plain(block.title, "bold"))
            console.print(_drawing(block, console))
            if not isinstance(block, Case) and block.note not in told:
                told.add(block.note)
                console.print(plain(block.note, "dim"))
        console.print()
    findings = verdict(results)
    if findings:
        _heading(console, "Verdict")
        for finding in findings:
            claim = plain(finding.claim, f"bold {TONES[finding.tone]}")
            console.print(Text.assemble(claim, " ", plain(finding.evidence)))


def _heading(console: Console, title: str) -> None:
    console.print(Rule(Text(title, "bold not dim"), align="left", style="dim"))


def _drawing(block: Block, console: Console) -> RenderableType:
    match block:
        case Table():
            return table(block, console)
        case Lines():
            return plots.lines(block, console.width)
        case Heat():
            return plots.heat(block, console.width)
        case Shifts():
            return plots.shifts(block, console.width)
        case Case():
            grid = Grid(
                box=box.MINIMAL,
                show_header=False,
                show_edge=False,
                pad_edge=False,
                expand=True,
                border_style="dim",
            )
            for _ in block.accounts:
                grid.add_column(ratio=1, overflow="fold")
            grid.add_row(*map(_account, block.accounts))
            return grid


def _account(account: Account) -> Group:
    facts = Grid.grid(padding=(0, 1))
    facts.add_column(style="dim", no_wrap=True)
    facts.add_column(overflow="fold")
    if account.attention:
        facts.add_row("attention", _shaded(account.attention, _ATTENTION))
    for name, fact in account.facts:
        facts.add_row(plain(name), plain(fact))
    return Group(cell_text(account.heading), _shaded(account.weights, _FOR), facts)


def _shaded(pieces: Sequence[tuple[str, float]], colour: tuple[int, int, int]) -> Text:
    text = Text()
    for piece, strength in pieces:
        shade = plots.tint(colour if strength > 0 else _AGAINST, abs(strength))
        text.append_text(plain(piece, shade if abs(strength) >= 0.1 else ""))
    return text
