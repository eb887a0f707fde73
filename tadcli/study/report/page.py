"""The report as one HTML page that needs no network and runs no script."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from tadcli.errors import TadError
from tadcli.records.files import atomic_write
from tadcli.records.record import Row
from tadcli.study.report.blocks import Chart
from tadcli.study.report.charts import draw_chart
from tadcli.study.report.outline import outline
from tadcli.study.report.paper.files import save_for_paper
from tadcli.study.report.rows import Results
from tadcli.study.report.verdict import verdict
from tadcli.version import __version__


class Report:
    """Any mix of the rows of eval, shares, overlap, topics, explain, study and backtest."""

    def __init__(self, rows: Iterable[Row], title: str = "Drift report") -> None:
        results = Results(rows)
        if not results:
            raise TadError("There are no rows to report. Try: tadcli eval FILE | tadcli report")
        self._results = results
        self.title = title
        self.findings = verdict(results)
        self.sections = outline(results)

    def html(self) -> str:
        return self._render(navigation=True)

    def _repr_html_(self) -> str:
        """For a notebook. A frame keeps the page's style and the notebook's apart."""
        page = escape(self._render(navigation=False))  # a link would load the notebook in the frame
        style = "width:100%;height:760px;border:0;resize:vertical"
        title = escape(self.title)
        return f'<iframe sandbox title="{title}" style="{style}" srcdoc="{page}"></iframe>'

    def _render(self, *, navigation: bool) -> str:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, ""),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters |= {"kind": lambda thing: type(thing).__name__, "svg": _inline_svg}
        template = templates.get_template("page.html")
        return template.render(report=self, navigation=navigation, version=__version__)

    def save_charts(self, folder: str | Path, format: str = "svg") -> list[Path]:
        """Write each chart to a file of its own, as "svg" or "png"."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths: list[Path] = []
        used: Counter[str] = Counter()
        blocks = [block for section in self.sections for block in section.blocks]
        for chart in blocks:
            if not isinstance(chart, Chart):
                continue
            name = re.sub("[^a-z]+", "_", chart.name.lower())[:40]  # a row may have named it
            used[name] += 1
            if used[name] > 1:
                name += f"-{used[name]}"
            paths.append(Path(folder, f"{name}.{format}"))
            with atomic_write(paths[-1]) as file:
                file.write(draw_chart(chart, format))
        return paths

    def save_for_paper(self, folder: str | Path) -> list[Path]:
        """Write the tables as LaTeX and Markdown and the charts as PDF, with their captions."""
        return save_for_paper(self._results, Path(folder))


def _inline_svg(chart: Chart) -> Markup:
    svg = draw_chart(chart).decode()  # matplotlib has escaped the labels
    return Markup(svg[svg.index("<svg") :])
