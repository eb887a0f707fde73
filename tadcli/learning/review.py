"""An adapted model beside the supervised one that it started from."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from tadcli.learning.corpus import texts_of
from tadcli.learning.finalise import finalise
from tadcli.learning.run import Run
from tadcli.learning.validation import decide_in_task, validate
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
    """Say what has changed since the given model. Returns the supervised and the adapted one."""
    texts = texts_of(run.corpus.newer[:: 1 + len(run.corpus.newer) // SAMPLE])
    before = _summarise(supervised, texts, run)
    after = _summarise(adapted, texts, run)
    if log.isEnabledFor(logging.INFO):  # the parent's predictions serve the log alone
        given = before
        if run.parent and run.parent.card.name != supervised.card.name:
            given = _summarise(replace(run.parent, device=run.settings.device), texts, run)
        _log_changes(given, after)
    return before, after


def _summarise(model: Model, texts: list[str], run: Run) -> Summary:
    """A model of an earlier run was validated on other posts, so it is scored again."""
    earlier = [run.parent.card.name, run.parent.supervised.card.name] if run.parent else []
    validation = validate(model, run) if model.card.name in earlier else model.card.validation
    return Summary(model, validation, _predicted_shares(model, texts, run))


def _log_changes(before: Summary, after: Summary) -> None:
    if before.validation and after.validation:
        log.info(f"Validation before adapting: {before.validation}.")
        log.info(f"Validation after adapting: {after.validation}.")
    if len(after.shares):
        largest = np.argsort(-np.maximum(before.shares, after.shares), kind="stable")
        changes = [
            f"{after.model.labels[i]} {before.shares[i]:.0%} to {after.shares[i]:.0%}"
            for i in largest[:CLASSES_SHOWN]
        ]
        log.info(f"Predicted shares of the newer posts: {', '.join(changes)}.")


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


def _predicted_shares(model: Model, texts: list[str], run: Run) -> np.ndarray:
    return decide_in_task(model, texts, run.task).mean(axis=0) if texts else np.zeros(0)
