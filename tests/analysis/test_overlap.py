import numpy as np
import pytest
from shell import jsonl, parse, sh
from sklearn.metrics import roc_auc_score

from tadcli.analysis.overlap import measure_overlap, roc_auc
from tadcli.errors import TadError


def posts(slice, count, seed, extra=""):
    """Zipf's law over invented words; every fourth post also holds `extra`."""
    numbers = np.random.default_rng(seed).zipf(1.3, (count, 12)) % 3000
    texts = (" ".join(f"w{n}" for n in post) for post in numbers)
    return [
        {"slice": slice, "text": f"{t} the {extra * (i % 4 == 0)}"} for i, t in enumerate(texts)
    ]


def overlaps(rows):
    return {(row["a"], row["b"]): row["overlap"] for row in rows if row["kind"] == "overlap"}


def test_overlap_is_the_share_of_common_top_words():
    texts = {
        "t0": "the red red blue green pink",
        "t1": "a RED blue cat dog",
        "t2": "owl ox elk bee",
    }
    records = [
        {"slice": name, "text": f"{text} @red {name}w{i}"}
        for name, text in texts.items()
        for i in range(30)
    ]
    expected = {("t0", "t0"): 1, ("t0", "t1"): 0.5, ("t0", "t2"): 0, ("t1", "t2"): 0}
    assert overlaps(measure_overlap(records, top=4)) == expected


def test_the_auc_equals_that_of_scikit_learn():
    old, new = np.random.default_rng(0).poisson([[3], [4]], (2, 200))
    assert roc_auc(old, new) == pytest.approx(roc_auc_score([0] * 200 + [1] * 200, [*old, *new]))


def test_copies_are_no_drift():
    records = posts("t0", 400, 0) + posts("t1", 400, 1)
    retweets = [record | {"text": f"RT @user: {record['text']}"} for record in records]
    viral = [{"slice": "t1", "text": "one viral post"}] * 100
    rows = measure_overlap(records + retweets + viral)
    assert rows[-1]["kind"] == "drift" and not rows[-1]["drift"] and rows[-1]["n"] == 401


def test_a_bigger_slice_gets_no_bigger_sample():
    rows = measure_overlap(posts("t0", 3000, 0) + posts("t1", 300, 1) + posts("t2", 1200, 2))
    assert {row["n"] for row in rows if row["kind"] == "overlap"} == {300}
    assert np.ptp(list(overlaps(rows).values())) < 0.06


def test_drift_and_its_words_are_found_where_they_are():
    old = posts("t0", 1600, 0, "#old")
    rows = measure_overlap(old + posts("t1", 800, 1, "#old") + posts("t2", 800, 2, "口罩 😷"))
    assert [row["drift"] for row in rows if row["kind"] == "drift"] == [False, True]
    words = {(r["slice"], r["word"], r["direction"]) for r in rows if r["kind"] == "word"}
    assert words == {("t2", "口罩", "rising"), ("t2", "😷", "rising"), ("t2", "#old", "falling")}
    assert (rows[-1]["reference_share"], rows[-1]["share"]) == (0.25, 0)


def test_a_shuffled_copy_shows_no_drift():
    records = posts("t0", 400, 0, "old") + posts("t1", 400, 1, "new")
    deviations = []
    for seed in range(40):
        slices = np.random.default_rng(seed).permutation([r["slice"] for r in records]).tolist()
        rows = measure_overlap([r | {"slice": s} for r, s in zip(records, slices, strict=True)])
        assert rows[-1]["kind"] == "drift" and not rows[-1]["drift"]
        deviations.append((rows[-1]["auc"] - 0.5) / (rows[-1]["chance_high"] - 0.5) * 3.09)
    assert 0.7 < np.std(deviations) < 1.3  # the chance range is neither too wide nor too narrow


def test_a_small_period_does_not_shrink_the_samples(caplog):
    caplog.set_level("INFO")
    rows = measure_overlap(posts("t0", 400, 0) + posts("t1", 200, 1) + posts("t2", 3, 2))
    assert rows[0]["n"] == 200 and ("t0", "t2") not in overlaps(rows) and "t2 (3)" in caplog.text


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "no posts"),
        ([{"text": "red"}] * 90, "two periods"),
        (posts("t0", 400, 0) + posts("t1", 12, 1), "two periods"),
        (posts("t0", 400, 0) + posts("t1", 1, 1) * 400, "two periods"),
        ([{"text": "the @USER", "slice": name} for name in "ab" * 30], "no words"),
        ([{"text": "red", "slice": i // 30} for i in range(15_000)], "limit of 400"),
    ],
)
def test_what_cannot_be_compared_is_explained(records, message):
    with pytest.raises(TadError, match=message):
        measure_overlap(records)


def test_the_command_groups_by_calendar_and_repeats_itself():
    dated = [
        {"text": p["text"], "created_at": f"2021-0{1 + i % 2}-05"}
        for i, p in enumerate(posts("", 200, 0))
    ]
    first, second = (sh("tadcli overlap --every month", stdin=jsonl(dated)).stdout for _ in "12")
    assert first == second and ("2021-01", "2021-02") in overlaps(parse(first))
