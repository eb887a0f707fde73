"""The functions that return result rows, as lists of dicts, and the report that shows them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tadcli.api import inputs
from tadcli.api.inputs import PathLike, Posts

if TYPE_CHECKING:
    from tadcli.models.topic_model import TopicModel
    from tadcli.records.record import Row
    from tadcli.study.report.page import Report


def eval(
    predictions: Posts,
    *,
    labels: Posts = None,
    new_class: str | Sequence[str] = (),
    metric: str | None = None,
    per_class: bool = False,
    confusion: bool = False,
    every: str | None = None,
    seed: int = 0,
    day_first: bool | None = None,
) -> list[Row]:
    """Score predictions for each model and slice, with 95% intervals."""
    from tadcli.analysis.scores import evaluate

    inputs.check_numbers(seed=seed)
    with inputs.file_errors():
        return evaluate(
            inputs.as_stream(predictions, require=()),
            labels=None if labels is None else inputs.as_sheet_rows(labels),
            new_classes=inputs.as_list(new_class),
            metric=metric,
            per_class=per_class,
            confusion=confusion,
            every=every,
            seed=seed,
            day_first=day_first,
        )


def shares(
    predictions: Posts,
    *,
    labels: Posts = None,
    new_class: str | Sequence[str] = (),
    every: str | None = None,
    seed: int = 0,
    day_first: bool | None = None,
) -> list[Row]:
    """Estimate each class's share of the posts in each period, corrected by labels."""
    from tadcli.analysis.shares import estimate_shares

    inputs.check_numbers(seed=seed)
    with inputs.file_errors():
        return estimate_shares(
            inputs.as_stream(predictions, require=()),
            labels=None if labels is None else inputs.as_sheet_rows(labels),
            new_classes=inputs.as_list(new_class),
            every=every,
            seed=seed,
            day_first=day_first,
        )


def overlap(
    posts: Posts,
    *,
    top: int = 10_000,
    words: int = 10,
    sample: int = 20_000,
    every: str | None = None,
    seed: int = 0,
    day_first: bool | None = None,
) -> list[Row]:
    """Show how far the language moved between slices, and which words rose and fell."""
    from tadcli.analysis.overlap import measure_overlap

    inputs.check_numbers(top=top, words=words, sample=sample, seed=seed)
    return measure_overlap(
        inputs.as_records(posts),
        top=top,
        words=words,
        sample=sample,
        every=every,
        seed=seed,
        day_first=day_first,
    )


def topics(
    posts: Posts,
    *,
    vae: TopicModel | PathLike | None = None,
    topics: int | None = None,
    every: str | None = None,
    seed: int = 0,
    device: str = "auto",
    day_first: bool | None = None,
) -> list[Row]:
    """Show each topic's words, its share of each slice, and which topics emerge or fade."""
    from tadcli.analysis.topic_trends import track_topics

    settings = inputs.as_settings({"topics": topics, "seed": seed, "device": device})
    records = inputs.as_records(posts)
    return track_topics(records, inputs.as_vae(vae), settings, every=every, day_first=day_first)


def report(rows: Posts, *, title: str = "Drift report") -> Report:
    """A page of these rows. A notebook shows it, and its `html()` is the text of a file."""
    from tadcli.study.report.page import Report

    return Report(inputs.as_records(rows, require=()), title)
