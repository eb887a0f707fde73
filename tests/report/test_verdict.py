import random

import pytest

from tadcli.analysis.overlap import measure_overlap
from tadcli.analysis.scores import evaluate
from tadcli.study.report.rows import Results
from tadcli.study.report.verdict import verdict


def claims(rows):
    return [finding.claim for finding in verdict(Results(rows))]


def posts(size, *accuracies, labelled=9):
    return [
        {"slice": f"t{age}", "text": f"rain era{age}", "confidence": accuracy}
        | {"label": "ab"[i % 2] if age < labelled else None}
        | {"prediction": "ab"[(i + (i >= accuracy * size)) % 2]}
        for age, accuracy in enumerate(accuracies)
        for i in range(size)
    ]


@pytest.mark.parametrize(
    ("records", "claim"),
    [
        (posts(1000, 0.8, 0.7), "has decayed."),
        (posts(30, 0.8, 0.7), "shows no clear decay."),
        (posts(1000, 0.8, 0.6, 0.8), "does worse on later posts, on average."),
        (posts(1000, 0.7, 0.8), "is more accurate on the newest posts."),
        (posts(1000, 0.8, 0.7, labelled=1), "has probably decayed."),
        (posts(1000, 0.8, 0.79, labelled=1), "shows no clear sign of decay."),
        (posts(100, 0.8), "is 80.0% accurate on t0."),
        (posts(100, 0.8, labelled=0), "is an estimated 80% accurate on t0."),
    ],
)
def test_decay_is_claimed_only_with_support(records, claim):
    assert claims(evaluate(records)) == [f"The model {claim}"]


def test_measured_decay_outranks_a_later_estimate():
    found = claims(evaluate(posts(1000, 0.8, 0.6, 0.8, labelled=2)))
    assert found == ["The model has decayed.", "The model shows no clear sign of decay."]


def test_a_shuffled_copy_shows_neither_decay_nor_drift():
    records = posts(500, 0.9, 0.8, 0.6)
    found = ["The model has decayed.", "The language has drifted strongly."]
    assert claims(evaluate(records) + measure_overlap(records)) == found
    slices = random.Random(0).sample([record["slice"] for record in records], len(records))
    records = [record | {"slice": name} for record, name in zip(records, slices, strict=True)]
    nothing = ["The model shows no clear decay.", "No drift was found in the language."]
    assert claims(evaluate(records) + measure_overlap(records)) == nothing


def test_a_ceiling_is_never_the_winner(rows_with):
    study = [row for row in rows_with("x") if row["kind"] == "study"]
    assert claims(study) == ["Adapting helps on t2x: x."]
    unclear = [row | {"gain_low": -0.01} if row["method"] == "x" else row for row in study]
    assert claims(unclear) == ["No method clearly beats plain training on t2x."]
