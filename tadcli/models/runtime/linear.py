"""The linear encoder, as one sparse product."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from tadcli.models.store import Weights
from tadcli.text.tokens import Tokens


def tf_idf(tokens: Tokens, idf: np.ndarray) -> np.ndarray:
    """Each token's IDF, scaled so that its post has unit length."""
    values = idf[tokens.ids]
    squares = np.add.reduceat(np.append(values * values, np.float32(0)), tokens.offsets)[:-1]
    return values / np.repeat(np.sqrt(squares) + 1e-9, tokens.lengths)


def tf_idf_matrix(tokens: Tokens, idf: np.ndarray) -> csr_array:
    return csr_array((tf_idf(tokens, idf), tokens.ids, tokens.offsets), (len(tokens), len(idf)))


def linear(weights: Weights) -> Callable[[Tokens], np.ndarray]:
    return lambda tokens: tf_idf_matrix(tokens, weights["idf"]) @ weights["weight"]
