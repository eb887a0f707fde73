"""Choosing the words that describe a topic, and judging them."""

import numpy as np
from scipy.sparse import csr_array

TOP = 10
_CANDIDATES = 40
_FLUKE = 4  # two words may share about this many posts by luck


def npmi(bags: csr_array, words: np.ndarray, fluke: float = 0) -> np.ndarray:
    """How much more often than by chance two words share a post: -1 for never, 1 for always.

    A pair that shares no more than about `fluke` posts is drawn towards -1.
    """
    chosen = bags[:, words]
    shared = (chosen.T @ chosen).toarray()
    both = shared / (bags.shape[0] + 1)
    each = both.diagonal()
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.where(both > 0, np.log(both / np.outer(each, each)) / -np.log(both), -1)
    if fluke:
        scores -= (scores + 1) * np.exp(-shared / fluke)
    np.fill_diagonal(scores, 0)
    return scores


def coherence(bags: csr_array, top: np.ndarray) -> float:
    """The mean NPMI within each row of word numbers."""
    by_word, pairs = bags.tocsc(), max(1, top.shape[1] * (top.shape[1] - 1))
    return float(np.mean([npmi(by_word, words).sum() / pairs for words in top]))


def diversity(top: np.ndarray) -> float:
    return len(np.unique(top)) / top.size


def top_words(distributions: np.ndarray, bags: csr_array) -> np.ndarray:
    """For each topic, the numbers of its ten best words, best first.

    Candidates are likely in the topic, and likelier than elsewhere (the relevance of Sievert and
    Shirley 2014). Those that keep the least company with the others are then let go.
    """
    frequency = bags.sum(axis=0) + 1.0
    relevance = np.log(distributions + 1e-12) - 0.4 * np.log(frequency / frequency.sum())
    by_word, top = bags.tocsc(), []
    for scores in relevance:
        words = np.argsort(-scores, kind="stable")[:_CANDIDATES]
        company, kept = npmi(by_word, words, _FLUKE), np.ones(len(words), bool)
        for left in range(len(words), TOP, -1):
            fit = company @ kept / left + 0.1 * scores[words]
            kept[np.where(kept, fit, np.inf).argmin()] = False
        top.append(words[kept])
    return np.array(top)
