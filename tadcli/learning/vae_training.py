"""Fitting the topic VAE."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_array

from tadcli.errors import TadError
from tadcli.learning.optimiser import AdamW
from tadcli.models.device import choose_device
from tadcli.models.encoders.base import weights_of
from tadcli.models.seen import Seen
from tadcli.models.settings import Settings
from tadcli.models.store import Weights
from tadcli.models.task import softmax
from tadcli.models.topic_model import TopicCard, TopicModel, presence
from tadcli.models.topic_words import coherence, diversity, top_words
from tadcli.models.vae import Vae
from tadcli.progress import log, track
from tadcli.records.keys import distinct_posts
from tadcli.text.vocabulary import MIN_POSTS, Vocabulary
from tadcli.text.words import content_words

MAX_WORDS = 10_000
EPOCHS, RATE = 20, 0.01
MIN_POSTS_TO_HOLD_OUT = 1000  # a tenth of fewer could not show coherence


def fit_topics(texts: Sequence[str], settings: Settings) -> TopicModel:
    """Training stops when the topics' words stop getting more coherent on held-out posts."""
    words, bags = _count_words(texts)
    random = np.random.default_rng(settings.seed)
    order = random.permutation(bags.shape[0])
    if len(order) >= MIN_POSTS_TO_HOLD_OUT:
        held = len(order) // 10
        train, val = bags[order[held:]], bags[order[:held]]
    else:
        train, val = bags[order], bags
    count = min(settings.topics, *train.shape)
    if count < settings.topics:
        log.info(f"These posts can carry only {count} topics.")

    torch.manual_seed(settings.seed)
    vae = Vae(_start_from_nmf(train, count, settings.seed)).to(choose_device(settings.device))
    optimiser = AdamW(vae.parameters(), settings.learning_rate or RATE)
    batch_size = settings.batch_size or int(np.clip(len(order) // 50, 32, 512))
    best: Weights = {}
    best_score = -np.inf
    with track("Fitting topics", settings.epochs or EPOCHS) as advance:
        for _ in range(settings.epochs or EPOCHS):
            _train_epoch(vae, optimiser, train[random.permutation(train.shape[0])], batch_size)
            weights = {name: w.copy() for name, w in weights_of(vae).items()}
            top = top_words(softmax(weights["topic_words"].T), train)
            score = (1 + coherence(val, top)) * diversity(top)
            if score <= best_score:
                break
            best, best_score = weights, score
            advance(1)
    return name_topics(TopicModel(TopicCard([], settings.seed), words, best, Seen.of(texts)), bags)


def _count_words(texts: Sequence[str]) -> tuple[list[str], csr_array]:
    """The common words, and the bag of each distinct post that holds any."""
    posts = distinct_posts(texts)
    least = int(np.clip(len(posts) // 2000, MIN_POSTS, 10))
    everything = Vocabulary(split=content_words, grow=True)
    bags = presence(everything, posts)
    words, chosen = everything.common(bags, least, MAX_WORDS)
    if len(words) < 2:
        raise TadError(
            "The posts share too few words to form topics, once stop words, links and mentions "
            "are left out. Give more posts."
        )
    bags = bags[:, chosen].sorted_indices()
    return words, bags[np.flatnonzero(np.diff(bags.indptr))]


def _train_epoch(vae: Vae, optimiser: AdamW, bags: csr_array, batch_size: int) -> None:
    for start in range(0, bags.shape[0], batch_size):
        _, loss = vae(bags[start : start + batch_size])
        if not loss.isfinite():
            raise TadError("The VAE's loss turned to NaN. Lower `learning_rate=`.")
        loss.backward()
        optimiser.step()


def name_topics(topics: TopicModel, bags: csr_array) -> TopicModel:
    """The model with its top words chosen afresh."""
    top = top_words(topics.word_distributions(), bags)
    words = [[topics.words[word] for word in row] for row in top]
    return replace(topics, card=TopicCard(words, topics.card.seed))


def _start_from_nmf(bags: csr_array, count: int, seed: int) -> Weights:
    """From random weights, short posts give a VAE too little to tell topics apart."""
    from sklearn.decomposition import NMF
    from sklearn.feature_extraction.text import TfidfTransformer

    weighting = TfidfTransformer().fit(bags)
    with warnings.catch_warnings(action="ignore"):  # it is a start, and need not converge
        nmf = NMF(count, init="nndsvd", max_iter=15, random_state=seed)
        usage = nmf.fit_transform(weighting.transform(bags[:20_000]))
    mass = nmf.components_.T * usage.sum(axis=0)  # (words, topics)
    belongs = mass / (mass.sum(axis=1, keepdims=True) + 1e-9)
    counts = (belongs + 0.01 / count) * (bags.sum(axis=0)[:, None] + 0.01)
    weights = {
        "topic_words": np.log(counts / counts.sum(axis=0)),
        "embedding": 2 * belongs,
        "bias": np.zeros(count),
        "mean.weight": 2 * np.eye(count) - 2 / count,
        "mean.bias": np.zeros(count),
        "log_deviation.weight": np.zeros((count, count)),
        "log_deviation.bias": np.full(count, -0.5),
    }
    return {name: np.ascontiguousarray(w, np.float32) for name, w in weights.items()}
