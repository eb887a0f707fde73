"""The linear encoder, as one sparse product."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from tadcli.models.store import Weights
from tadcli.text.tokens import Tokens


def tf_idf_matrix(tokens: Tokens, idf: np.ndarray) -> csr_array:
    """(posts, features): each token's IDF, scaled so that its post has unit length."""
    values = idf.take(tokens.ids)
    squares = np.add.reduceat(np.append(values * values, np.float32(0)), tokens.offsets)[:-1]
    values /= np.repeat(np.sqrt(squares) + 1e-9, tokens.lengths)
    return csr_array((values, tokens.ids, tokens.offsets), (len(tokens), len(idf)))


def linear(weights: Weights) -> Callable[[Tokens], np.ndarray]:
    return lambda tokens: tf_idf_matrix(tokens, weights["idf"]) @ weights["weight"]
