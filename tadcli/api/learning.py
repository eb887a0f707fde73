"""The functions that train models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tadcli.api import inputs
from tadcli.api.inputs import PathLike, Posts

if TYPE_CHECKING:
    from tadcli.export.folder import Export
    from tadcli.models.label_map import LabelMap
    from tadcli.models.model import Model
    from tadcli.models.topic_model import TopicModel
    from tadcli.records.record import Row


def train(posts: Posts, *, day_first: bool | None = None, **settings: Any) -> Model:
    """Train a classifier on the labelled history.

    The settings are `encoder`, `preset`, `epochs`, `batch_size`, `learning_rate`, `layers`,
    `max_tokens`, `vectors`, `seed` and `device`.
    """
    from tadcli.learning import methods

    chosen = inputs.as_settings(settings)
    return methods.train(inputs.as_records(posts), chosen, day_first=day_first)


def adapt(
    posts: Posts,
    *,
    model: Model | PathLike | None = None,
    label_map: LabelMap | None = None,
    labels: Posts | None = None,
    method: str | None = None,
    vae: TopicModel | PathLike | None = None,
    new_class: str | Sequence[str] = (),
    trans: str | Sequence[str] = (),
    max_trans: int | None = None,
    day_first: bool | None = None,
    **settings: Any,
) -> Model:
    """Adapt a classifier to the newer posts among these. The settings are those of `train`."""
    from tadcli.learning import methods
    from tadcli.learning.method_table import default_method

    inputs.check_numbers(max_trans=max_trans)
    chosen = inputs.as_settings(settings)
    if model is not None:  # a preset's encoder gives way to the model's
        chosen = replace(chosen, encoder=settings.get("encoder"))
    return methods.adapt(
        inputs.as_records(posts),
        method or default_method(has_vae=vae is not None, preset=settings.get("preset")),
        chosen,
        model=None if model is None else inputs.as_model(model, label_map),
        vae=inputs.as_vae(vae),
        labels=None if labels is None else inputs.as_sheet_rows(labels),
        new_classes=inputs.as_list(new_class),
        trans=inputs.as_list(trans),
        max_trans=max_trans,
        day_first=day_first,
    )


def vae_train(posts: Posts, **settings: Any) -> TopicModel:
    """Fit the topic VAE. The settings are `topics`, `epochs`, `learning_rate`, `seed` and so on."""
    from tadcli.learning import methods

    chosen = inputs.as_settings(settings)
    return methods.train_vae(inputs.as_records(posts), chosen)


def load(
    folder: PathLike,
    *,
    label_map: LabelMap | None = None,
    device: str = "auto",
    exact: bool = False,
) -> Model:
    """Open a saved model, or a Hugging Face classifier by its folder or name.

    `label_map` renames its classes. With `exact`, it takes no shortcuts.
    """
    return replace(inputs.as_model(folder, label_map), device=device, exact=exact)


def threshold(
    model: Model | PathLike,
    posts: Posts | None = None,
    *,
    label: str,
    precision: float | None = None,
    recall: float | None = None,
    labels: Posts | None = None,
    new_class: str | Sequence[str] = (),
    label_map: LabelMap | None = None,
    device: str = "auto",
) -> Model:
    """The model with an operating point, set on the sheets in `labels` or on held-out posts."""
    from tadcli.analysis.threshold import make_target, set_operating_point

    inputs.check_shares(precision=precision, recall=recall)
    return set_operating_point(
        replace(inputs.as_model(model, label_map), device=device),
        make_target(str(label), precision, recall),
        None if posts is None else inputs.as_records(posts),
        None if labels is None else inputs.as_sheet_rows(labels),
        inputs.as_list(new_class),
    )


def export(
    model: Model | PathLike,
    posts: Posts = (),
    *,
    to: str,
    output: PathLike,
    label_map: LabelMap | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Export:
    """Write a folder for "transformers" or "onnx". Recent posts serve to distil and check it."""
    from tadcli.export.folder import export

    settings = inputs.as_settings({"seed": seed, "device": device})
    source, records = inputs.as_model(model, label_map), inputs.as_records(posts)
    with inputs.file_errors():
        return export(source, to, str(output), records, settings)


def study(
    posts: Posts,
    *,
    ratio: float | None = None,
    cut: str | None = None,
    seeds: int = 3,
    method: str | Sequence[str] = (),
    analysis: str | Sequence[str] = (),
    search: bool = False,
    static: bool = False,
    state: PathLike | None = None,
    day_first: bool | None = None,
    **settings: Any,
) -> list[Row]:
    """Run the paper's experiment: every method on every slice, for several seeds."""
    from tadcli.analysis.slicing import slice_if_needed
    from tadcli.study.experiment import study

    inputs.check_numbers(seeds=seeds)
    inputs.check_shares(ratio=ratio)
    chosen = inputs.as_settings(settings)
    sliced = slice_if_needed(inputs.as_records(posts), ratio, cut, None, chosen.seed, day_first)
    return study(
        sliced,
        chosen,
        state=None if state is None else str(state),
        seeds=seeds,
        methods=inputs.as_list(method),
        analyses=inputs.as_list(analysis),
        search=search,
        static=static,
    )


def backtest(
    posts: Posts,
    *,
    ratio: float | None = None,
    cut: str | None = None,
    every: str | None = None,
    budget: int | Sequence[int] = (),
    random: bool = False,
    seeds: int = 1,
    state: PathLike | None = None,
    day_first: bool | None = None,
    **settings: Any,
) -> list[Row]:
    """Replay a labelled history, to see whether adapting pays and how many labels it needs."""
    from tadcli.analysis.slicing import slice_if_needed
    from tadcli.study.backtest import backtest

    for one in inputs.as_list(budget):
        inputs.check_numbers(budget=one)
    inputs.check_numbers(seeds=seeds)
    inputs.check_shares(ratio=ratio)
    chosen = inputs.as_settings(settings)
    return backtest(
        slice_if_needed(inputs.as_records(posts), ratio, cut, every, chosen.seed, day_first),
        chosen,
        budgets=inputs.as_list(budget),
        random=random,
        seeds=seeds,
        every=every,
        state=None if state is None else str(state),
        day_first=day_first,
    )
