"""Logs of another model's answers."""

import csv
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tadcli
from tadcli.errors import TadError
from tadcli.sources.logs import SCORE, convert_scores


def collect(tmp_path, header, rows, **options):
    with (tmp_path / "log.csv").open("w", newline="") as stream:
        texts = [[f"post number {number} of the log", *row] for number, row in enumerate(rows)]
        csv.writer(stream).writerows([["text", *header], *texts])
    return tadcli.collect(tmp_path / "log.csv", **options)


def column(records, field):
    return [record.get(field) for record in records]


def test_a_confidence_is_kept(tmp_path):
    rows = [["ok", 0.97], ["toxic", "61%"], ["ok", "0,55"], ["toxic", 0.99], ["ok", ""], ["", 0.7]]
    records = collect(tmp_path, ["Predicted Label", "Score"], rows)
    assert column(records, "prediction") == ["ok", "toxic", "ok", "toxic", "ok", None]
    assert column(records, "confidence") == [0.97, 0.61, 0.55, 0.99, None, None]
    assert column(records, "label") == column(records, "probabilities") == [None] * 6


def test_one_classs_probability_becomes_the_confidence_in_each_answer(tmp_path):
    rows = [["LABEL_0", 0.03], ["LABEL_1", 0.9], ["LABEL_0", 0.7]]
    options = {"prediction": "label", "score": "p", "relabel": ["LABEL_0=ok", "LABEL_1=toxic"]}
    records = collect(tmp_path, ["label", "p"], rows, **options)
    assert column(records, "prediction") == ["ok", "toxic", "ok"]
    assert column(records, "confidence") == [0.97, 0.9, 0.3]
    assert records[0]["probabilities"] == {"toxic": 0.03} and "label" not in records[0]


@given(
    st.lists(st.floats(0, 1), max_size=30),
    st.floats(0.2, 0.9),
    st.booleans(),
    st.integers(1, 40),
)
def test_the_two_meanings_are_never_mixed_up(chances, cut, logs_confidence, batch):
    chances = sorted([*chances, 0.1, 0.95])
    cut = 0.5 if logs_confidence else cut
    answers = ["toxic" if chance >= cut else "ok" for chance in chances]
    sure = [p if answer == "toxic" else 1 - p for p, answer in zip(chances, answers, strict=True)]
    scores = sure if logs_confidence else chances
    records = [{"prediction": a, SCORE: score} for a, score in zip(answers, scores, strict=True)]
    batches = [records[start : start + batch] for start in range(0, len(records), batch)]
    try:
        converted = [record for own in convert_scores(batches, None) for record in own]
    except TadError:
        assert logs_confidence  # by chance, one answer was always the surer
    else:
        assert column(converted, "confidence") == pytest.approx(sure)


@pytest.mark.parametrize(
    "rows",
    [
        [["ok", 0.6], ["toxic", 0.9]],
        [["ok", 0.1], ["ok", 0.2]],
        [["ok", 0.1], ["spam", 0.45], ["toxic", 0.4], ["toxic", 0.9]],
    ],
)
def test_it_asks_where_it_cannot_tell(rows, tmp_path):
    with pytest.raises(TadError, match='Pass `score_of="prediction"`'):
        collect(tmp_path, ["prediction", "score"], rows)
    own = collect(tmp_path, ["prediction", "score"], rows, score_of="prediction")
    assert column(own, "confidence") == [score for _, score in rows]
    toxic = collect(tmp_path, ["prediction", "score"], rows, score_of="toxic")
    assert column(toxic, "probabilities") == [{"toxic": score} for _, score in rows]
    assert (toxic[0].get("confidence") is None) == (len(rows) == 4)


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        (["answer", "p"], {"score": "p"}, "a score, but no prediction"),
        (["prediction", "p"], {"score": "p", "score_of": "spam"}, 'names "spam"'),
        (["prediction", "p"], {"prediction": "answer"}, 'no column "answer"'),
        (["p", "prediction"], {"prediction": "prediction", "score": "p"}, "damaged"),
    ],
)
def test_wrong_options_are_refused(header, options, message, tmp_path):
    with pytest.raises(TadError, match=message):
        collect(tmp_path, header, [["ok", 0.1], ["toxic", 0.9]], **options)


def test_other_columns_of_those_names_make_no_log(linear_model, few, tmp_path):
    votes = collect(tmp_path, ["prediction", "score"], [["ok", 12], ["toxic", 1]])
    assert column(votes, "confidence") == [None, None]
    (kept,) = collect(tmp_path, ["prediction", "score"], [["rain", 0.2]], keep="prediction,score")
    assert (kept["prediction"], kept["score"]) == ("rain", "0.2")
    own = tmp_path / "own.jsonl"
    own.write_text("\n".join(map(json.dumps, tadcli.predict(few, linear_model))))
    assert not any(column(tadcli.collect(own), "prediction"))


def test_a_log_alone_gives_a_sheet_a_score_and_shares(tmp_path):
    draw = random.Random(0)
    chances = [draw.betavariate(0.5, 1) for _ in range(2000)]
    truth = ["toxic" if draw.random() < chance**2 else "ok" for chance in chances]
    answers = ["toxic" if chance > 0.5 else "ok" for chance in chances]
    log = collect(tmp_path, ["prediction", "probability"], zip(answers, chances, strict=True))

    sheet = tadcli.suggest(log, n=200)
    places = [int(row["text"].split()[2]) for row in sheet]
    assert column(sheet, "suggestion") == [answers[place] for place in places]
    sure = column(log, "confidence")
    assert sum(sure[place] for place in places) / 200 < sum(sure) / 2000 - 0.05
    labelled = [row | {"label": truth[place]} for row, place in zip(sheet, places, strict=True)]

    score = tadcli.eval(log, labels=labelled)[0]
    accuracy = sum(map(str.__eq__, truth, answers, strict=True)) / 2000
    assert score["accuracy_low"] < accuracy < score["accuracy_high"]
    (toxic,) = [row for row in tadcli.shares(log, labels=labelled) if row["label"] == "toxic"]
    assert toxic["share_low"] < truth.count("toxic") / 2000 < toxic["share_high"]
    assert toxic["share_high"] < toxic["predicted_share"]


def test_suggest_needs_a_model_or_predictions():
    with pytest.raises(TadError, match="Pass `model=`"):
        tadcli.suggest([{"text": "late again"}])


@pytest.mark.parametrize(
    "cells",
    [
        ["toxic,spam", "spam,toxic", "spam", ""],
        ['["toxic","spam"]', "['spam', 'toxic']", '["spam"]', "[]"],
    ],
)
def test_predictions_may_be_lists_and_then_an_empty_cell_is_no_class(tmp_path, cells):
    rows = [[cell, 0.7] for cell in cells]
    records = collect(tmp_path, ["prediction", "score"], rows, score_of="prediction")
    assert column(records, "prediction") == [["spam", "toxic"], ["spam", "toxic"], ["spam"], []]
    assert column(records, "confidence") == [0.7] * 4
    with pytest.raises(TadError, match="confidence in a whole prediction"):
        collect(tmp_path, ["prediction", "score"], rows)
