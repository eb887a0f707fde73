"""How often each class was taken for each other one."""

from collections import Counter
from itertools import product

import numpy as np

from tadcli.analysis.sample import Sample

NONE = "(none)"


def count_confusions(sample: Sample) -> Counter[tuple[str, str]]:
    """The posts for each pair of a labelled and a predicted class, by the first model.

    In a list, a missed class is shared out among the classes that were wrongly added, so that a
    class's counts sum to its posts. NONE stands in where nothing was missed, or nothing added.
    From a sheet, the counts are estimates for the whole period.
    """
    totals = sample.totals
    if sample.populations:
        totals = totals * sample.populations[0].posts / totals.sum()
    labels = _name_sets(sample, sample.labels)
    predictions = _name_sets(sample, sample.predictions[0])
    counts: Counter[tuple[str, str]] = Counter()
    for label, prediction, total in zip(labels, predictions, totals.tolist(), strict=True):
        for name in label & prediction:
            counts[name, name] += total
        if label == prediction:
            continue
        missed = label - prediction
        added = (prediction - label) or {NONE}
        for pair in product(missed or {NONE}, added):
            counts[pair] += total / len(added) if missed else total
    return counts


def _name_sets(sample: Sample, codes: np.ndarray) -> list[set[str]]:
    sets: list[set[str]] = [set() for _ in codes]
    rows, classes = sample.classes.indicators(codes)
    for row, number in zip(rows.tolist(), classes.tolist(), strict=True):
        sets[row].add(sample.classes.names[number])
    return sets
