import pytest
from hypothesis import given
from hypothesis import strategies as st

from tadcli.errors import TadError
from tadcli.records.keys import post_key
from tadcli.records.sheets import labelled_rows, restore_texts


def restored(row_text, *posts):
    row = {"id": "7", "text": row_text, "label": "a"}
    return restore_texts([row], [{"id": 7, "text": post} for post in posts])[0]["text"]


@pytest.mark.parametrize(
    ("mangled", "post"),
    [
        ("new thing ??", "new thing 🙂"),
        ("caf? closed", "café closed"),
        ("cafÃ© closed", "café closed"),
        ("?????", "火车又晚了"),
        ('it "works"', "it “works”"),
    ],
)
def test_a_mangled_text_finds_its_post_among_those_with_its_id(mangled, post):
    assert restored(mangled, "an older post", "下雨", post) == post


@given(st.lists(st.text("火车晚了好坏дождьab", min_size=1), min_size=2, max_size=2, unique=True))
def test_a_whole_text_never_moves_to_another_post_with_its_id(texts):
    assert restored(texts[0], texts[1]) == texts[0]


@pytest.mark.parametrize("posts", [(), ("火车晚了", "天气很好")])
def test_a_lost_text_that_no_single_post_explains_is_refused(posts):
    with pytest.raises(TadError, match="has lost its text"):
        restored("????", *posts)


def test_a_later_label_corrects_an_earlier_one(caplog):
    rows = [{"text": "Late", "label": "a"}, {"text": "late ", "label": "b"}, {"text": "blank"}]
    assert labelled_rows(rows) == {post_key("late"): rows[1]}
    assert "two different labels: 1" in caplog.text


def test_a_text_that_was_cut_short_is_restored_if_enough_is_left():
    post = "The river has burst its banks, and the bridge is closed until noon"
    assert restored(post[:45], post) == post
    assert restored(post[:10], post) == post[:10]
