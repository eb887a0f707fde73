"""The folder of tables and figures."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tadcli.errors import TadError
from tadcli.records.files import atomic_write
from tadcli.study.report import accuracy, language, operating_point, topic_courses
from tadcli.study.report.blocks import Chart, Gains, Section, Table, sentences
from tadcli.study.report.charts import draw_chart
from tadcli.study.report.paper import backtest, markup, shares, study
from tadcli.study.report.paper.common import explain_bars
from tadcli.study.report.rows import Results

_AS_ON_THE_PAGE = (accuracy, operating_point, language, topic_courses)


def save_for_paper(results: Results, folder: Path) -> list[Path]:
    files = _make_files(results)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        with atomic_write(folder / name) as file:
            file.write(content.encode() if isinstance(content, str) else content)
    return [folder / name for name in files]


def _make_files(results: Results) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {}
    markdown: dict[str, str] = {}
    used: Counter[str] = Counter()
    for subject, block in _blocks(results):
        kind = "table" if isinstance(block, Table) else "figure"
        name = re.sub("[^a-z0-9]+", "-", f"{kind}-{subject}".lower())[:48].strip("-")
        used[name] += 1
        if used[name] > 1:
            name += f"-{used[name]}"
        if isinstance(block, Table):
            markdown[name] = files[f"{name}.md"] = markup.markdown_table(block)
            files[f"{name}.tex"] = markup.latex_table(block, name)
        else:
            markdown[name] = markup.markdown_figure(block, name)
            files[f"{name}.pdf"] = draw_chart(block, "pdf")
            files[f"{name}.tex"] = markup.latex_figure(block, name)
    if not files:
        raise TadError("These rows make no table or figure for a paper. Only the page shows them.")
    files["all.md"] = "\n".join(markdown.values())
    files["all.tex"] = markup.latex_document(list(markdown))
    return files


def _blocks(results: Results) -> Iterator[tuple[str, Table | Chart | Gains]]:
    """Each with its subject, which names its file."""
    yield from study.blocks(results)
    yield from backtest.blocks(results)
    yield from shares.blocks(results)
    for part in _AS_ON_THE_PAGE:
        for section in part.sections(results):
            for block in section.blocks:
                if isinstance(block, Table):
                    yield section.title, _table_of(section, block)
                elif isinstance(block, Chart):
                    yield block.name, explain_bars(block)


def _table_of(section: Section, table: Table) -> Table:
    """Its caption takes over the section's words, less what only the page draws."""
    note = sentences(table.note, section.note).replace("coloured", "in bold")
    note = re.sub(r"The bar [^.]*\. ?", "", note).strip()
    return replace(table, title=f"{section.title}: {table.title}", note=note)
