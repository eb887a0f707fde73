import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tadcli.text.tokens import USUAL_TOKENS, Tokens


def batches_of(lengths, size):
    return Tokens.of([[0] * length for length in lengths]).by_length(size)


def test_short_posts_are_not_padded_to_a_long_one():
    assert [len(batch) for batch in batches_of([5000] + [20] * 40, 32)] == [32, 8, 1]


@given(st.lists(st.integers(0, 600), min_size=1), st.integers(1, 8))
def test_batches_hold_each_post_once_and_stay_small(lengths, size):
    batches = batches_of(lengths, size)
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    for batch in batches:
        padded = len(batch) * max(lengths[post] for post in batch)
        assert len(batch) == 1 or (len(batch) <= size and padded <= size * USUAL_TOKENS)
