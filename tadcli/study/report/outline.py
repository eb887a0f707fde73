"""The sections of a report, in reading order."""

from tadcli.study.report import (
    accuracy,
    classes,
    experiment,
    explanations,
    language,
    operating_point,
    policies,
    shares,
    topic_courses,
)
from tadcli.study.report.blocks import Section
from tadcli.study.report.rows import Results

_PARTS = (
    accuracy,
    classes,
    operating_point,
    shares,
    language,
    topic_courses,
    explanations,
    experiment,
    policies,
)


def outline(results: Results) -> list[Section]:
    return [section for part in _PARTS for section in part.sections(results) if section.blocks]
