import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell import jsonl, parse, sh

from tadcli.records.keys import post_key, post_keys, uniform

POST = "Café closed after the flood"


@pytest.mark.parametrize(
    "copy",
    [
        f"{POST} https://t.co/a1B2",
        f"HTTPURL {POST}",
        f"RT @some_one: {POST}",
        f"@USER {POST} @ann@a.example",
        POST.upper(),
        POST.replace(" ", "\u00a0\n"),
        unicodedata.normalize("NFD", POST),
    ],
)
def test_copies_share_a_key(copy):
    assert post_key(copy) == post_key(POST)


@pytest.mark.parametrize(
    ("one", "other"),
    [("手机很好", "客服很好"), ("good 👍", "good 👎"), ("#rain", "#sun"), ("a@b.org", "a@c.org")],
)
def test_different_posts_do_not(one, other):
    assert post_key(one) != post_key(other)


@given(st.lists(st.text(), min_size=1), st.integers(0, 2**32 - 1))
def test_a_post_draws_the_same_number_alone_and_in_an_array(texts, seed):
    together = uniform(post_keys(texts), seed)
    assert together.tolist() == [uniform(post_key(text), seed) for text in texts]
    assert np.all((together >= 0) & (together < 1))


def test_copies_that_differ_in_a_link_are_one_post_to_slice_and_collect():
    posts = jsonl(
        {"text": f"news {i % 50} https://t.co/{i}", "label": "a", "created_at": 1.6e9 + i}
        for i in range(500)
    )
    sliced = parse(sh("tadcli slice --ratio 0.8", stdin=posts).stdout)
    splits = {(post["text"].split()[1], post["split"]) for post in sliced if post["slice"] == "t0"}
    assert len(splits) == 50
    assert len(parse(sh("tadcli collect --no-duplicates", stdin=posts).stdout)) == 50


PIECES = ["RT ", "@a", ":", " ", "\n", "\x85", "https://a.example", "ÿ", "\ud83d", "\0", "word"]


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join)))
def test_a_key_never_depends_on_the_posts_beside_it(texts):
    assert post_keys(texts).tolist() == [post_key(text) for text in texts]
