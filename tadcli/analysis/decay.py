"""How a model's scores changed from its first period to the later ones.

It reads nothing but score rows, so `report` can join the rows of many runs into one history.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from tadcli.analysis.intervals import Interval, fields_of, mean_of
from tadcli.analysis.metrics import Metric
from tadcli.analysis.periods import FEWEST_POSTS, UNDATED, is_small, period_order
from tadcli.analysis.results import Drop, Score, Summary

FEWEST_OF_CLASS = 10  # posts that a recall or a precision must rest on
# How far the true accuracy may lie from the estimate without labels. It is set on real tasks
# (benchmarks/estimate.py), since the estimate's own error dwarfs that of sampling.
ESTIMATE_ERROR = 0.2


def estimate_range(estimate: float) -> Interval:
    return Interval(estimate, estimate - ESTIMATE_ERROR, estimate + ESTIMATE_ERROR)


def metric_of(score: Score) -> Metric:
    return Metric.parse(score.metric) if score.metric else Metric()


def interval_of(score: Score, field: str) -> Interval | None:
    """A row that was written by hand may lack the bounds."""
    value = getattr(score, field)
    if value is None:
        return None
    return score.interval(field) or Interval.of_share(value, score.n)


def judged(score: Score) -> Interval | None:
    """The score by the metric that the row was made for."""
    return interval_of(score, "metric_score" if score.metric else "accuracy")


def has_enough_labels(score: Score) -> bool:
    return score.labels >= FEWEST_POSTS


def can_be_judged(score: Score) -> bool:
    if not has_enough_labels(score) or judged(score) is None:
        return False
    return score.metric_n is None or score.metric_n >= FEWEST_OF_CLASS


class History:
    """The scores of one model, or of models that followed each other, in the order of time."""

    def __init__(self, model: str, scores: Iterable[Score]) -> None:
        self.model = model
        self.scores = sorted(scores, key=lambda score: period_order(score.slice))
        dated = [score for score in self.scores if score.slice != UNDATED] or self.scores
        flags = is_small([score.slice for score in dated], [score.posts for score in dated])
        self.small: list[Score] = []
        self.compared: list[Score] = []
        for score, small in zip(dated, flags, strict=True):
            # A sheet that came without its period's posts stands for more than it holds.
            if small and not (score.weighted and has_enough_labels(score)):
                self.small.append(score)
            else:
                self.compared.append(score)
        self.newest = (self.compared or self.small)[-1]
        self.measured = [score for score in self.compared if has_enough_labels(score)]

    @property
    def estimated(self) -> list[Score]:
        """The first period that has an estimate, and the later ones that have nothing better."""
        scores = [score for score in self.compared if score.estimated_accuracy is not None]
        return scores[:1] + [score for score in scores[1:] if not has_enough_labels(score)]

    def changes(self) -> Iterator[Drop | Summary]:
        if len(self.measured) > 1:
            first, *later = self.measured
            for score in later:
                yield self._measured_drop(first, score)
            yield self._measured_summary(first, later)
        if len(self.estimated) > 1:
            yield from self._estimated_changes(*self.estimated)

    def _measured_drop(self, first: Score, score: Score) -> Drop:
        drop = _drop(first, score, "accuracy")
        same_metric = score.metric == first.metric
        return Drop(
            model=self.model,
            slice=score.slice,
            reference=first.slice,
            metric=score.metric if same_metric else None,
            relative_drop=drop.value / first.accuracy if drop and first.accuracy else None,
            **fields_of(
                drop=drop,
                macro_f1_drop=_drop(first, score, "macro_f1"),
                micro_f1_drop=_drop(first, score, "micro_f1"),
                metric_drop=_drop(first, score, "metric_score") if same_metric else None,
            ),
        )

    def _measured_summary(self, first: Score, later: list[Score]) -> Summary:
        reference, *accuracies = _intervals([first, *later], "accuracy")
        mean = mean_of(accuracies)
        macro_f1s = _intervals(later, "macro_f1")
        worst = min(later, key=lambda score: score.accuracy or 0)
        of_lists: dict[str, Any] = {}
        micro_f1s = _intervals([first, *later], "micro_f1")
        if len(micro_f1s) > len(later):
            worst = min(later, key=lambda score: score.micro_f1 or 0)
            mean_micro_f1 = mean_of(micro_f1s[1:])
            drop = micro_f1s[0].minus(mean_micro_f1).clipped(-1, 1)
            of_lists = fields_of(mean_micro_f1=mean_micro_f1, mean_micro_f1_drop=drop)
            of_lists["worst_micro_f1"] = worst.micro_f1
        return Summary(
            model=self.model,
            reference=first.slice,
            slices=len(later),
            worst_slice=worst.slice,
            worst_accuracy=worst.accuracy or 0.0,
            **of_lists,
            **fields_of(
                mean_accuracy=mean,
                # Where classes are rare, every period's macro-F1 is biased the same way.
                mean_macro_f1=mean_of(macro_f1s, independent=False) if macro_f1s else None,
                mean_drop=reference.minus(mean).clipped(-1, 1),
            ),
        )

    def _estimated_changes(self, first: Score, *later: Score) -> Iterator[Drop | Summary]:
        """An estimate is set against an estimate, so that a constant error cancels out."""
        reference = first.estimated_accuracy or 0.0
        estimates = {score.slice: score.estimated_accuracy or 0.0 for score in later}
        for name, estimate in estimates.items():
            drop = estimate_range(estimate - reference).negated().clipped(-1, 1)
            yield Drop(
                model=self.model,
                slice=name,
                reference=first.slice,
                estimated=True,
                relative_drop=drop.value / reference if reference else None,
                **drop.fields("drop"),
            )
        mean = sum(estimates.values()) / len(estimates)
        worst = min(estimates, key=estimates.__getitem__)
        yield Summary(
            model=self.model,
            reference=first.slice,
            estimated=True,
            slices=len(later),
            worst_slice=worst,
            worst_accuracy=estimates[worst],
            **fields_of(
                mean_accuracy=estimate_range(mean).clipped(0, 1),
                mean_drop=estimate_range(mean - reference).negated().clipped(-1, 1),
            ),
        )


def _intervals(scores: list[Score], field: str) -> list[Interval]:
    found = [interval_of(score, field) for score in scores]
    return [interval for interval in found if interval is not None]


def _drop(first: Score, later: Score, field: str) -> Interval | None:
    before, after = interval_of(first, field), interval_of(later, field)
    if before is None or after is None:
        return None
    return before.minus(after).clipped(-1, 1)
