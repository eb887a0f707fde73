import pytest
from hypothesis import given
from hypothesis import strategies as st

from tadcli.errors import TadError
from tadcli.learning.corpus import Corpus, Post, add_newer_posts, gather, labels_of, texts_of
from tadcli.learning.run import Run
from tadcli.models.settings import Settings
from tadcli.records.columns import post_times


def posts(labels, **fields):
    return [{"text": f"post {i}", "label": label, **fields} for i, label in enumerate(labels)]


def test_spellings_of_a_class_are_one_class(caplog):
    with caplog.at_level("INFO", "tadcli"):
        corpus = gather(posts(["Favor", "favor ", "FAVOR", 1, 1.0, "1", 0, False, "None"] * 4))
    names = Run(corpus, Settings()).task.labels
    assert sorted(name.lower() for name in names) == ["0", "1", "false", "favor", "none"]
    assert '"FAVOR" as "Favor"' in caplog.text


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
    assert corpus.val and not set(texts_of(corpus.val)) & set(texts_of(corpus.train))
    assert set(labels_of(corpus.train)) == {record["label"] for record in records}
    assert len(corpus.train) + len(corpus.val) == len(records)


@given(st.lists(st.integers(0, 60)), st.integers(1, 20))
def test_the_sample_of_newer_posts_is_distinct_and_ignores_order(numbers, limit):
    records = [{"text": f"post {n}"} for n in numbers]
    history = Corpus([Post("POST 0", "a")], [])
    forth, back = (add_newer_posts(history, r, limit=limit) for r in (records, records[::-1]))
    assert sorted(texts_of(forth.newer)) == sorted(set(texts_of(back.newer)))
    assert len(forth.newer) == min(limit, len(set(numbers) - {0}))


def test_an_undated_post_does_not_turn_off_the_order_of_time():
    days = ["02/03/2021", None, "13/02/2021", "01/03/2021"]
    records = [{"text": f"on {day}", "created_at": day} for day in days]
    corpus = add_newer_posts(Corpus([], []), records, times=post_times(records))
    assert texts_of(corpus.newer) == ["on 13/02/2021", "on 01/03/2021", "on 02/03/2021", "on None"]


def test_a_copy_of_a_training_post_never_validates():
    records = posts("ab" * 10, split="train") + posts("ab", split="val")
    records[-1]["text"] = "another post"
    records[-2]["text"] += " https://a.example/1"
    assert texts_of(gather(records).val) == ["another post"]
