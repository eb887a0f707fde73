import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shell import jsonl, parse, sh
from sklearn import metrics as reference

from tadcli.analysis import metrics
from tadcli.analysis.scores import check_floor, evaluate
from tadcli.errors import CheckFailed, TadError


def predicted(right, wrong, slice="t0", **fields):
    return [
        {"id": f"{slice}-{i}", "slice": slice, "label": "ab"[i % 2], "model": "m"}
        | {"prediction": "ab"[(i + (i >= right)) % 2]}
        | fields
        for i in range(right + wrong)
    ]


def of(kind, rows):
    return [row for row in rows if row["kind"] == kind]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("bcde")), min_size=2))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scores_agree_with_scikit_learn(pairs):
    labels, guesses = map(list, zip(*pairs, strict=True))
    rows = evaluate(
        [{"label": a, "prediction": b} for a, b in pairs], per_class=True, confusion=True
    )
    score, matrix = rows[0], metrics.confusion_matrix(labels, guesses)
    expected = (
        reference.accuracy_score(labels, guesses),
        reference.f1_score(labels, guesses, average="macro"),
    )
    assert (score["accuracy"], score["macro_f1"]) == pytest.approx(expected)
    assert (metrics.accuracy(matrix), metrics.macro_f1(matrix)) == pytest.approx(expected)
    assert score["macro_f1_low"] <= score["macro_f1"] <= score["macro_f1_high"]
    assert score["majority_accuracy"] == max(map(labels.count, labels)) / len(labels)
    ours = [[row[f] for row in of("class", rows)] for f in ("precision", "recall", "f1", "n")]
    assert np.allclose(ours, reference.precision_recall_fscore_support(labels, guesses))
    assert all(r["n"] == pairs.count((r["label"], r["prediction"])) for r in of("confusion", rows))
    assert sum(row["n"] for row in of("confusion", rows)) == len(pairs)


def test_intervals_match_resampling_the_posts():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=600)
    old = np.where(rng.random(600) < 0.6, labels, rng.integers(4, size=600))
    new = np.where(rng.random(600) < 0.15, labels, old)

    def gains(i):
        matrices = [metrics.confusion_matrix(labels[i], guesses[i]) for guesses in (old, new)]
        return [f(matrices[1]) - f(matrices[0]) for f in (metrics.accuracy, metrics.macro_f1)]

    slow = np.quantile([gains(rng.integers(600, size=600)) for _ in range(800)], [0.025, 0.975], 0)
    fast = metrics.paired_gain(labels, old, new)
    assert np.allclose([(found.low, found.high) for found in fast], slow.T, atol=0.005)
    each = (new == labels).astype(int) - (old == labels)
    assert np.allclose(metrics.mean_interval(each), fast[0], atol=0.005)


@pytest.mark.parametrize(("size", "truth"), [(10, 0.9), (200, 0.7)])
def test_intervals_cover_the_truth(size, truth):
    counts = np.random.default_rng(1).binomial(size, truth, 300).tolist()
    rows = {right: evaluate(predicted(right, size - right))[0] for right in set(counts)}
    covered = [rows[n]["accuracy_low"] <= truth <= rows[n]["accuracy_high"] for n in counts]
    assert np.mean(covered) >= 0.92
    assert rows[counts[0]]["accuracy_high"] - rows[counts[0]]["accuracy_low"] < 2.2 / size**0.5


def test_drop_mean_and_worst():
    rows = evaluate(predicted(180, 20) + predicted(176, 24, "t10") + predicted(120, 80, "t2"))
    assert [row["slice"] for row in of("score", rows)] == ["t0", "t2", "t10"]
    real, noise = of("drop", rows)
    assert real["drop"] == pytest.approx(0.3) and real["relative_drop"] == pytest.approx(1 / 3)
    assert real["drop_low"] > 0 > noise["drop_low"]
    (summary,) = of("summary", rows)
    assert (summary["mean_accuracy"], summary["worst_slice"]) == (pytest.approx(0.74), "t2")


@pytest.mark.parametrize("used", [{"split": "train"}, {"split": "VAL"}, {"seen": "label"}])
def test_a_label_that_the_model_used_is_never_scored(used):
    (score,) = evaluate(predicted(50, 0, **used) + predicted(1, 3, seen="text"))
    assert (score["n"], score["accuracy"], score["seen"]) == (4, 0.25, "seen")
    with pytest.raises(TadError, match="would flatter"):
        evaluate(predicted(50, 0, **used))


def test_spellings_are_one_class_and_a_new_label_counts_as_wrong(caplog):
    pairs = [("Favor", "favor "), (1.0, "1"), (0, "0"), (False, "false"), (True, 1), ("new", "1")]
    records = [{"label": label, "prediction": guess} for label, guess in pairs]
    (score,) = evaluate([{"label": "1", "split": "train"}, *records])
    assert (score["slice"], score["n"], score["accuracy"]) == ("all", 6, pytest.approx(4 / 6))
    assert 'Training never saw "new", "true"' in caplog.text


@pytest.mark.parametrize("key", ["id", "text"])
def test_models_are_compared_on_the_same_posts(key):
    old, new = predicted(100, 100), predicted(120, 100, model="new")
    for record in old + new:
        record[key] = record.pop("id")
    new[0]["seen"] = "label"
    random.Random(0).shuffle(new)
    rows = evaluate(old + new)
    assert [row["n"] for row in rows] == [199] * 3
    (gain,) = of("difference", rows)
    assert (gain["baseline"], gain["gain"]) == ("m", pytest.approx(20 / 199))
    assert 0.05 < gain["gain_low"] < gain["gain_high"] < 0.15  # unpaired, it would be twice as wide


def test_repeated_ids_are_matched_one_to_one():
    rows = evaluate(predicted(6, 4, id=0) + predicted(6, 6, id="0", model="new"))
    assert [row["n"] for row in rows] == [10] * 3 and rows[-1]["gain"] == 0


def test_models_with_no_shared_posts_are_not_compared(caplog):
    rows = evaluate(predicted(3, 1) + predicted(1, 1, id="other", model="new"))
    assert [row["accuracy"] for row in rows] == [0.75, 0.5] and "share no posts" in caplog.text


def test_a_slice_without_labels_gets_an_estimate():
    early = predicted(90, 10, confidence=0.5, expected_accuracy=0.8)
    rows = evaluate(early + predicted(50, 0, "t1", label=None, confidence=0.6))
    first, second = of("score", rows)
    assert (first["accuracy"], first["estimated_accuracy"]) == (0.9, 0.8)
    assert (second["n"], second["accuracy"], second["estimated_accuracy"]) == (50, None, 0.6)
    (drop,) = of("drop", rows)
    assert drop["estimated"] and drop["drop"] == pytest.approx(0.2)
    check_floor(rows, 0.6)
    with pytest.raises(CheckFailed, match="estimated accuracy of m on t1"):
        check_floor(rows, 0.61)


def test_a_month_that_has_just_begun_does_not_fail_the_check_alone():
    def month(right, wrong, day):
        return [r | {"slice": None, "created_at": day} for r in predicted(right, wrong)]

    january = month(180, 20, "2021-01-15")
    check_floor(evaluate(january + month(0, 2, "2021-02-01"), every="month"), 0.8)
    with pytest.raises(CheckFailed, match="on 2021-02 is"):
        check_floor(evaluate(january + month(70, 30, "2021-02-01"), every="month"), 0.8)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "no posts"),
        ([{"label": "a"}], "tadcli predict"),
        ([{"prediction": "a"}], "no .confidence"),
        ([{"prediction": "a", "confidence": 87}], "line 1: .*confidence"),
        ([{"label": str(i), "prediction": "a"} for i in range(11_000)], "different labels"),
    ],
)
def test_what_cannot_be_scored_is_explained(records, message):
    with pytest.raises(TadError, match=message):
        evaluate(records)


def test_fail_under_sets_the_status_after_writing_the_rows():
    text = jsonl(predicted(9, 1) + predicted(7, 3, "t1"))
    passed = sh("tadcli eval --fail-under 0.7", stdin=text)
    failed = sh("tadcli eval --fail-under 0.75", stdin=text, status=3)
    assert failed.stdout == passed.stdout and parse(failed.stdout)[1]["accuracy"] == 0.7
    assert "t1 is 0.7000" in failed.stderr
