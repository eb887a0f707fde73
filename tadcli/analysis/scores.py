"""Scores for each model and period, how far they fell, and how models differ."""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from tadcli.analysis.confusions import count_confusions
from tadcli.analysis.decay import FEWEST_OF_CLASS, History, estimate_range
from tadcli.analysis.intervals import Interval, fields_of
from tadcli.analysis.metrics import Metric, Scores
from tadcli.analysis.posts import SEEN_TEXT, UNKNOWN, Posts
from tadcli.analysis.precision_recall import trace_curve
from tadcli.analysis.predictions import Group, Predictions
from tadcli.analysis.results import (
    ClassScore,
    Confusion,
    Difference,
    PointScore,
    Result,
    Score,
    as_rows,
)
from tadcli.analysis.sample import Sample
from tadcli.errors import TadError
from tadcli.records.record import Record, Row, class_key
from tadcli.text.listing import list_some

# A class is lost if its recall is at most the first, and its interval lies below the second.
LOST_RECALL, LOST_RECALL_HIGH = 0.15, 0.3


def evaluate(
    records: Iterable[Record],
    *,
    labels: Iterable[Record] | None = None,
    new_classes: Collection[str] = (),
    metric: str | None = None,
    every: str | None = None,
    per_class: bool = False,
    confusion: bool = False,
    seed: int = 0,
    day_first: bool | None = None,
) -> list[Row]:
    """Rows of the kinds score, drop, summary, difference and operating_point.

    The kinds class and confusion come on request.

    `labels` are the rows of sheets that `suggest` drew from these posts, as `read_labels` gives
    them. `metric` is what the verdict and the checks will judge: by default accuracy, or
    micro-F1 if posts can have several labels.
    """
    chosen = None if metric is None else Metric.parse(metric)
    predictions = Predictions(records, every, day_first, labels, new_classes)
    usual = Metric("micro-f1" if predictions.multi_label else "accuracy")
    scorer = _Scorer(predictions, chosen or usual)
    scores: dict[str, list[Score]] = {model: [] for model in predictions.models}
    differences: list[Result] = []
    details: list[Result] = []
    for number, group in enumerate(predictions):
        for model in group.posts:
            if not len(group.labelled):
                scores[model].append(scorer.score(group, model, {}))
                details += scorer.point_scores(group, model, None)
                continue
            sample = group.sample(model)
            (drawn,) = sample.scores([seed, number])
            measured = scorer.measure(group, sample, drawn)
            scores[model].append(scorer.score(group, model, measured))
            details += scorer.point_scores(group, model, drawn)
            if per_class:
                details += scorer.class_scores(group, model, drawn)
            if confusion:
                details += scorer.confusions(group, model, sample)
        differences += scorer.differences(group, seed)

    all_scores = [score for own in scores.values() for score in own]
    _check_for_results(all_scores, predictions.labels_refused)
    changes = [row for model, own in scores.items() for row in History(model, own).changes()]
    return as_rows([*all_scores, *changes, *differences, *details])


def _check_for_results(scores: list[Score], labels_refused: bool) -> None:
    if any(score.accuracy is not None for score in scores):
        return
    if labels_refused:
        raise TadError("None of these labels can measure the model.")
    if all(score.estimated_accuracy is None for score in scores):
        raise TadError(
            'The posts have no "label" to score against, and no "confidence" to estimate from.'
        )


class _Scorer:
    def __init__(self, predictions: Predictions, metric: Metric) -> None:
        self._classes = predictions.classes
        self._folders = predictions.folders
        self._targets = predictions.targets
        self._label = -1
        if metric.label is not None:
            self._label = self._find_class(metric.label)
            metric = Metric(metric.name, self._classes[self._label])
        self._metric = metric
        self._metric_name = None if metric == Metric() else str(metric)

    def _find_class(self, label: str) -> int:
        keys = [class_key(name) for name in self._classes]
        if class_key(label) not in keys:
            raise TadError(
                f'`metric=` names the class "{label:.40}", which no post has as its label or '
                f"prediction. The classes are {list_some(sorted(self._classes), 20)}."
            )
        return keys.index(class_key(label))

    def score(self, group: Group, model: str, measured: dict[str, Any]) -> Score:
        posts = group.posts[model]
        return Score(
            model=model,
            model_folder=self._folders.get(model),
            slice=group.period.name,
            start=group.period.start,
            end=group.period.end,
            n=len(group.labelled) or len(posts),
            unlabelled=len(posts) - len(group.labelled),
            metric=self._metric_name,
            **measured,
            **_estimate(posts),
            **_seen(posts),
        )

    def measure(self, group: Group, sample: Sample, scores: Scores) -> dict[str, Any]:
        """The fields of a score that rest on labels."""
        fields = fields_of(
            accuracy=Interval.of_draws(scores.accuracy()),
            macro_f1=Interval.of_draws(scores.macro_f1()),
            micro_f1=Interval.of_draws(scores.micro_f1()) if group.multi_label else None,
        )
        if group.distinct < len(group.labelled):
            fields["distinct"] = group.distinct
        if group.labelled.weights is not None:
            fields["weighted"] = True
        if self._metric.label is not None:
            of_class = sample.labels if self._metric.name == "recall" else sample.predictions[0]
            fields["metric_n"] = math.ceil(
                sample.sizes[group.classes.has(of_class, self._label)].sum()
            )
        elif self._metric_name and not scores.counts.labelled[0].any():
            fields["metric_n"] = 0  # where no post has a class, every F1 is 0
        if self._metric_name and fields.get("metric_n") != 0:
            fields |= fields_of(metric_score=_interval(scores.of(self._metric, self._label)))
        fields["lost_classes"] = self._lost_classes(group, scores) or None
        if group.multi_label:
            return fields | self._constant_list(scores) | self._class_shares(group, scores)
        return fields | self._majority_baseline(scores)

    def _lost_classes(self, group: Group, scores: Scores) -> dict[str, float]:
        """Those with the most posts come first."""
        posts = group.classes.count(group.labelled.labels)
        recalls = scores.recall()
        lost = {}
        for label in np.argsort(-posts, kind="stable").tolist():
            if posts[label] >= FEWEST_OF_CLASS and recalls[0, label] <= LOST_RECALL:
                recall = Interval.of_draws(recalls[:, label])
                if recall.high < LOST_RECALL_HIGH:
                    lost[self._classes[label]] = recall.value
        return lost

    def _majority_baseline(self, scores: Scores) -> dict[str, Any]:
        label = int(scores.shares()[0].argmax())
        baseline = scores.constant_accuracy(label)
        gain = Interval.of_draws(scores.accuracy() - baseline)
        fields = {"majority_label": self._classes[label], "majority_accuracy": float(baseline[0])}
        return fields | gain.fields("majority_gain")

    def _constant_list(self, scores: Scores) -> dict[str, Any]:
        """The majority baseline of a multi-label task: the one list with the best micro-F1."""
        ranked = np.argsort(-scores.counts.labelled[0], kind="stable")
        by_length = scores.constant_micro_f1(ranked)
        if not by_length[0].any():
            return {}
        last = int(by_length[0].argmax())
        gain = Interval.of_draws(scores.micro_f1() - by_length[:, last])
        return {
            "majority_classes": [self._classes[label] for label in ranked[: last + 1]],
            "majority_micro_f1": float(by_length[0, last]),
            **gain.clipped(-1, 1).fields("majority_micro_f1_gain"),
        }

    def _class_shares(self, group: Group, scores: Scores) -> dict[str, Any]:
        shares = scores.shares()
        found = {}
        for label in np.flatnonzero(group.classes.count(group.labelled.labels)).tolist():
            found[self._classes[label]] = [round(x, 4) for x in Interval.of_draws(shares[:, label])]
        return {"class_shares": dict(sorted(found.items()))}

    def differences(self, group: Group, seed: int) -> Iterator[Difference]:
        """Each model against the first, on the same posts."""
        if not len(group.labelled):
            return
        baseline, *others = group.posts
        for model in others:
            old, new = group.sample(baseline, model).scores(seed, paired=True)
            gains = {"gain": Metric("accuracy"), "macro_f1_gain": Metric("macro-f1")}
            if group.multi_label:
                gains["micro_f1_gain"] = Metric("micro-f1")
            if self._metric_name:
                gains["metric_gain"] = self._metric
            intervals = {
                field: _interval(new.of(metric, self._label) - old.of(metric, self._label))
                for field, metric in gains.items()
            }
            yield Difference(
                model=model,
                baseline=baseline,
                slice=group.period.name,
                n=len(group.labelled),
                metric=self._metric_name,
                **fields_of(**intervals),
            )

    def class_scores(self, group: Group, model: str, scores: Scores) -> Iterator[ClassScore]:
        posts = group.classes.count(group.labelled.labels)
        predicted = group.classes.count(group.posts[model].prediction[group.labelled.places])
        precision, recall, f1 = scores.precision(), scores.recall(), scores.f1()
        occurring = np.flatnonzero(~np.isnan(f1[0])).tolist()
        for label in sorted(occurring, key=self._classes.__getitem__):
            intervals: dict[str, Interval | None] = {}
            if predicted[label] or not group.multi_label:
                intervals["precision"] = _interval(precision[:, label])
            if posts[label]:
                intervals["recall"] = _interval(recall[:, label])
                intervals["f1"] = _interval(f1[:, label])
            if group.multi_label and not predicted[label]:
                # A sheet holds none of the class's predictions, and all of them may be wrong.
                intervals = {name: one._replace(low=0.0) for name, one in intervals.items() if one}
            yield ClassScore(
                model=model,
                slice=group.period.name,
                label=self._classes[label],
                n=int(posts[label]),
                **fields_of(**intervals),
            )

    def point_scores(self, group: Group, model: str, scores: Scores | None) -> Iterator[PointScore]:
        """One row if the model has an operating point."""
        target = self._targets.get(model)
        if target is None:
            return
        keys = [class_key(name) for name in self._classes]
        label = keys.index(class_key(target.label)) if class_key(target.label) in keys else None
        posts = group.posts[model]
        measured = {}
        predicted = 0 if label is None else group.classes.count(posts.prediction)[label]
        if scores is not None and label is not None:
            precision, recall = scores.precision()[:, label], scores.recall()[:, label]
            measured = fields_of(precision=_interval(precision), recall=_interval(recall))
            measured["curve"] = _trace_curve(posts, group, label)
        yield PointScore(
            model=model,
            slice=group.period.name,
            start=group.period.start,
            end=group.period.end,
            label=target.label,
            metric=target.metric,  # type: ignore[arg-type]
            target=target.level,
            n=len(group.labelled),
            predicted_share=float(predicted / len(posts)),
            **measured,
        )

    def confusions(self, group: Group, model: str, sample: Sample) -> Iterator[Confusion]:
        for (label, prediction), total in sorted(count_confusions(sample).items()):
            yield Confusion(
                model=model,
                slice=group.period.name,
                label=label,
                prediction=prediction,
                n=round(total),
            )


def _interval(draws: np.ndarray) -> Interval | None:
    """None for a score of a class that has no posts."""
    return None if np.isnan(draws[0]) else Interval.of_draws(draws)


def _trace_curve(posts: Posts, group: Group, label: int) -> list[float]:
    labelled = group.labelled
    probabilities = posts.target_probability[labelled.places]
    known = ~np.isnan(probabilities)
    is_class = group.classes.has(labelled.labels[known], label)
    if not is_class.any():
        return []
    weights = np.ones(len(labelled)) if labelled.weights is None else labelled.weights
    curve = trace_curve(probabilities[known], is_class, weights[known])
    return [round(precision, 4) for precision in curve.best_precisions()]


def _estimate(posts: Posts) -> dict[str, Any]:
    """The accuracy that the model expects of itself. A sheet's posts are chosen for its doubts."""
    expected = posts.expected_accuracy[~posts.suggested]
    expected = np.minimum(expected[~np.isnan(expected)], 1)
    if not len(expected):
        return {}
    mean = round(float(expected.mean(dtype=float)), 6)
    fields = estimate_range(mean).clipped(0, 1).fields("estimated_accuracy")
    standard_error = float(expected.std(dtype=float)) / len(expected) ** 0.5
    return fields | {"estimated_accuracy_se": standard_error}


def _seen(posts: Posts) -> dict[str, Any]:
    if np.all(posts.seen == UNKNOWN):
        return {}
    share = float(np.mean(posts.seen == SEEN_TEXT))
    return {"seen": {0.0: "unseen", 1.0: "seen"}.get(share, "partly seen"), "seen_share": share}
