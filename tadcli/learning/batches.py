"""Batches for training."""

import numpy as np

from tadcli.text.tokens import Tokens

POOL_BATCHES = 4  # so many batches' posts are sorted by length together


def shuffled_batches(
    lengths: np.ndarray, size: int, random: np.random.Generator
) -> list[np.ndarray]:
    """The posts' numbers in random batches, each of posts that are roughly alike in length."""
    pools = _chunks(random.permutation(len(lengths)), POOL_BATCHES * size)
    order = np.concatenate([pool[np.argsort(lengths[pool], kind="stable")] for pool in pools])
    batches = _chunks(order, size)
    return [batches[number] for number in random.permutation(len(batches))]


def drop_tokens(tokens: Tokens, share: float, random: np.random.Generator) -> Tokens:
    """The first and last token stay, since to a pretrained encoder they mark the post's ends."""
    places = tokens.positions
    is_end = (places == 0) | (places == tokens.lengths[tokens.owners] - 1)
    own_random = random.spawn(1)[0]  # so that processes with unlike batches stay in step
    return tokens.keep(is_end | (own_random.random(len(places)) >= share))


def _chunks(values: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(values, range(size, len(values), size))
