from collections import Counter
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell import jsonl, sh

from tadcli.analysis import suggest as suggesting
from tadcli.analysis.suggest import draw_sample, inclusion_probabilities, suggest
from tadcli.errors import TadError
from tadcli.models.predictor import Predictor


@pytest.fixture(scope="module")
def predictor(linear_model):
    return Predictor(linear_model)


@pytest.fixture(scope="module")
def newer(drifting):
    return [{"text": post["text"]} for post in drifting if post["slice"] != "t0"]


def test_a_sheet_is_a_weighted_sample_of_the_newest_slice(drifting, predictor):
    sheet = suggest(drifting, predictor, 40)
    assert len({row["text"] for row in sheet}) == 40
    assert {(row["slice"], row["label"]) for row in sheet} == {("t3", None)}
    period = predictor.annotate([post for post in drifting if post["slice"] == "t3"])
    assert sum(row["weight"] for row in sheet) == pytest.approx(len(period), rel=0.1)
    confidence = [post["confidence"] for post in predictor.annotate(sheet)]
    usual = mean(post["confidence"] for post in period)
    assert mean(confidence) < usual - 0.05
    weighted = np.average(confidence, weights=[row["weight"] for row in sheet])
    assert weighted == pytest.approx(usual, abs=0.03)
    suggestions = [row["suggestion"] for row in sheet]
    assert suggestions not in (sorted(suggestions), sorted(suggestions, reverse=True))
    assert suggest([post | {"label": "other"} for post in drifting], predictor, 40) == sheet
    assert suggest(drifting, predictor, 40, seed=1) != sheet


def test_each_post_is_drawn_as_often_as_its_weight_says():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([0.5] * 3, 30)
    copies = np.array([1.0] * 28 + [3, 100])
    totals = np.zeros(30)
    for _ in range(3000):
        chosen, weights = draw_sample(probabilities, copies, 10, rng)
        assert len(set(chosen)) == 10
        totals[chosen] += weights
    assert totals / 3000 == pytest.approx(copies, rel=0.2)


@given(st.lists(st.floats(0.15, 1e6), min_size=1, max_size=30), st.integers(1, 40))
def test_chances_sum_to_the_size_of_the_sample(sizes, n):
    chances = inclusion_probabilities(np.array(sizes), n)
    assert chances.sum() == pytest.approx(min(n, len(sizes)))
    assert chances.min() > 0 and chances.max() <= 1


def test_the_weights_allow_for_the_pool(newer, predictor, monkeypatch):
    monkeypatch.setattr(suggesting, "POOL", 200)
    sheet = suggest(newer, predictor, 50)
    assert sum(row["weight"] for row in sheet) == pytest.approx(len(newer), rel=0.1)


def test_copies_are_one_row_and_test_and_known_posts_none(drifting, predictor):
    learned = next(post["text"] for post in drifting if post["split"] == "train")
    texts = [f"RT @user{i}: the river taxi https://a.example/{i}" for i in range(9)]
    texts += ["held out", learned, "something else"]
    records = [{"text": text} for text in texts] + [{"text": "Held out", "split": "test"}]
    sheet = suggest(records, predictor, 10)
    assert {row["text"]: row["weight"] for row in sheet} == {texts[0]: 9, "something else": 1}
    with pytest.raises(TadError, match="no newer posts"):
        suggest([{"text": learned}], predictor)


def test_each_period_gets_a_sample_with_day_and_month_read_as_slice_does(newer, predictor):
    days = ["13/01/2021", "02/02/2021", "01/03/2021"]
    records = [post | {"created_at": days[i % 3]} for i, post in enumerate(newer)]
    records.append({"text": "a stray post", "created_at": "31/12/2020"})
    sheet = suggest(records, predictor, 20, every="month")
    assert Counter(row["created_at"] for row in sheet) == dict.fromkeys(days, 20)
    assert len({row["created_at"] for row in sheet[:20]}) == 3


def test_the_history_is_not_suggested_and_own_fields_survive(newer, predictor):
    history = [post | {"label": "praise"} for post in newer[:300]]
    new = [post | {"weight": "heavy", "topic": "mine"} for post in newer[300:400]]
    sheet = suggest(history + new, predictor, 30)
    assert {(row["original_weight"], row["topic"]) for row in sheet} == {("heavy", "mine")}
    assert {row["label"] for row in suggest(history, predictor, 30)} == {None}


def test_drawing_again_keeps_every_filled_sheet(newer, linear_folder, tmp_path):
    (tmp_path / "new.jsonl").write_text(jsonl(newer))
    command = f"tadcli suggest --model {linear_folder} -n 5 new.jsonl -o may.csv"
    sheet = tmp_path / "may.csv"
    sheet.touch()
    sh(f"{command} && {command}", tmp_path)
    assert list(tmp_path.glob("*.csv")) == [sheet]  # a blank sheet is not worth keeping

    blank = sheet.read_bytes()
    filled = "text;label\ngood day;praise\n"
    with_a_bad_cell = "text,label,weight\ngood day,praise,heavy\n"
    for number, content in enumerate([filled, with_a_bad_cell], 1):
        sheet.write_text(content)
        assert f"kept as may.{number}.csv" in sh(command, tmp_path).stderr
        assert sheet.read_bytes() == blank
    assert (tmp_path / "may.1.csv").read_text() == filled
    assert (tmp_path / "may.2.csv").read_text() == with_a_bad_cell
