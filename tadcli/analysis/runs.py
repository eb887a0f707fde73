"""The scores of a study's or a backtest's runs, by the names of their rows' fields.

Predictions that are lists make the task multi-label, which adds micro-F1.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from tadcli.analysis.intervals import TAIL, Interval
from tadcli.analysis.metrics import Scores
from tadcli.analysis.results import gain_field
from tadcli.analysis.sample import MOST_DRAWS, Sample
from tadcli.records.codes import Classes
from tadcli.records.record import label_key, read_label

Labels = Sequence[str | Sequence[str]]  # a class or a list of classes for each post


def score_run(labels: Labels, predictions: Labels) -> dict[str, float]:
    """`accuracy`, `macro_f1` and perhaps `micro_f1`, without intervals."""
    sample = _sample_of_names(labels, [predictions])
    (scores,) = sample.scores(draws=0)
    return {name: float(draws[0]) for name, draws in _by_name(sample, scores).items()}


def compare_runs(
    labels: Labels,
    baseline: Sequence[Labels],
    predictions: Sequence[Labels],
    keys: np.ndarray,
    comparisons: int = 1,
) -> dict[str, Interval]:
    """The mean gain in each score of `score_run`, from each seed's predictions for the same posts.

    An interval allows for the luck of the posts, whose `keys` show the copies, and of the seeds.
    It is widened (Bonferroni) so that those of all the `comparisons` hold together.
    """
    sample = _sample_of_names(labels, [*baseline, *predictions])
    copies = np.unique(keys, return_counts=True)[1]
    sample = sample.with_copies(float(copies @ copies) / len(keys))
    seeds = len(baseline)
    gains: dict[str, list[np.ndarray]] = {}
    for seed in range(seeds):
        # The draws start alike, so every seed's runs are scored on the same resampled posts.
        pair = replace(sample, predictions=sample.predictions[[seed, seeds + seed]])
        old, new = (_by_name(pair, own) for own in pair.scores(draws=MOST_DRAWS // 2, paired=True))
        for name in old:
            gains.setdefault(name, []).append(new[name] - old[name])
    return {name: _allow_for_seeds(np.array(own), comparisons) for name, own in gains.items()}


def gain_fields(gains: dict[str, Interval], prefix: str = "") -> dict[str, float]:
    fields: dict[str, float] = {}
    for name, gain in gains.items():
        fields |= gain.fields(gain_field(name, prefix))
    return fields


def _by_name(sample: Sample, scores: Scores) -> dict[str, np.ndarray]:
    named = {"accuracy": scores.accuracy(), "macro_f1": scores.macro_f1()}
    if sample.multi_label:
        named["micro_f1"] = scores.micro_f1()
    return named


def _sample_of_names(labels: Labels, runs: Sequence[Labels]) -> Sample:
    keys = [[label_key(read_label(label) or ()) for label in own] for own in (labels, *runs)]
    classes = Classes()
    for name in sorted(set(chain.from_iterable(chain.from_iterable(keys)))):
        classes.code(name)  # so that the draws do not depend on the order of the posts
    codes = np.array([classes(own) for own in keys])
    lists = any(isinstance(answer, list | tuple) for answer in chain.from_iterable(runs))
    return Sample.of_posts(classes, codes[0], codes[1:], multi_label=lists or classes.several)


def _allow_for_seeds(gains: np.ndarray, comparisons: int) -> Interval:
    """Student's interval with Satterthwaite's degrees of freedom. `gains` is (seeds, draws)."""
    from scipy.special import stdtrit

    seeds = len(gains)
    value = float(gains[:, 0].mean())
    variance = gains[:, 1:].mean(axis=0).var()
    freedom = np.inf
    if np.ptp(gains[:, 0]) > 0:
        of_seeds = gains[:, 0].var(ddof=1) / seeds
        variance += of_seeds
        freedom = (seeds - 1) * (variance / of_seeds) ** 2
    margin = float(stdtrit(freedom, 1 - TAIL / comparisons) * np.sqrt(variance))
    return Interval(value, value - margin, value + margin).clipped(-1, 1)
