"""Each class's share of the posts in each period, corrected by labels where there are any."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from tadcli.analysis.intervals import Interval
from tadcli.analysis.periods import FEWEST_POSTS
from tadcli.analysis.predictions import Group, Predictions
from tadcli.analysis.results import Share, as_rows
from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.record import Record, Row
from tadcli.text.listing import list_some


def estimate_shares(
    records: Iterable[Record],
    *,
    labels: Iterable[Record] | None = None,
    new_classes: Collection[str] = (),
    every: str | None = None,
    seed: int = 0,
    day_first: bool | None = None,
) -> list[Row]:
    """A row of the kind share for each model, period and class.

    `labels` are the rows of sheets that `suggest` drew from these posts. A period with too few
    labels only has its predictions counted, and its rows say `"corrected": false`. If posts
    can have several labels, the shares need not sum to one.
    """
    predictions = Predictions(records, every, day_first, labels, new_classes)
    shares: list[Share] = []
    for number, group in enumerate(predictions):
        for model in group.posts:
            shares += _shares(predictions, group, model, [seed, number])
    if not shares:
        raise TadError("These posts are those of a sheet, and its labels cannot be used.")
    if uncorrected := list(dict.fromkeys(row.slice for row in shares if not row.corrected)):
        log.warning(
            f"The shares of {list_some(uncorrected)} only count predictions, and can be far off. "
            "To correct them, label a sheet from `tadcli suggest` and give it to `labels=`."
        )
    return as_rows(shares)


def _shares(predictions: Predictions, group: Group, model: str, seed: list[int]) -> Iterator[Share]:
    posts = group.posts[model]
    classes = predictions.classes
    answers = posts.prediction[~posts.suggested]
    counts = group.classes.count(answers)
    fully_labelled = len(group.labelled) == len(posts) and group.labelled.weights is None
    corrected = group.distinct >= FEWEST_POSTS or fully_labelled
    if corrected:
        sample = group.sample(model).allowing(predictions.occurs)  # no sample rules a class out
        (scores,) = sample.scores(seed)
        draws = scores.shares()
    elif not len(answers):
        return
    listed = (
        np.flatnonzero(predictions.occurs).tolist() if group.multi_label else range(len(classes))
    )
    for label in sorted(listed, key=classes.__getitem__):
        predicted = float(counts[label] / len(answers)) if len(answers) else None
        fields: dict[str, Any] = {"share": predicted}
        if corrected:
            fields = Interval.of_draws(draws[:, label]).fields("share")
        yield Share(
            model=model,
            model_folder=predictions.folders.get(model),
            slice=group.period.name,
            start=group.period.start,
            end=group.period.end,
            label=classes[label],
            corrected=corrected,
            predicted_share=predicted,
            n=len(group.labelled),
            posts=len(posts),
            **fields,
        )
