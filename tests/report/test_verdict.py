import random

import pytest
from predicted import claims, findings, on_day, predicted

from benchmarks.verdicts import SCENARIOS, power, without_decay
from tadcli.analysis.overlap import measure_overlap
from tadcli.analysis.scores import evaluate

NO_TELLING = "Without labels, there is no telling how well the model does on t{}."


def posts(size, *accuracies, labelled=9):
    return [
        {"slice": f"t{age}", "text": f"rain era{age} w{age}x{i}", "confidence": accuracy}
        | {"label": "ab"[i % 2] if age < labelled else None}
        | {"prediction": "ab"[(i + (i >= accuracy * size)) % 2]}
        for age, accuracy in enumerate(accuracies)
        for i in range(size)
    ]


def confused(slice, **counts):
    """`ab=3` makes three posts labelled a and predicted b."""
    return [
        {"slice": slice, "label": label, "prediction": prediction}
        for (label, prediction), count in counts.items()
        for _ in range(count)
    ]


@pytest.mark.parametrize(
    ("records", "claim"),
    [
        (posts(1000, 0.8, 0.7), "has decayed."),
        (posts(30, 0.8, 0.7), "shows no clear decay."),
        (posts(1000, 0.8, 0.6, 0.8), "dipped on t1."),
        (posts(150, 0.78) + posts(600, 0, 0.75, 0.66, 0.8, 0.82)[600:], "dipped on t2."),
        (
            posts(4000, 0.8) + posts(200, 0, *[0.755] * 6)[200:],
            "does worse on later posts, on average.",
        ),
        (posts(1000, 0.7, 0.8), "does better on t1 than at first."),
        (posts(100, 0.8), "is 80.0% accurate on t0."),
        (
            confused("t0", aa=700, bb=200, cc=90, ab=100, ca=10)
            + confused("t1", aa=760, bb=200, cc=30, ab=40, ca=70),
            "has slipped on some classes.",
        ),
    ],
)
def test_decay_is_claimed_only_with_support(records, claim):
    assert claims(evaluate(records)) == [f"The model {claim}"]


@pytest.mark.parametrize("day", ["2023-12-31", "2024-03-01"])
@pytest.mark.parametrize("size", [1, 12])
def test_stray_posts_hide_no_decay(day, size):
    stray = on_day(day, 0, size) if day < "2024" else on_day(day, size, 0)
    months = on_day("2024-01-05", 270, 30) + on_day("2024-02-05", 180, 120)
    (finding,) = findings(evaluate(months + stray, every="month"))
    assert finding.claim == "The model has decayed."
    assert "90.0% on 2024-01 (2024-01-05, 300 posts)" in finding.evidence
    assert f"too few posts: {day[:7]} ({size})" in finding.evidence


def test_stored_rows_are_judged_by_their_scores():
    def score(name, n, accuracy):
        return {"kind": "score", "model": "m", "slice": name, "n": n, "accuracy": accuracy}

    drop = {"kind": "drop", "model": "m", "slice": "2024-02", "reference": "2023-12"}
    drop |= {"drop": -0.6, "drop_low": -0.65, "drop_high": 0.4}
    rows = [score("2023-12", 1, 0), score("2024-01", 300, 0.9), score("2024-02", 300, 0.6), drop]
    assert claims(rows) == ["The model has decayed."]


def test_too_few_posts_get_no_verdict():
    rows = evaluate(predicted(9, 1) + predicted(2, 8, "t1"))
    assert claims(rows) == ["There are too few posts to tell how well the model does on t1."]
    assert "sheet" not in findings(rows)[0].evidence


def test_a_useless_model_is_named_first():
    records = [r for name in ("t0", "t1") for r in confused(name, aa=445, ab=5, ba=46, bb=4)]
    assert claims(evaluate(records)) == [
        "The model is no better than the majority baseline.",
        "The model has lost the class “b”.",
        "The model shows no clear decay.",
    ]
    useful = confused("t0", aa=985, ab=3, ba=2, bb=10)
    assert claims(evaluate(useful)) == ["The model is 99.5% accurate on t0."]


def test_the_verdict_judges_the_chosen_metric():
    records = confused("t0", aa=300, ab=100, bb=90, ba=10) + confused("t1", aa=400, bb=50, ba=50)
    assert claims(evaluate(records))[-1] == "The model does better on t1 than at first."
    (finding,) = findings(evaluate(records, metric="recall:b"))
    assert finding.claim == "The model has decayed."
    assert finding.evidence.startswith("Recall of “b” went from 90.0%")


def test_an_estimate_is_never_the_headline():
    assert claims(evaluate(posts(100, 0.9, labelled=0))) == [NO_TELLING.format(0)]
    assert claims(evaluate(posts(1000, 0.8, 0.7, labelled=1)))[:2] == [
        NO_TELLING.format(1),
        "The model has grown less sure, a warning sign.",
    ]
    assert "proves little" in claims(evaluate(posts(1000, 0.8, 0.79, labelled=1)))[1]
    measured = claims(evaluate(posts(1000, 0.8, 0.6, 0.8, labelled=2)))
    assert measured[:2] == ["The model has decayed by t1.", NO_TELLING.format(2)]


def test_models_go_by_their_folders_where_those_differ():
    def compared(folder):
        new = predicted(90, 10, model="new", model_folder=folder)
        return claims(evaluate(predicted(70, 30, model_folder="live") + new))[-1]

    assert compared("next") == "Model “next” beats “live” on t0."
    assert compared("live") == "Model “live (new)” beats “live (m)” on t0."


def test_accuracy_that_costs_macro_f1_beats_nothing():
    old = [post | {"model": "old"} for post in confused("t0", aa=650, ab=150, bb=150, ba=50)]
    new = [post | {"model": "new"} for post in confused("t0", aa=800, bb=50, ba=150)]
    assert claims(evaluate(old + new))[-1] == "Model “new” has a lower macro-F1 than “old” on t0."


@pytest.mark.parametrize("folders", [["live"] * 3, ["jan", "feb", "mar"], [None] * 3])
def test_the_rows_of_many_months_join_into_one_history(folders):
    rows = []
    for month, (folder, right) in enumerate(zip(folders, [270, 250, 200], strict=True), 2):
        model = {"model": f"auto-{month}", "model_folder": folder}
        strays = on_day(f"2024-0{month - 1}-28", 0, 2, **model)
        records = on_day(f"2024-0{month}-10", right, 300 - right, **model)
        rows += evaluate(strays + records, every="month")
    (finding,) = findings(rows)
    assert finding.claim == "The model has decayed." and "3 successive" in finding.evidence
    assert "90.0% on 2024-02" in finding.evidence


def test_a_shuffled_copy_shows_neither_decay_nor_drift():
    records = posts(1000, 0.9, 0.8, 0.7)
    found = ["The model has decayed.", "The language has drifted strongly."]
    assert claims(evaluate(records) + measure_overlap(records)) == found
    slices = random.Random(0).sample([record["slice"] for record in records], len(records))
    records = [record | {"slice": name} for record, name in zip(records, slices, strict=True)]
    nothing = ["The model shows no clear decay.", "No drift was found in the language."]
    assert claims(evaluate(records) + measure_overlap(records)) == nothing


def test_the_drift_verdict_agrees_with_its_tables():
    drift = {"kind": "drift", "slice": "t1", "reference": "t0", "auc": 0.52}
    word = {"kind": "word", "slice": "t1", "reference": "t0", "word": "mask"}
    word |= {"direction": "rising", "share": 0.04, "reference_share": 0}
    (finding,) = findings([drift | {"chance_low": 0.45, "chance_high": 0.55}, word])
    assert finding.claim.startswith("Some words have risen") and "mask" in finding.evidence
    assert "too few" in claims([drift | {"chance_low": 0.3, "chance_high": 0.7}])[0]


def study_row(method, gain=None, macro_f1_gain=0.02, **fields):
    row = {"kind": "study", "setup": "dynamic", "method": method, "slice": "t4", "n": 500}
    row |= {"accuracy": 0.6 + (gain or 0), "macro_f1": 0.5, "ceiling": method == "ceiling"}
    if gain is not None:
        row |= {"gain": gain, "gain_low": gain - 0.02, "gain_high": gain + 0.02}
        row |= {"macro_f1": 0.5 + macro_f1_gain}
    return row | fields


def test_only_a_real_method_that_lifts_macro_f1_wins():
    rows = [study_row("train"), study_row("ceiling", 0.2), study_row("control", 0.1)]
    assert claims([*rows, study_row("pl", 0.05)]) == ["Adapting helps on t4: pl."]
    nothing = ["No method clearly beats plain training on t4."]
    assert claims([*rows, study_row("pl", 0.01)]) == nothing
    assert claims([*rows, study_row("pl", 0.05, macro_f1_gain=-0.04)]) == nothing


def test_the_gain_of_auto_is_split():
    newer = {"newer_posts_gain": 0.01, "newer_posts_gain_low": -0.01, "newer_posts_gain_high": 0.03}
    rows = [study_row("train"), study_row("control", 0.05), study_row("auto", 0.06, **newer)]
    _, split = findings(rows)
    assert split.claim == "The newer posts add nothing clear to auto's recipe."
    assert "alone brings +5.0" in split.evidence and "posts bring +1.0" in split.evidence


@pytest.mark.parametrize(
    "name",
    ["3 classes; 1, 300, 300 and 12 posts", "90:9:1; 100 and 1,000", "50 classes; 300 and 100"],
)
def test_simulated_false_alarms_are_rare_and_intervals_cover(name):
    found = without_decay(SCENARIOS[name], runs=50)
    assert found.pop("false alarms") <= 0.06
    assert min(found.values()) >= 0.88


def test_a_simulated_decay_is_found():
    assert power(SCENARIOS["3 classes; 5 periods of 500"], 0.1, runs=20) >= 0.9
