"""Training and adapting, from records. The data is checked before torch is loaded."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from tadcli.errors import TadError
from tadcli.learning.checkpoints import Checkpoints
from tadcli.learning.corpus import (
    Corpus,
    add_newer_posts,
    classes_of,
    gather,
    sample_size,
    unlabelled_texts,
)
from tadcli.learning.fresh_labels import describe_sheets, fresh_posts
from tadcli.learning.label_checks import check_sheets, match_labels
from tadcli.learning.method_table import find_method, run_method
from tadcli.learning.notices import announce_result, announce_run, reset_operating_point
from tadcli.learning.run import Run
from tadcli.models.model import Model
from tadcli.models.settings import Settings
from tadcli.models.topic_model import TopicModel
from tadcli.progress import log
from tadcli.records.columns import post_times
from tadcli.records.files import replayable
from tadcli.records.record import Record
from tadcli.records.sheets import restore_texts

MAX_NEWER_POSTS_LINEAR = 300_000
MIN_NEWER_POSTS_UPDATE = 500


def train(
    records: Iterable[Record],
    settings: Settings = Settings(),
    checkpoints: Checkpoints | None = None,
    *,
    day_first: bool | None = None,
) -> Model:
    """The supervised classifier: plain fine-tuning on the labelled history."""
    records = replayable(records)
    corpus = gather(records, settings.seed, times=post_times(records, day_first))
    from tadcli.learning.supervised import supervised_model

    model = supervised_model(Run(corpus, settings, checkpoints=checkpoints))
    log.info(f"Validation: {model.card.validation}.")
    return model


def train_vae(records: Iterable[Record], settings: Settings = Settings()) -> TopicModel:
    texts = unlabelled_texts(records)
    if not texts:
        raise TadError("There are no posts to fit topics on but validation and test posts.")
    from tadcli.learning.vae_training import fit_topics

    return fit_topics(texts, settings)


def adapt(
    records: Iterable[Record],
    method: str = "auto",
    settings: Settings = Settings(),
    *,
    model: Model | None = None,
    vae: TopicModel | None = None,
    labels: Iterable[Record] | None = None,
    new_classes: Collection[str] = (),
    trans: Collection[str] = (),
    max_trans: int | None = None,
    day_first: bool | None = None,
    checkpoints: Checkpoints | None = None,
    teacher_vectors: dict[str, np.ndarray] | None = None,
) -> Model:
    """A classifier that has also learned from the newer posts.

    `model` and `vae` are made if they are not given. `labels` are the rows of sheets, which may
    name the `new_classes`. `trans` names the slices to learn from. Calls that share a dict as
    `teacher_vectors` read each post only once.
    """
    if not find_method(method).uses_vae and vae:
        raise TadError(f"{method} uses no VAE. Drop `vae=`, or choose another `method=`.")
    if model:
        settings = _inherit_settings(settings, model)
    records = replayable(records)
    times = post_times(records, day_first)
    rows = [] if labels is None else restore_texts(list(labels), records)
    fresh = fresh_posts(rows, post_times(rows, day_first))
    seen = model.seen if model else None
    corpus = gather(records, settings.seed, times=times, fresh=fresh, model=model)
    if model:
        model = match_labels(reset_operating_point(model), classes_of(corpus.gold), new_classes)
    if labels is not None:
        classes = [*(model.labels if model else ()), *classes_of(corpus.train)]
        check_sheets(rows, classes, new_classes)
    limit = max_trans or newer_post_limit(method, corpus, settings)
    corpus = add_newer_posts(
        corpus, records, settings.seed, times=times, slices=trans, limit=limit, seen=seen
    )
    if not (corpus.newer or corpus.fresh):
        raise TadError(
            "There are no newer posts to adapt to. Add a file of unlabelled posts, or slice the "
            "posts first. For labelled posts alone, use `train`."
        )
    run = Run(corpus, settings, model, vae, describe_sheets(rows), checkpoints)
    if teacher_vectors is not None:
        run = replace(run, teacher_vectors=teacher_vectors)
    if not (run.gold or run.newer):
        raise TadError("Every pseudo-label was rejected, and no post has a label to learn from.")
    announce_run(run)
    adapted = run_method(method, run)
    announce_result(run, adapted)
    return adapted


def newer_post_limit(method: str, corpus: Corpus, settings: Settings) -> int | None:
    """The paper takes every post, and a linear model can learn many given pseudo-labels."""
    if not find_method(method).samples:
        return None
    if settings.encoder == "linear":
        return MAX_NEWER_POSTS_LINEAR
    if corpus.fresh and corpus.train:  # so that a monthly update takes no longer than `train`
        return max(MIN_NEWER_POSTS_UPDATE, len(corpus.train) // 2)
    return sample_size(corpus)


def _inherit_settings(settings: Settings, model: Model) -> Settings:
    if settings.encoder not in (None, model.encoder):
        raise TadError(
            f"The model's encoder is {model.encoder}, not {settings.encoder}. To teach a new "
            "encoder, `pseudolabel` the posts with the model, and adapt those without it."
        )
    max_tokens = model.card.members[0].tokenizer.max_tokens
    if settings.max_tokens not in (max_tokens, Settings.max_tokens):
        log.info(
            f"The model goes on reading {max_tokens} tokens of a post, not {settings.max_tokens}. "
            "`max_tokens=` applies only to a new model."
        )
    return replace(settings, encoder=model.encoder, max_tokens=max_tokens)
