"""The functions that return posts, as lists of dicts."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

from tadcli.api import inputs
from tadcli.api.inputs import PathLike, Posts

if TYPE_CHECKING:
    from tadcli.models.label_map import LabelMap
    from tadcli.models.model import Model
    from tadcli.models.topic_model import TopicModel
    from tadcli.records.record import Record


def collect(*paths: PathLike, **options: Any) -> list[Record]:
    """Turn exports, archives and APIs into clean, anonymised records."""
    from tadcli.sources import collect

    with inputs.file_errors():
        return list(collect.collect(*map(str, paths), **options))


def slice(
    posts: Posts,
    *,
    ratio: float | None = None,
    cut: str | date | None = None,
    slices: int = 4,
    every: str | None = None,
    seed: int = 0,
    day_first: bool | None = None,
) -> list[Record]:
    """Put posts in time order, and cut them into history (t0) and later slices."""
    from tadcli.analysis.slicing import slice_records

    inputs.check_numbers(slices=slices, seed=seed)
    inputs.check_shares(ratio=ratio)
    records = inputs.as_records(posts)
    sliced = slice_records(
        records, ratio=ratio, cut=cut, slices=slices, every=every, seed=seed, day_first=day_first
    )
    return list(sliced)


def predict(
    posts: Posts,
    model: Model | PathLike,
    *,
    label_map: LabelMap | None = None,
    probabilities: bool = False,
    exact: bool = False,
    device: str = "auto",
) -> list[Record]:
    """The posts with a prediction each, ready for `eval`. For bare labels, use `model.predict`."""
    from tadcli.models.predictor import Predictor

    opened = inputs.as_model(model, label_map)
    predictor = Predictor(opened, device, exact=exact, probabilities=probabilities)
    return list(predictor.stream(inputs.as_records(posts)))


def pseudolabel(
    posts: Posts,
    model: Model | PathLike | None = None,
    *,
    label_map: LabelMap | None = None,
    min_confidence: float = 0.0,
    top: float = 1.0,
    device: str = "auto",
) -> list[Record]:
    """The posts, the newer ones with a `pseudo_label` for `adapt` to learn from."""
    from tadcli.learning import pseudolabels
    from tadcli.models.predictor import Predictor

    inputs.check_shares(min_confidence=min_confidence, top=top)
    predictor = None if model is None else Predictor(inputs.as_model(model, label_map), device)
    records = inputs.as_records(posts)
    return list(
        pseudolabels.pseudolabel(records, predictor, min_confidence=min_confidence, top=top)
    )


def suggest(
    posts: Posts,
    model: Model | PathLike | None = None,
    *,
    label_map: LabelMap | None = None,
    n: int = 100,
    every: str | None = None,
    seed: int = 0,
    device: str = "auto",
    day_first: bool | None = None,
) -> list[Record]:
    """A weighted sample of posts to label, as the rows of a sheet."""
    from tadcli.analysis import suggest
    from tadcli.models.predictor import Predictor

    inputs.check_numbers(n=n, seed=seed)
    predictor = None if model is None else Predictor(inputs.as_model(model, label_map), device)
    records = inputs.as_stream(posts)
    with inputs.file_errors():
        return suggest.suggest(records, predictor, n, seed, every=every, day_first=day_first)


def explain(
    posts: Posts,
    model: Model | PathLike | Sequence[Model | PathLike],
    *,
    label_map: LabelMap | None = None,
    vae: TopicModel | PathLike | None = None,
    device: str = "auto",
) -> list[Record]:
    """The posts, each with the words and topics behind each model's prediction."""
    from tadcli.analysis import explain

    models = [inputs.as_model(one, label_map) for one in inputs.as_list(model)]
    return list(explain.explain(inputs.as_records(posts), models, inputs.as_vae(vae), device))
