"""The report as one HTML page that needs no network and runs no script."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import jinja2
from markupsafe import Markup

from tadcli.errors import TadError
from tadcli.records.files import atomic_write
from tadcli.records.record import Row
from tadcli.study.report.blocks import Chart
from tadcli.study.report.charts import draw_chart
from tadcli.study.report.outline import outline
from tadcli.study.report.rows import Results
from tadcli.study.report.verdict import verdict
from tadcli.version import __version__


class Report:
    """Any mix of the rows of eval, overlap, topics, explain and study."""

    def __init__(self, rows: Iterable[Row], title: str = "Drift report") -> None:
        results = Results(rows)
        if not results:
            raise TadError("There are no rows to report. Try: tadcli eval FILE | tadcli report")
        self.title, self.findings, self.sections = title, verdict(results), outline(results)

    def html(self) -> str:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, ""),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters |= {"kind": lambda thing: type(thing).__name__, "svg": _inline_svg}
        return templates.get_template("page.html").render(report=self, version=__version__)

    def save_charts(self, folder: str | Path, format: str = "svg") -> list[Path]:
        """Write each chart to a file of its own, as "svg" or "png"."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths: list[Path] = []
        used: Counter[str] = Counter()
        for chart in (b for part in self.sections for b in part.blocks if isinstance(b, Chart)):
            name = re.sub("[^a-z]+", "_", chart.name.lower())[:40]  # a row may have named it
            used[name] += 1
            paths.append(Path(folder, f"{name}{f'-{used[name]}' * (used[name] > 1)}.{format}"))
            with atomic_write(paths[-1]) as file:
                file.write(draw_chart(chart, format))
        return paths


def _inline_svg(chart: Chart) -> Markup:
    svg = draw_chart(chart).decode()  # matplotlib has escaped the labels
    return Markup(svg[svg.index("<svg") :])
