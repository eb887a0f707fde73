"""The sections of a report, in reading order."""

from tadcli.study.report import accuracy, experiment, language
from tadcli.study.report.blocks import Section
from tadcli.study.report.rows import Results


def outline(results: Results) -> list[Section]:
    parts = accuracy, language, experiment
    return [section for part in parts for section in part.sections(results) if section.blocks]
