"""Setting a model's operating point on labels that it has not learned."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tadcli.analysis.fresh_labels import weigh_sheets
from tadcli.analysis.intervals import Interval
from tadcli.analysis.precision_recall import Curve, trace_curve
from tadcli.analysis.sample import Sample
from tadcli.errors import CheckFailed, TadError
from tadcli.models.card import OperatingPoint
from tadcli.models.model import Model
from tadcli.models.seen import Seen
from tadcli.progress import log
from tadcli.records.codes import Classes
from tadcli.records.keys import post_key
from tadcli.records.operating_point import Target
from tadcli.records.record import Label, Record, class_key, class_names, label_key, label_of
from tadcli.records.sheet_classes import check_classes, check_filled
from tadcli.records.sheets import labelled_rows
from tadcli.records.splits import split_of
from tadcli.text.listing import list_some

FEWEST_POSTS = 10  # of the class, and among those that get it as their answer
UNSURE = 0.1  # an interval that reaches this far below the target gets a warning


class _Post(NamedTuple):
    text: str
    label: Label
    weight: float


def make_target(label: str, precision: float | None, recall: float | None) -> Target:
    levels = {"precision": precision, "recall": recall}
    given = {metric: level for metric, level in levels.items() if level is not None}
    if len(given) != 1:
        raise TadError("Give either `precision=` or `recall=`.")
    ((metric, level),) = given.items()
    if not 0.01 <= level <= 1:
        raise TadError(f"`{metric}=` is a share from 0.01 to 1, such as 0.9.")
    return Target(metric, label, float(level))


def set_operating_point(
    model: Model,
    target: Target,
    records: Iterable[Record] | None = None,
    labels: Sequence[Record] | None = None,
    new_classes: Collection[str] = (),
) -> Model:
    """The model with its decision rule moved for one class, just far enough to meet the target.

    It is set on the rows of sheets in `labels`, or else on the labelled `records`.
    """
    target = target._replace(label=_find_class(model, target.label))
    model = model.with_card(operating_point=None)
    if (records is None) == (labels is None):
        raise TadError("Give either sheets as `labels=`, or labelled posts to hold out.")
    if labels is None:
        given = _from_records(records or (), model)
    else:
        check_filled(labels)
        check_classes(labels, model.labels, new_classes)
        given = _from_sheets(labels)
    if not model.card.multi_label:
        given = [post for post in given if post.label]
    posts = _not_learned(given, model)
    texts = [post.text for post in posts]
    is_class = np.array([class_key(target.label) in label_key(post.label) for post in posts], bool)
    if is_class.sum() < FEWEST_POSTS or is_class.all():
        raise TadError(
            f'An operating point needs at least {FEWEST_POSTS} posts of "{target.label}" that the '
            f"model has not learned, and some of other classes. {is_class.sum():,} of the "
            f"{len(posts):,} have that label. Label a new sheet from `tadcli suggest`."
        )

    weights = np.array([post.weight for post in posts])
    leads = _measure_leads(model, texts, model.labels.index(target.label))
    curve = trace_curve(leads, is_class, weights)
    place = _choose_place(curve, target)
    next_lower = curve.scores[place + 1] if place + 1 < len(curve.scores) else curve.scores[-1] - 1
    cut = float(curve.scores[place] + next_lower) / 2
    reached = _score(is_class, leads > cut, weights)
    _announce(target, reached, len(posts))
    point = OperatingPoint(
        label=target.label,
        metric=target.metric,
        target=target.level,
        offset=-cut,
        posts=len(posts),
        precision=round(reached["precision"].value, 4),
        recall=round(reached["recall"].value, 4),
    )
    # These labels chose the point, so they must not measure it.
    return replace(model.with_operating_point(point), seen=model.seen | Seen.of(validated=texts))


def _find_class(model: Model, label: str) -> str:
    names = class_names(model.labels)
    if class_key(label) not in names:
        raise TadError(f'The model has no class "{label}", only {list_some(model.labels, 20)}.')
    return names[class_key(label)]


def _from_sheets(rows: Sequence[Record]) -> list[_Post]:
    """A post that was drawn for two sheets gets both weights."""
    weights: dict[int, float] = defaultdict(float)
    sheets = [sheet for sheet in weigh_sheets(rows) if sheet]
    for sheet in sheets:
        for row in sheet:
            weights[post_key(row["text"])] += row["weight"]
    without_weights = np.isnan(list(weights.values()))
    if without_weights.any() and not without_weights.all():
        raise TadError("Some sheets have weights and some have none. Give sheets of one kind.")
    latest = labelled_rows(rows)
    return [
        _Post(latest[key]["text"], label_of(latest[key]) or (), np.nan_to_num(weight, nan=1))
        for key, weight in weights.items()
    ]


def _from_records(records: Iterable[Record], model: Model) -> list[_Post]:
    """The labels of test posts and of newer posts are for scoring alone."""
    if model.seen.incomplete:
        raise TadError(
            "This model was trained elsewhere, perhaps on these posts. Give `labels=` a sheet, or "
            "a file of labelled posts that you know it has not learned."
        )
    posts = {}
    for record in records:
        label = label_of(record)
        if label is not None and split_of(record) not in ("trans", "test"):
            posts[post_key(record["text"])] = _Post(record["text"], label, 1.0)
    return list(posts.values())


def _not_learned(posts: list[_Post], model: Model) -> list[_Post]:
    _, trained, _ = model.seen.look_up([post.text for post in posts])
    if trained.any():
        log.info(f"Left out {trained.sum():,} posts whose labels the model has learned.")
    return [post for post, learned in zip(posts, trained, strict=True) if not learned]


def _measure_leads(model: Model, texts: list[str], place: int) -> np.ndarray:
    """By how much the class's logit passes its threshold, or leads the best other class's."""
    logits = replace(model, exact=True).logits(texts) + model.offsets
    if model.card.multi_label:
        return logits[:, place]
    return logits[:, place] - np.delete(logits, place, axis=1).max(axis=1)


def _choose_place(curve: Curve, target: Target) -> int:
    """The point of the curve that meets the target at the least cost to the other score."""
    enough = curve.posts >= FEWEST_POSTS
    aimed_at, other = curve.precision, curve.recall
    if target.metric == "recall":
        aimed_at, other = other, aimed_at
    meets = enough & (aimed_at >= target.level - 1e-9)
    if not meets.any():
        best = int(np.where(enough, aimed_at, -1).argmax())
        raise CheckFailed(
            f"The model cannot reach {target.describe()} on these labels. Its best is "
            f"{curve.precision[best]:.1%}, at a recall of {curve.recall[best]:.1%}. Nothing was "
            "saved. Lower the target, or `adapt` the model with more labels."
        )
    return int(np.where(meets, other, -1).argmax())


def _score(is_class: np.ndarray, flagged: np.ndarray, weights: np.ndarray) -> dict[str, Interval]:
    classes = Classes()
    classes(["other", "class"])
    sample = Sample.of_posts(classes, is_class.astype(int), flagged.astype(int)[None], weights)
    (scores,) = sample.scores()
    return {
        "precision": Interval.of_draws(scores.precision()[:, 1]),
        "recall": Interval.of_draws(scores.recall()[:, 1]),
    }


def _announce(target: Target, reached: dict[str, Interval], posts: int) -> None:
    scores = [
        f"{metric} {score.value:.1%} ({score.low:.1%} to {score.high:.1%})"
        for metric, score in reached.items()
    ]
    log.info(f"Set {target.describe()}. On {posts:,} labelled posts: {' and '.join(scores)}.")
    if reached[target.metric].low < target.level - UNSURE:
        log.warning(
            f"With so few labels, the {target.metric} on new posts may be well below the target. "
            "Set it again on more of them."
        )
