"""Logistic regression on TF-IDF of words, word pairs and letter grams."""

import math
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from tadcli.errors import TadError
from tadcli.models.encoders.base import Encoder, Hyperparameters, InitialWeights, adopt, copy_rows
from tadcli.models.member import Member
from tadcli.models.runtime.linear import tf_idf_matrix
from tadcli.models.settings import Settings
from tadcli.models.store import Weights
from tadcli.models.tokenizers import Ngrams, TokenizerConfig, clipped, letter_grams, vocabulary_of
from tadcli.records.keys import distinct_posts
from tadcli.text.tokens import Tokens
from tadcli.text.vocabulary import MIN_POSTS, Vocabulary, bags, commonest

MAX_OF_EACH = 60_000  # words, pairs and letter grams that one training run may add
# With hundreds of classes it adds fewer, since each feature has a weight for every class.
WEIGHTS_PER_POST, LEAST_WEIGHTS = 1250, 10_000_000
SAMPLE = 100_000  # posts that decide the vocabulary


def _choose_features(texts: Sequence[str], classes: int) -> list[str]:
    """The commonest words, letter grams and pairs. If room is short, words go first."""
    room = max(LEAST_WEIGHTS, WEIGHTS_PER_POST * len(texts)) // classes
    words = Vocabulary(grow=True)
    tokens = words.encode(texts)
    counts = bags(tokens, len(words))
    known, known_ids = words.common(counts, MIN_POSTS, min(MAX_OF_EACH, room))
    grams = _common_grams(counts, words.words)
    pairs = _common_pairs(tokens, words.words, known_ids)
    by_rank = chain.from_iterable(zip_longest(grams, pairs))
    return [*known, *filter(None, by_rank)][:room]


def _common_grams(counts: csr_array, words: list[str]) -> list[str]:
    """The letter grams that several posts hold. `counts` is (posts, words)."""
    grams = Vocabulary(split=letter_grams, grow=True)
    by_word = grams.count(words)  # (words, grams)
    return grams.common(counts @ by_word, MIN_POSTS, MAX_OF_EACH)[0]


def _common_pairs(tokens: Tokens, words: list[str], known_ids: np.ndarray) -> list[str]:
    """The pairs of neighbouring known words that several posts hold."""
    is_known = np.isin(tokens.ids, known_ids)
    follows_known = np.roll(is_known, 1) & (tokens.positions > 0)
    ends_pair = is_known & follows_known
    keys = np.roll(tokens.ids, 1).astype(np.int64) * len(words) + tokens.ids
    pairs, pair_ids = np.unique(keys[ends_pair], return_inverse=True)
    by_post = bags(Tokens(pair_ids, tokens.keep(ends_pair).offsets), len(pairs))
    counts = np.bincount(by_post.indices, minlength=len(pairs))
    common = counts >= MIN_POSTS
    firsts, seconds = np.divmod(pairs[common], len(words))
    names = [f"{words[a]} {words[b]}" for a, b in zip(firsts, seconds, strict=True)]
    return [names[place] for place in commonest(names, counts[common], MIN_POSTS, MAX_OF_EACH)]


class _SparseProduct(torch.autograd.Function):
    """`features @ weight` by SciPy. With the gradient, `embedding_bag` is several times slower."""

    @staticmethod
    def forward(context: Any, features: csr_array, weight: Tensor) -> Tensor:
        context.features = features
        return torch.from_numpy(features @ weight.numpy())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(context.features.T @ gradient.numpy())


class Linear(Encoder):
    idf: Tensor

    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        super().__init__(config, weights)
        self.weight = nn.Parameter(torch.empty(weights["weight"].shape))  # (features, classes)
        self.register_buffer("idf", torch.empty(len(self.weight)))
        self._idf = weights["idf"]
        adopt(self, weights)

    @staticmethod
    def start(
        settings: Settings, texts: Sequence[str], classes: int, base: Member | None
    ) -> InitialWeights:
        config = base.card.tokenizer if base else TokenizerConfig("ngrams", settings.max_tokens)
        texts = distinct_posts(clipped(texts[:: math.ceil(len(texts) / SAMPLE)], config))
        old_names = vocabulary_of(base.tokenizer if base else None)
        names = {*old_names, *_choose_features(texts, classes)}
        if not names:
            raise TadError("No word occurs in two posts, so there is no vocabulary. Add posts.")
        tokenizer = Ngrams(config, Ngrams.listing(sorted(names)))
        size = len(tokenizer.names)
        posts = np.bincount(bags(tokenizer(texts), size).indices, minlength=size)
        idf = (1 + np.log((1 + len(texts)) / (1 + posts))).astype(np.float32)
        idf[0] = 0  # unknown words
        weight = np.zeros((size, classes), np.float32)
        if base:
            copy_rows(weight, tokenizer.names, base.weights["encoder.weight"], old_names)
        return InitialWeights("linear", config, tokenizer, {}, {"weight": weight, "idf": idf}, None)

    def prepare(self, layers: int | None) -> Hyperparameters:
        # So large an epsilon keeps Adam from trusting rare words, much as an L2 penalty would.
        return Hyperparameters(
            8, 128, learning_rate=1.0, head_rate=0.02, adam_epsilon=1e-2, weight_decay=0
        )

    def forward(self, tokens: Tokens, states: Tensor | None = None) -> Tensor:
        features = tf_idf_matrix(tokens, self._idf)
        return _SparseProduct.apply(features, self.weight.cpu()).to(self.weight.device)


ENCODER = Linear
