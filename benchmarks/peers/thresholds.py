"""Thresholds for the peers that give a post several labels."""

import numpy as np
from sklearn.metrics import precision_recall_curve

LEAST_POSTS = 5  # a class with fewer validation posts takes the threshold of all classes together


def best_threshold(scores, targets):
    precision, recall, thresholds = precision_recall_curve(targets, scores)
    f1 = 2 * precision * recall / (precision + recall + 1e-12)
    return thresholds[f1[:-1].argmax()]


def tune_thresholds(scores, targets):
    """For each class, halfway from its own best threshold to that of all classes together.

    On t1 to t3, that gave the best scores overall. Both arrays are (posts, classes).
    """
    shared = best_threshold(scores.ravel(), targets.ravel())
    thresholds = np.full(scores.shape[1], shared)
    for number in np.flatnonzero(targets.sum(axis=0) >= LEAST_POSTS):
        thresholds[number] = best_threshold(scores[:, number], targets[:, number])
    return (thresholds + shared) / 2
