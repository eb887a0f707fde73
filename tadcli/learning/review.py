"""An adapted model beside the supervised one that it started from."""

from dataclasses import dataclass

import numpy as np

from tadcli.learning.corpus import texts_of
from tadcli.learning.finalise import finalise, validate
from tadcli.learning.run import Run
from tadcli.models.card import Validation
from tadcli.models.model import Model
from tadcli.progress import log

SAMPLE = 300  # newer posts
CLASSES_SHOWN = 6
LEAST_FALL = 0.03  # in the main validation score. With n posts it must also pass 1 / sqrt(n)
COMMON, LOST = 0.1, 0.01  # a class's share of the predictions
LEAST_POSTS = 100  # fewer cannot show that a class is lost


@dataclass(frozen=True)
class Summary:
    model: Model
    validation: Validation | None
    shares: np.ndarray  # of the classes among its predictions for newer posts; empty without any


def review(adapted: Model, supervised: Model, run: Run) -> tuple[Summary, Summary]:
    """Say how the validation scores and the predicted class shares have changed."""
    texts = texts_of(run.corpus.newer[:: 1 + len(run.corpus.newer) // SAMPLE])
    before = Summary(supervised, validate(supervised, run), _predicted_shares(supervised, texts))
    after = Summary(adapted, adapted.card.validation, _predicted_shares(adapted, texts))
    if before.validation and after.validation:
        log.info(f"Validation before adapting: {before.validation}.")
        log.info(f"Validation after adapting: {after.validation}.")
    if texts:
        largest = np.argsort(-np.maximum(before.shares, after.shares), kind="stable")
        changes = [
            f"{adapted.labels[i]} {before.shares[i]:.0%} to {after.shares[i]:.0%}"
            for i in largest[:CLASSES_SHOWN]
        ]
        log.info(f"Predicted shares of the newer posts: {', '.join(changes)}.")
    return before, after


def keep_safer(summaries: tuple[Summary, Summary], run: Run) -> Model:
    """The adapted model, unless it looks broken."""
    before, after = summaries
    fault = _find_fault(before, after, run)
    if not fault:
        return after.model
    log.warning(f"The adapted model {fault}, so the supervised model is kept in its place.")
    return finalise(before.model.members, "train", run.without_newer_posts())


def _find_fault(before: Summary, after: Summary, run: Run) -> str | None:
    if before.validation and after.validation:
        fall = before.validation.main_score - after.validation.main_score
        if fall > max(LEAST_FALL, len(run.val) ** -0.5):
            if run.task.multi_label:
                return f"loses {100 * fall:.0f} points of micro-F1 on validation posts"
            return f"is {100 * fall:.0f} points less accurate on validation posts"
    if len(run.corpus.newer) >= LEAST_POSTS:
        for label, old, new in zip(run.task.labels, before.shares, after.shares, strict=True):
            if old >= COMMON and new < LOST:
                return f'hardly ever answers "{label}", which was {old:.0%} of the answers'
    return None


def _predicted_shares(model: Model, texts: list[str]) -> np.ndarray:
    return model.decide(model.logits(texts)).mean(axis=0) if texts else np.zeros(0)
