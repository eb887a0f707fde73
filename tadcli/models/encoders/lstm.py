"""The paper's LSTM baseline, over word vectors from gensim."""

from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from sys import stderr
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tadcli.errors import NO_GENSIM, TadError, has_gensim
from tadcli.models.encoders.base import (
    Encoder,
    Hyperparameters,
    InitialWeights,
    adopt,
    copy_rows,
    padded,
    weights_of,
)
from tadcli.models.member import Member
from tadcli.models.settings import Settings
from tadcli.models.store import Weights, nested, within
from tadcli.models.tokenizers import TokenizerConfig, Words, clipped, vocabulary_of
from tadcli.records.keys import distinct_posts
from tadcli.text.tokens import Tokens
from tadcli.text.vocabulary import common_words
from tadcli.text.words import words

HIDDEN = 100  # in each direction
MAX_WORDS = 50_000


def _read_vectors(source: str) -> Any:
    """GloVe or word2vec vectors, from a file or by a name such as glove-twitter-100."""
    from gensim import downloader, utils
    from gensim.models import KeyedVectors

    try:
        if not Path(source).is_file():
            with redirect_stdout(stderr):  # gensim draws its progress on standard output
                path = downloader.load(source, return_path=True)
            return KeyedVectors.load_word2vec_format(path, binary="word2vec-" in path)
        with utils.open(source, "rb") as stream:
            header = stream.readline().split()
        return KeyedVectors.load_word2vec_format(
            source, binary=".bin" in Path(source).suffixes, no_header=len(header) != 2
        )
    except (OSError, ValueError, EOFError) as error:
        raise TadError(
            f"Cannot read the vectors {source} ({error}). Give `vectors=` a GloVe or word2vec "
            "file, or leave it out to fit vectors on the training text."
        ) from None


def _fit_vectors(texts: Sequence[str], seed: int) -> Any:
    from gensim.models import Word2Vec

    sentences = [words(text) for text in texts]  # one worker, because more would not repeat
    return Word2Vec(
        sentences, vector_size=100, min_count=1, sg=1, epochs=10, workers=1, seed=seed
    ).wv


def _recurrent(width: int) -> nn.LSTM:
    return nn.LSTM(width, HIDDEN, batch_first=True)


def _initial_weights(names: list[str], texts: Sequence[str], settings: Settings) -> Weights:
    if not has_gensim():
        raise TadError(NO_GENSIM)
    source = settings.vectors
    vectors = _read_vectors(source) if source else _fit_vectors(texts, settings.seed)
    found = [place for place, word in enumerate(names) if word in vectors]
    if not found:
        raise TadError(f"The vectors {source} hold none of the posts' words.")
    rows = vectors[[names[place] for place in found]]
    rows = rows - rows.mean(axis=0)
    table = np.zeros((len(names), vectors.vector_size), np.float32)
    table[found] = 0.5 * rows / (rows.std() + 1e-9)
    weights = {"words": table}
    for direction in ("ahead", "behind"):
        weights |= nested(direction, weights_of(_recurrent(vectors.vector_size)))
    return weights


class Lstm(Encoder):
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        super().__init__(config, weights)
        self.words = nn.Parameter(torch.empty(weights["words"].shape))
        self.ahead, self.behind = (_recurrent(self.words.shape[1]) for _ in range(2))
        adopt(self, weights)

    @staticmethod
    def start(
        settings: Settings, texts: Sequence[str], classes: int, base: Member | None
    ) -> InitialWeights:
        config = base.card.tokenizer if base else TokenizerConfig("words", settings.max_tokens)
        texts = distinct_posts(clipped(texts, config))
        old_names = vocabulary_of(base.tokenizer if base else None)
        names = {*old_names, *common_words(texts, MAX_WORDS)}
        if not names:
            raise TadError("No word occurs in two posts, so the LSTM has no vocabulary.")
        tokenizer = Words(config, Words.listing(sorted(names)))
        if base:
            weights = within("encoder", base.weights)
            table = np.zeros((len(tokenizer.names), weights["words"].shape[1]), np.float32)
            copy_rows(table, tokenizer.names, weights["words"], old_names)
            weights["words"] = table
        else:
            weights = _initial_weights(tokenizer.names, texts, settings)
        return InitialWeights("lstm", config, tokenizer, {}, weights, 2 * HIDDEN)

    def prepare(self, layers: int | None) -> Hyperparameters:
        return Hyperparameters(epochs=6, batch_size=32, learning_rate=4e-3)

    def forward(self, tokens: Tokens, states: Tensor | None = None) -> Tensor:
        places, real = padded(tokens)
        mirrored = np.where(real, tokens.offsets[1:, None] - 1 - np.arange(real.shape[1]), 0)
        ids, mask = np.pad(tokens.ids, (0, 1)), self.on_device(real)[..., None]
        pooled = []
        # Two one-way passes keep padding after the post, without the slow packed sequences.
        for lstm, order in ((self.ahead, places), (self.behind, mirrored)):
            x = functional.embedding(self.on_device(ids[order]), self.words)
            with torch.autocast(x.device.type, enabled=False):
                x, _ = lstm(functional.dropout(x, 0.3, self.training))
            pooled.append(x.masked_fill(~mask, -1).amax(1))
        return torch.cat(pooled, dim=1)


ENCODER = Lstm
