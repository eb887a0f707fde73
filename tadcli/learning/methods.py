"""Training and adapting, from records. The data is checked before anything heavy is loaded."""

import importlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from tadcli.errors import TadError
from tadcli.learning.checkpoints import Checkpoints
from tadcli.learning.corpus import Corpus, gather, newer_posts, with_trans
from tadcli.learning.handback import Handback
from tadcli.models.model import Model
from tadcli.models.settings import METHODS, Settings
from tadcli.models.topic_model import TopicModel
from tadcli.records.files import replayable
from tadcli.records.record import Record
from tadcli.records.splits import split_of

if TYPE_CHECKING:
    from tadcli.learning.workshop import Workshop


def train(
    records: Iterable[Record],
    settings: Settings = Settings(),
    checkpoints: Checkpoints | None = None,
) -> Model:
    """The supervised classifier: plain fine-tuning on the labelled history."""
    corpus = gather(records, settings.seed)
    from tadcli.learning.workshop import Workshop

    return Workshop(corpus, settings, checkpoints=checkpoints).base


def train_vae(records: Iterable[Record], settings: Settings = Settings()) -> TopicModel:
    texts = [record["text"] for record in records if split_of(record) in ("train", "trans")]
    if not texts:
        raise TadError("There are no train or trans posts to fit topics on. Pipe records in.")
    from tadcli.learning.topics import fit_topics

    return fit_topics(texts, settings)


def adapt(
    records: Iterable[Record],
    method: str = "auto",
    settings: Settings = Settings(),
    *,
    model: Model | None = None,
    vae: TopicModel | None = None,
    labels: Iterable[Record] | None = None,
    trans: Collection[str] = (),
    max_trans: int | None = None,
    checkpoints: Checkpoints | None = None,
) -> Model:
    """A classifier that has also learned from the newer, unlabelled posts.

    `model` and `vae` are made if they are not given. `labels` are newer posts that a person
    labelled, and `trans` names the slices to learn from.
    """
    if method not in METHODS:
        raise TadError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    records = replayable(records)
    corpus = gather(records, settings.seed, None if labels is None else Handback(labels))
    if model and settings.encoder not in (None, model.card.encoder):
        raise TadError(
            f"The model's encoder is {model.card.encoder}, not {settings.encoder}. To teach a new "
            "encoder, run: tadcli pseudolabel --model DIR | tadcli adapt --encoder NAME"
        )
    if model:
        settings = replace(settings, encoder=model.card.encoder)
    limit = max_trans or trans_limit(method, corpus, settings)
    known = (corpus.train + corpus.val + corpus.fresh).texts
    corpus = with_trans(corpus, newer_posts(records, trans, limit, settings.seed, known))
    if not (corpus.trans or corpus.fresh):
        raise TadError(
            "There are no newer posts to adapt to. Add a file of unlabelled posts, or run "
            "`tadcli slice` first. For labelled posts alone, use `tadcli train`."
        )
    from tadcli.learning.workshop import Workshop

    return run_method(method, Workshop(corpus, settings, model, vae, checkpoints))


def trans_limit(method: str, corpus: Corpus, settings: Settings) -> int | None:
    """The paper takes every post. `auto` stays within a few times the cost of `train`."""
    if method != "auto":
        return None
    return 300_000 if settings.encoder == "linear" else max(2000, 3 * len(corpus.train))


def run_method(method: str, shop: "Workshop") -> Model:
    return getattr(importlib.import_module(METHODS[method]), method)(shop)
