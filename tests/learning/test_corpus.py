import pytest
from hypothesis import given
from hypothesis import strategies as st

from tadcli.errors import TadError
from tadcli.learning.corpus import gather, newer_posts
from tadcli.learning.handback import Handback
from tadcli.records.keys import post_key


def posts(labels, **fields):
    return [{"text": f"post {i}", "label": label, **fields} for i, label in enumerate(labels)]


def test_spellings_of_a_class_are_one_class(caplog):
    with caplog.at_level("INFO", "tadcli"):
        corpus = gather(posts(["Favor", "favor ", "FAVOR", 1, 1.0, "1", 0, False, "None"] * 4))
    assert {name.lower() for name in corpus.train.names} == {"favor", "1", "0", "false", "none"}
    assert len(corpus.train.names) == 5 and "'FAVOR' as 'Favor'" in caplog.text


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "no posts"),
        (posts("ab"), "at least 10"),
        (posts([None, ""] * 20), "found 0"),
        (posts("a" * 20), "two classes"),
        (posts(range(20)), "different labels"),
        (posts("ab" * 10, split="holdout"), "'holdout'"),
    ],
)
def test_unusable_history_is_refused(records, message):
    with pytest.raises(TadError, match=message):
        gather(records)


@given(
    st.lists(st.tuples(st.integers(0, 40), st.sampled_from("abc")), max_size=80), st.integers(0, 9)
)
def test_validation_shares_no_text_with_training_and_takes_no_class(pairs, seed):
    records = posts("ab" * 5) + [{"text": f"Again {n}", "label": label} for n, label in pairs]
    corpus = gather(records, seed)
    assert corpus.val.texts and not set(corpus.val.texts) & set(corpus.train.texts)
    assert set(corpus.train.labels) == {record["label"] for record in records}
    assert len(corpus.train) + len(corpus.val) == len(records)


@given(st.lists(st.integers(0, 60)), st.integers(1, 20))
def test_the_sample_of_newer_posts_is_distinct_and_ignores_order(numbers, limit):
    records = [{"text": f"post {n}"} for n in numbers]
    forth, back = (newer_posts(r, limit=limit, known=["POST 0"]) for r in (records, records[::-1]))
    hashes = sorted(post_key(post["text"]) for post in forth)
    assert hashes == sorted({post_key(post["text"]) for post in back})
    assert len(hashes) == min(limit, len(set(numbers) - {0}))


def test_a_recurring_id_does_not_put_a_label_on_another_post():
    history = [{"id": i, **post} for i, post in enumerate(posts("ab" * 10))]
    newer = [{"id": 3, "text": "new thing 🙂"}]
    corpus = gather(
        history + newer, handback=Handback([{"id": "3", "text": "new thing ??", "label": "c"}])
    )
    assert (corpus.fresh.texts, corpus.fresh.labels) == (["new thing 🙂"], ["c"])
