"""Scores, verdicts, sheets and shares of a multi-label task."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from predicted import claims, findings, of
from sklearn import metrics as reference
from sklearn.preprocessing import MultiLabelBinarizer

import tadcli
from tadcli.analysis.checks import check
from tadcli.analysis.runs import compare_runs, score_run
from tadcli.analysis.scores import evaluate
from tadcli.analysis.shares import estimate_shares
from tadcli.analysis.suggest import suggest
from tadcli.errors import CheckFailed, TadError
from tadcli.records.table import csv_chunks
from tadcli.sources.labels import read_labels

CLASSES = np.array(["news", "spam", "threat", "place"])


def made_up(size, slice="t0", shares=(0.6, 0.4, 0.2, 0), flips=0.1, seed=0, model="m"):
    """Each text names its classes, and each class is predicted wrongly by the chance `flips`."""
    rng = np.random.default_rng(seed)
    labels = rng.random((size, 4)) < shares
    wrong = rng.random((size, 4)) < flips * np.array([1, 1, 1, 0])
    predictions = (labels ^ wrong) & [True, True, True, False]
    return [
        {
            "id": f"{slice}-{i}",
            "text": f"{' '.join(CLASSES[labels[i]])} post {slice}x{i}",
            "slice": slice,
            "label": CLASSES[labels[i]].tolist(),
            "prediction": CLASSES[predictions[i]].tolist(),
            "confidence": float(rng.uniform(0.3, 1)),
            "model": model,
        }
        for i in range(size)
    ]


def hidden(posts):
    return [post | {"label": None} for post in posts]


def filled(sheet, posts):
    labels = {post["id"]: post["label"] for post in posts}
    return [row | {"label": labels[row["id"]]} for row in sheet]


def lists(letters):
    return st.lists(st.sampled_from(letters), unique=True)


@settings(max_examples=25)
@given(st.lists(st.tuples(lists("abcd"), lists("bcde"))))
def test_scores_agree_with_scikit_learn(pairs):
    pairs = [(["b", "a"], ["b"]), *pairs]
    labels, predictions = map(list, zip(*pairs, strict=True))
    binarizer = MultiLabelBinarizer().fit(labels + predictions)
    both = binarizer.transform(labels), binarizer.transform(predictions)
    expected = {
        "accuracy": reference.accuracy_score(*both),
        "macro_f1": reference.f1_score(*both, average="macro"),
        "micro_f1": reference.f1_score(*both, average="micro"),
    }
    records = [{"label": label, "prediction": prediction} for label, prediction in pairs]
    rows = evaluate(records, per_class=True, confusion=True)
    assert {name: rows[0][name] for name in expected} == pytest.approx(expected)
    assert score_run(labels, predictions) == pytest.approx(expected)
    ours = [[row[f] for row in of("class", rows)] for f in ("precision", "recall", "f1", "n")]
    theirs = np.array(
        reference.precision_recall_fscore_support(*both, average=None, zero_division=np.nan)
    )
    theirs[2, theirs[3] == 0] = np.nan  # a class without posts has no F1
    assert np.allclose(np.array(ours, float), theirs, equal_nan=True)
    constant = binarizer.transform([rows[0]["majority_classes"]] * len(pairs))
    assert rows[0]["majority_micro_f1"] == pytest.approx(
        reference.f1_score(both[0], constant, average="micro")
    )


def test_order_case_and_bare_strings_make_no_difference():
    records = [
        {"label": ["b", "a"], "prediction": ["A", "B", "b"]},
        {"label": "a", "prediction": ["a"]},
        {"label": [], "prediction": []},
        {"label": None, "prediction": ["a"]},
    ]
    (score,) = evaluate(records)
    assert (score["n"], score["unlabelled"], score["accuracy"], score["micro_f1"]) == (3, 1, 1, 1)


def test_lists_of_one_class_are_an_ordinary_task():
    answers = [("a", "a"), ("b", "a"), (None, "b")]
    plain = [{"label": label, "prediction": answer} for label, answer in answers]
    listed = [post | {"label": [post["label"]] if post["label"] else []} for post in plain]
    assert evaluate(listed) == evaluate(plain)
    assert "micro_f1" not in evaluate(listed)[0]


def test_a_missed_class_is_shared_among_the_added_ones():
    pairs = [(["a", "b"], ["a", "c", "d"])] * 2 + [(["b"], []), ([], ["c"])]
    rows = evaluate([{"label": a, "prediction": b} for a, b in pairs], confusion=True)
    assert {(row["label"], row["prediction"]): row["n"] for row in of("confusion", rows)} == {
        ("a", "a"): 2,
        ("b", "c"): 1,
        ("b", "d"): 1,
        ("b", "(none)"): 1,
        ("(none)", "c"): 1,
    }


def test_the_verdict_and_the_gates_judge_micro_f1():
    rows = evaluate(made_up(300) + made_up(300, "t1", flips=0.25, seed=1))
    (finding,) = findings(rows)
    assert finding.claim == "The model has decayed." and "Micro-F1 went" in finding.evidence
    newest = of("score", rows)[-1]
    assert newest["accuracy"] < 0.6 < newest["micro_f1"] < 0.8
    check(rows, fail_under=0.6)
    with pytest.raises(CheckFailed, match="the micro-F1 of m on t1"):
        check(rows, fail_under=0.8)
    with pytest.raises(CheckFailed, match="the accuracy of m"):
        check(evaluate(made_up(300, flips=0.25), metric="accuracy"), fail_under=0.6)
    page = tadcli.report(rows).html()
    assert "The micro-F1 by period" in page and "Accuracy by period" not in page


def test_a_period_without_any_class_cannot_fail_a_gate():
    rows = evaluate([{"id": i, "label": [], "prediction": []} for i in range(50)])
    assert "too few labels" in claims(rows)[0]
    with pytest.raises(TadError, match="cannot check"):
        check(rows, fail_under=0.5)


def test_models_are_compared_on_the_same_posts():
    old, new = made_up(300), made_up(300, flips=0.2, model="new")
    rows = evaluate(old + new)
    (row,) = of("difference", rows)
    first, second = of("score", rows)
    assert row["micro_f1_gain"] == pytest.approx(second["micro_f1"] - first["micro_f1"])
    with pytest.raises(CheckFailed, match="the micro-F1 of new"):
        check(rows, fail_if_worse=True)
    runs = [[[post["prediction"] for post in own]] for own in (old, new)]
    gain = compare_runs([post["label"] for post in old], *runs, np.arange(300))["micro_f1"]
    bounds = [row[f"micro_f1_gain{end}"] for end in ("", "_low", "_high")]
    assert list(gain) == pytest.approx(bounds, abs=0.005)


@pytest.mark.parametrize(
    ("at_first", "claim"),
    [
        (0, "No labelled post of t0 has the class “place”, which came later."),
        (0.03, "The use of the class “place” has changed."),
    ],
)
def test_a_class_that_comes_late_or_spreads_is_named(at_first, claim):
    months = [made_up(200, f"t{i}", (0.6, 0.4, 0.2, at_first), seed=i) for i in range(11)]
    history = [row for month in months for row in evaluate(month)]
    assert not any("place" in said for said in claims(history))
    history += evaluate(made_up(200, "t11", (0.6, 0.4, 0.2, 0.5)))
    assert claim in claims(history)
    assert "Classes whose use has changed" in tadcli.report(history).html()


def test_sheets_estimate_micro_f1_and_shares_without_bias():
    posts = made_up(400, "t1", flips=0.15)
    truth = evaluate(posts)[0]
    shares = {label: share for label, (share, _, _) in truth["class_shares"].items()}
    errors, covered = [], []
    for seed in range(20):
        sheet = filled(suggest(hidden(posts), n=60, seed=seed), posts)
        (score,) = evaluate(hidden(posts), labels=sheet, seed=seed)
        rows = estimate_shares(hidden(posts), labels=sheet, seed=seed)
        errors.append([score["micro_f1"] - truth["micro_f1"]])
        errors[-1] += [row["share"] - shares[row["label"]] for row in rows]
        covered.append(score["micro_f1_low"] <= truth["micro_f1"] <= score["micro_f1_high"])
        covered += [r["share_low"] <= shares[r["label"]] <= r["share_high"] for r in rows]
    assert np.abs(np.mean(errors, axis=0)).max() < 0.025
    assert np.mean(covered) > 0.9
    assert sum(row["share"] for row in rows) > 1.05


def test_a_typed_sheet_is_the_same_from_a_file_a_frame_and_among_the_records(tmp_path):
    posts = made_up(200, "t1")
    sheet = filled(suggest(hidden(posts), n=50), posts)
    typed = [row | {"label": "; ".join(row["label"][::-1]).upper() or "None"} for row in sheet]
    assert any(row["label"] == "None" for row in typed)
    path = tmp_path / "sheet.csv"
    path.write_bytes(b"".join(csv_chunks(typed)))
    expected = pytest.approx(evaluate(hidden(posts), labels=sheet)[0]["micro_f1"])
    assert evaluate(hidden(posts), labels=read_labels(path))[0]["micro_f1"] == expected
    frame = pd.read_csv(path, keep_default_na=False)
    assert tadcli.eval(pd.DataFrame(hidden(posts)), labels=frame)[0]["micro_f1"] == expected
    piped = [row | {"prediction": row["suggestion"], "model": "m"} for row in typed]
    assert evaluate(hidden(posts) + piped)[0]["micro_f1"] == expected


def test_slice_keeps_an_empty_list_as_a_label_only_among_longer_lists():
    def splits(labels):
        posts = [
            {"text": f"post {i}", "created_at": f"2021-01-{i + 1:02}", "label": label}
            for i, label in enumerate(labels)
        ]
        return [post["split"] for post in tadcli.slice(posts, ratio=0.5, slices=1)][2:]

    assert splits([["a", "b"], ["a"], [], None]) == ["test", "trans"]
    assert splits([["b"], ["a"], [], ["a"]]) == ["trans", "test"]


@pytest.fixture(scope="module")
def model():
    posts = [{"text": post["text"], "label": post["label"]} for post in made_up(300)]
    return tadcli.train(posts, encoder="linear")


def test_a_model_suggests_lists_and_explains_each_class(model):
    posts = [{"text": post["text"]} for post in made_up(100, "t1", seed=1)]
    sheet = tadcli.suggest(posts, model, n=30)
    assert [row["suggestion"] for row in sheet] == model.predict([row["text"] for row in sheet])
    explained = tadcli.explain([{"text": "news spam post"}, {"text": "post", "label": []}], model)
    several, none = (post["explanations"] for post in explained)
    strongest = {
        one["explained"]: max(one["words"], key=lambda word: word["weight"])["text"]
        for one in several
    }
    assert strongest == {"news": "news", "spam": "spam"}
    assert [one["prediction"] for one in none] == [[]]
    assert "no class ✓" in tadcli.report(explained).html()


def test_an_operating_point_moves_one_class_alone(model):
    posts = made_up(200, "t1", seed=1)
    noisy = [{"text": post["text"], "label": post["prediction"]} for post in posts]
    wary = tadcli.threshold(model=model, label="threat", recall=0.95, labels=noisy)
    texts = [post["text"] for post in posts]
    before, after = (list(map(set, own.predict(texts))) for own in (model, wary))
    assert set.union(*map(set.symmetric_difference, before, after, strict=True)) == {"threat"}
    found = [
        "threat" in own for own, row in zip(after, noisy, strict=True) if "threat" in row["label"]
    ]
    assert np.mean(found) >= 0.95
    later = made_up(100, "t2", seed=2)
    (point,) = of("operating_point", tadcli.eval(tadcli.predict(later, wary)))
    assert point["recall"] == 1 and len(point["curve"]) == 10
