import json
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from predicted import of, on_day, predicted
from shell import jsonl
from sklearn import metrics as reference

from tadcli.analysis import copies
from tadcli.analysis.runs import compare_runs, score_run
from tadcli.analysis.scores import evaluate
from tadcli.errors import TadError
from tadcli.records.jsonl import Source


def width(row, field="accuracy"):
    return row[f"{field}_high"] - row[f"{field}_low"]


def with_texts(records, pattern="post {}"):
    return [record | {"text": pattern.format(i)} for i, record in enumerate(records)]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("bcde")), min_size=2))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scores_agree_with_scikit_learn(pairs):
    labels, predictions = map(list, zip(*pairs, strict=True))
    rows = evaluate(
        [{"label": a, "prediction": b} for a, b in pairs], per_class=True, confusion=True
    )
    score = rows[0]
    expected = (
        reference.accuracy_score(labels, predictions),
        reference.f1_score(labels, predictions, average="macro"),
    )
    assert (score["accuracy"], score["macro_f1"]) == pytest.approx(expected)
    assert list(score_run(labels, predictions).values()) == pytest.approx(expected)
    assert score["macro_f1_low"] <= score["macro_f1"] <= score["macro_f1_high"]
    assert score["accuracy"] == expected[0]
    majority = max(map(labels.count, labels)) / len(labels)
    assert score["majority_accuracy"] == pytest.approx(majority)
    ours = [[row[f] for row in of("class", rows)] for f in ("precision", "recall", "f1", "n")]
    theirs = np.array(
        reference.precision_recall_fscore_support(
            labels, predictions, average=None, zero_division=np.nan
        )
    )
    theirs[2, theirs[3] == 0] = np.nan  # a class without posts has no F1
    assert np.allclose(np.array(ours, float), theirs, equal_nan=True)
    assert all(r["n"] == pairs.count((r["label"], r["prediction"])) for r in of("confusion", rows))
    assert sum(row["n"] for row in of("confusion", rows)) == len(pairs)


def test_paired_intervals_match_resampling_the_posts():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=600)
    old = np.where(rng.random(600) < 0.6, labels, rng.integers(4, size=600))
    new = np.where(rng.random(600) < 0.15, labels, old)

    def gains(i):
        return np.subtract(*([*score_run(labels[i], own[i]).values()] for own in (new, old)))

    slow = np.quantile([gains(rng.integers(600, size=600)) for _ in range(400)], [0.025, 0.975], 0)
    records = [
        {"id": i, "model": model, "label": labels[i], "prediction": own[i]}
        for model, own in (("old", old), ("new", new))
        for i in range(600)
    ]
    (row,) = of("difference", evaluate(records))
    fast = [[row[f"{field}_low"], row[f"{field}_high"]] for field in ("gain", "macro_f1_gain")]
    assert np.allclose(fast, slow.T, atol=0.008)
    one_seed = compare_runs(labels, [old], [new], np.arange(600)).values()
    assert np.allclose([gain[1:] for gain in one_seed], slow.T, atol=0.008)


def test_a_gain_allows_for_seeds_methods_and_copies():
    labels = ["a", "b"] * 200

    def run(wrong):
        return ["c"] * wrong + labels[wrong:]

    def low(wrongs, keys=range(400), comparisons=1):
        runs = list(map(run, wrongs))
        gains = compare_runs(labels, [run(100)] * 3, runs, np.array(keys), comparisons)
        return gains["accuracy"].low

    steady = low([80, 80, 80])
    assert steady > 0.02 and low([40, 100, 100]) < 0
    assert low([80] * 3, comparisons=5) < steady - 0.005
    assert low([80] * 3, keys=np.arange(400) // 4) < steady - 0.015


@pytest.mark.parametrize(("size", "truth"), [(10, 0.9), (200, 0.7)])
def test_intervals_cover_the_truth(size, truth):
    counts = np.random.default_rng(1).binomial(size, truth, 300).tolist()
    rows = {right: evaluate(predicted(right, size - right))[0] for right in set(counts)}
    covered = [rows[n]["accuracy_low"] <= truth <= rows[n]["accuracy_high"] for n in counts]
    assert np.mean(covered) >= 0.92
    assert width(rows[counts[0]]) < 2.2 / size**0.5


def test_drop_mean_and_worst():
    rows = evaluate(predicted(180, 20) + predicted(176, 24, "t10") + predicted(120, 80, "t2"))
    assert [row["slice"] for row in of("score", rows)] == ["t0", "t2", "t10"]
    real, noise = of("drop", rows)
    assert real["drop"] == pytest.approx(0.3) and real["relative_drop"] == pytest.approx(1 / 3)
    assert real["drop_low"] > 0 > noise["drop_low"]
    (summary,) = of("summary", rows)
    assert (summary["mean_accuracy"], summary["worst_slice"]) == (pytest.approx(0.74), "t2")


@pytest.mark.parametrize("size", [1, 12, 50])
def test_a_small_period_is_never_the_reference_or_the_worst(size):
    months = on_day("2024-01-05", 270, 30) + on_day("2024-02-05", 180, 120)
    months += on_day("2024-03-05", 200, 100)
    strays = on_day("2023-12-31", 0, size) + on_day("2024-04-01", 0, size)
    rows = evaluate(months + strays, every="month")
    assert len(of("score", rows)) == 5
    assert {(row["reference"], row["slice"]) for row in of("drop", rows)} == {
        ("2024-01", "2024-02"),
        ("2024-01", "2024-03"),
    }
    assert of("summary", rows)[0]["worst_slice"] == "2024-02"


def test_the_test_part_of_the_history_is_a_reference_beside_large_slices():
    rows = evaluate(predicted(50, 5) + predicted(600, 400, "t1") + predicted(600, 400, "t2"))
    assert of("summary", rows)[0]["reference"] == "t0"


def test_slices_have_dates_and_models_their_folders():
    records = predicted(30, 10, created_at="2021-03-04T10:00:00Z", model_folder="live")
    records[7]["created_at"] = "25/12/2020"
    (row,) = evaluate(records)
    assert (row["start"], row["end"]) == ("2020-12-25", "2021-03-04")
    assert (row["model"], row["model_folder"]) == ("m", "live")
    records[8]["created_at"] = "some day"
    assert "start" not in evaluate(records)[0]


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
    assert 0.05 < gain["gain_low"] < gain["gain_high"] < 0.16  # unpaired, it would be twice as wide


def test_different_posts_that_share_ids_are_not_paired(caplog):
    old = with_texts(predicted(60, 40), "january {}")
    new = with_texts(predicted(90, 10, model="new"), "another post {}")
    rows = evaluate(old + new)
    assert [row["accuracy"] for row in rows] == [0.6, 0.9] and "share too few" in caplog.text


def test_the_same_posts_are_paired_whatever_their_ids_and_links():
    old = with_texts(predicted(60, 40), "post {} https://a.example")
    new = with_texts(predicted(90, 10, model="new", id=None), "POST {} HTTPURL")
    assert of("difference", evaluate(old + new))[0]["n"] == 100
    log = predicted(90, 10, model="new")
    assert of("difference", evaluate(old + log))[0]["n"] == 100


def test_files_without_a_model_stay_apart_unless_they_hold_other_periods(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"a": predicted(60, 40), "b": predicted(90, 10), "later": predicted(50, 50, "t1")}
    for name, records in files.items():
        (tmp_path / name).write_text(jsonl(record | {"model": None} for record in records))
    rows = evaluate(Source("a", "b"))
    assert [(row["model"], row["n"]) for row in rows] == [("a", 100), ("b", 100), ("b", 100)]
    assert of("drop", evaluate(Source("a", "later")))[0]["model"] == "model"


def test_a_file_named_twice_counts_once(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(jsonl(record | {"id": None} for record in predicted(60, 40)))
    assert evaluate(Source(path, f"{tmp_path}/./a.jsonl")) == evaluate(Source(path))
    records = with_texts(predicted(60, 40))
    assert evaluate(records * 3) == evaluate(records)


@pytest.mark.parametrize("sampled", [10_000, 600])
@pytest.mark.parametrize("pattern", ["post {}", "RT @user: Post {} https://a.example/x"])
def test_copies_do_not_narrow_an_interval(pattern, sampled, monkeypatch):
    monkeypatch.setattr(copies, "MOST_SAMPLED", sampled)
    records = with_texts(predicted(600, 400))
    retweets = with_texts(predicted(600, 400, id=None), pattern)
    once, twice = evaluate(records)[0], evaluate(records + retweets)[0]
    assert (twice["n"], twice["accuracy"]) == (2000, 0.6) and twice["distinct"] < 2000
    assert width(twice) == pytest.approx(width(once), rel=0.12)


def test_a_slice_without_labels_gets_an_estimate_with_a_wide_range():
    early = predicted(90, 10, confidence=0.5, expected_accuracy=0.8)
    rows = evaluate(early + predicted(5000, 0, "t1", label=None, confidence=0.6))
    first, second = of("score", rows)
    assert (first["accuracy"], first["estimated_accuracy"]) == (0.9, 0.8)
    assert (second["n"], second["accuracy"], second["estimated_accuracy"]) == (5000, None, 0.6)
    assert width(second, "estimated_accuracy") > 0.3
    (drop,) = of("drop", rows)
    assert drop["estimated"] and drop["drop"] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("metric", "value", "posts"),
    [("recall:A", 0.6, 100), ("precision:b", 70 / 110, 110), ("macro-f1", 0.6491, None)],
)
def test_the_chosen_metric_is_in_the_rows(metric, value, posts):
    pairs = [("a", "a")] * 60 + [("a", "b")] * 40 + [("b", "b")] * 70 + [("b", "a")] * 30
    later = [{"slice": "t1", "label": a, "prediction": b, "model": "m"} for a, b in pairs]
    _, score, drop, _ = evaluate(predicted(200, 0) + later, metric=metric)
    assert (score["metric"], score.get("metric_n")) == (metric.lower(), posts)
    assert score["metric_score"] == pytest.approx(value, abs=1e-4)
    assert drop["metric_drop_low"] < 1 - value < drop["metric_drop_high"]


def test_rows_are_plain_and_go_into_a_data_frame():
    records = predicted(90, 10) + predicted(70, 30, "t1") + predicted(80, 20, model="new")
    rows = evaluate(records, per_class=True, confusion=True)
    assert json.loads(json.dumps(rows)) == rows
    scores = pd.DataFrame(rows).query("kind == 'score'")
    assert scores["accuracy"].tolist() == [0.9, 0.7, 0.8]


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([], {}, "no posts"),
        ([{"label": "a"}], {}, "tadcli predict"),
        ([{"prediction": "a"}], {}, "no .confidence"),
        ([{"prediction": "a", "confidence": 87}], {}, "line 1: .*confidence"),
        ([{"label": str(i), "prediction": "a"} for i in range(11_000)], {}, "different labels"),
        (predicted(3, 1), {"metric": "recall"}, "recall:CLASS"),
        (predicted(3, 1), {"metric": "recall:z"}, "The classes are a, b"),
    ],
)
def test_what_cannot_be_scored_is_explained(records, options, message):
    with pytest.raises(TadError, match=message):
        evaluate(records, **options)
