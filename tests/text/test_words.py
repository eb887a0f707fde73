from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tadcli.text.tokens import Tokens
from tadcli.text.vocabulary import Vocabulary
from tadcli.text.words import content_words, pieces, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The COVID19 cases’ rise, don’t wait", ["covid19", "cases", "rise", "wait"]),
        ("RT @a.bsky.social: #पानी https://a.example/#top &amp; 2020", ["#पानी"]),
        ("👩‍⚕️🇺🇸 ❤️", ["👩‍⚕", "🇺🇸", "❤"]),
        ("我们的城市发生地震", ["城市", "发生", "地震"]),
        ("น้ำท่วมกรุงเทพ", ["น้ำ", "ท่วม", "กรุงเทพ"]),
        ("", []),
    ],
)
def test_words_in_any_script(text, expected):
    assert content_words(text) == expected


@given(st.lists(st.text(max_size=30), max_size=5))
def test_a_vocabulary_counts_the_words_of_each_post(texts):
    vocabulary = Vocabulary(grow=True)
    for text, row in zip(texts, vocabulary.count(texts).toarray(), strict=True):
        counted = {word: count for word, count in zip(vocabulary.words, row, strict=True) if count}
        assert counted == Counter(word for piece in text.split() for word in words(piece))
    assert not any(" " in word or word.startswith("~") for word in vocabulary.words)


@given(st.text(st.sampled_from("ab \n#🙂城市𠮷ー、ท่") | st.characters(codec="utf-8")))
def test_pieces_add_up_to_the_text(text):
    assert "".join(pieces(text)) == text


@given(st.lists(st.lists(st.integers(0, 9)), min_size=1), st.data())
def test_tokens_behave_like_lists(posts, data):
    chosen = data.draw(st.lists(st.integers(0, len(posts) - 1), min_size=1))
    taken = Tokens.of(posts).take(np.array(chosen))
    odd = taken.keep(taken.ids % 2 == 1)
    assert [odd[i].tolist() for i in range(len(odd))] == [
        [n for n in posts[i] if n % 2] for i in chosen
    ]
