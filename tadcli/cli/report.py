from pathlib import Path

import click

from tadcli.cli import options


@click.command()
@options.files
@click.option("--title", default="Drift report", show_default=True, help="Title of the page.")
@click.option(
    "--charts",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Also save each chart as a file in this folder.",
)
@click.option(
    "--chart-format",
    type=click.Choice(["svg", "png"], case_sensitive=False),
    help="Form of the saved charts.  [default: svg]",
)
@click.option(
    "--paper",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Save tables (LaTeX, Markdown) and figures (PDF) for a paper in this folder. "
    "The page is then written only with -o.",
)
@options.output
def command(
    files: tuple[str, ...],
    title: str,
    charts: str | None,
    chart_format: str | None,
    paper: str | None,
    output: str | None,
) -> None:
    """Turn result rows into one HTML page, or into tables and figures for a paper.

    It takes the rows of eval, shares, overlap, topics, explain, study and backtest.
    The page starts with the verdict in plain words, holds its own charts, and works offline.
    The rows of many months join into one history. On a terminal and without -o, the page goes
    to a new file, report.html.

    \b
    Examples:
      tadcli eval predicted.jsonl | tadcli report -o report.html
      tadcli report scores.jsonl overlap.jsonl -o report.html --charts figures --chart-format png
      tadcli study posts.jsonl | tadcli report --paper paper
    """
    if chart_format and not charts:
        raise click.UsageError("--chart-format needs --charts DIR, the folder to save them in.")

    from tadcli.cli.output import on_terminal, open_output
    from tadcli.progress import log
    from tadcli.records.jsonl import Source
    from tadcli.study.report.page import Report

    report = Report(Source(*files), title)
    if not output and not paper and on_terminal(output):
        output = _unused_name()
        log.info(f"Writing the page to {output}.")
    if output or not paper:
        with open_output(output, jsonl=False) as write:
            write(report.html().encode(errors="replace"))
    if paper:
        report.save_for_paper(paper)
        log.info(f"Saved in {paper}. all.md and all.tex show every table and figure.")
    if charts:
        saved = report.save_charts(charts, chart_format or "svg")
        log.info(f"Saved in {charts}: {', '.join(path.name for path in saved) or 'no chart'}.")


def _unused_name() -> str:
    name = "report.html"
    number = 1
    while Path(name).exists():
        number += 1
        name = f"report-{number}.html"
    return name
