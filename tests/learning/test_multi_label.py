"""Several labels a post."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell import jsonl, parse, sh
from sklearn.metrics import f1_score

from tadcli.analysis.runs import score_run
from tadcli.errors import TadError
from tadcli.learning.corpus import NewerPost, add_newer_posts, gather
from tadcli.learning.finalise import finalise
from tadcli.learning.methods import adapt, train
from tadcli.learning.pseudolabels import pseudolabel
from tadcli.learning.run import Run
from tadcli.learning.teachers import prefer_given_labels, weigh_given_labels
from tadcli.models.calibration import fit_calibration
from tadcli.models.encoders import linear
from tadcli.models.model import Model
from tadcli.models.multi_label import MultiLabelTask, sigmoid
from tadcli.models.predictor import Predictor
from tadcli.models.settings import Settings

TASK = MultiLabelTask(["a", "b", "c"])
LINEAR = Settings("linear", epochs=3)


def simulated(posts=4000):
    """Calibrated logits of a common, a middling and a rare class, and labels drawn from them."""
    random = np.random.default_rng(0)
    logits = random.normal([0, -2, -5], 1.5, (posts, 3))
    return logits, (random.random(logits.shape) < sigmoid(logits)).astype(np.float32)


def micro_f1(model, posts):
    answers = model.predict(post["text"] for post in posts)
    return score_run([post["label"] for post in posts], answers)["micro_f1"]


def test_rechecking_leaves_few_lists_changed_by_rounding():
    random = np.random.default_rng(0)
    exact = random.normal(-2.5, 1.5, (20_000, 25))
    errors = random.normal(0, 0.07, exact.shape)
    margin = TASK.recheck_deviations * TASK.margin_errors(exact, errors).std()
    unchecked = TASK.margins(exact + errors) >= margin
    changed = np.any(TASK.decide(exact + errors) != TASK.decide(exact), axis=1)
    assert changed.mean() > 0.05
    assert (changed & unchecked).mean() < 0.005


@given(st.lists(st.sets(st.sampled_from("abc")).map(sorted)))
def test_lists_become_targets_and_come_back(labels):
    assert TASK.names(TASK.targets(labels)) == labels


def test_calibration_finds_the_scale_and_bias_that_made_the_labels():
    logits, targets = simulated()
    calibration, _ = fit_calibration(TASK, 3 * (logits - 1), targets)
    assert (calibration.temperature, calibration.bias) == pytest.approx((3, 1), rel=0.1)


def test_thresholds_beat_one_half_and_are_lower_for_a_rarer_class():
    logits, targets = simulated()
    offsets = TASK.choose_offsets(targets.mean(axis=0), logits[:200])
    assert 0 < offsets[0] < offsets[1] < offsets[2]
    scores = TASK.scores(targets, TASK.decide(logits + offsets))
    assert scores.macro_f1 > TASK.scores(targets, TASK.decide(logits)).macro_f1 + 0.05
    for average in ("micro", "macro"):
        expected = f1_score(targets, logits + offsets > 0, average=average)
        assert getattr(scores, f"{average}_f1") == pytest.approx(expected)


def test_confidence_is_the_chance_that_the_whole_list_is_right():
    logits, targets = simulated()
    decisions = TASK.decide(logits + 1)
    confidence = TASK.confidence(sigmoid(logits), decisions)
    assert confidence.mean() == pytest.approx(TASK.scores(targets, decisions).accuracy, abs=0.02)


def test_good_given_lists_help_and_random_ones_change_little():
    logits, targets = simulated()
    gains = []
    for labels in (targets, targets[::-1]):
        posts = [NewerPost("", pseudo_label=tuple(names)) for names in TASK.names(labels)]
        taught = weigh_given_labels(lambda posts: sigmoid(logits), TASK)(posts)
        gains.append(np.mean((taught > 0.5) == targets) - np.mean((logits > 0) == targets))
    assert gains[0] > 0.1 and abs(gains[1]) < 0.01


def test_an_empty_pseudo_label_is_an_answer():
    posts = [NewerPost("", pseudo_label=()), NewerPost("")]
    taught = prefer_given_labels(lambda posts: np.ones((len(posts), 3)), TASK)(posts)
    assert taught.tolist() == [[0, 0, 0], [1, 1, 1]]


def test_a_saved_model_predicts_lists_of_any_length(listed, lists_model, tmp_path):
    lists_model.save(tmp_path / "model")
    posts = [post for post in listed if post["slice"] == "t0" and post["split"] == "test"]
    predicted = parse(sh("tadcli predict --model model", tmp_path, jsonl(posts)).stdout)
    answers = [post["prediction"] for post in predicted]
    assert answers == lists_model.predict(post["text"] for post in posts)
    assert set(map(len, answers)) >= {0, 1, 2}
    assert micro_f1(Model.load(tmp_path / "model"), posts) > 0.8
    assert str(lists_model.card.validation).startswith("micro-F1")


def test_enough_newer_posts_set_the_thresholds(listed, lists_model):
    history = gather(listed)
    corpus = add_newer_posts(history, listed)

    def offsets(newer):
        run = Run(replace(corpus, newer=newer), LINEAR)
        return finalise(lists_model.members, "train", run).card.offsets

    assert offsets(corpus.newer[:20]) == lists_model.card.offsets != offsets(corpus.newer)


def test_pseudo_labels_are_lists_and_top_keeps_a_share_of_each_class(listed, lists_model):
    posts = list(pseudolabel(listed, Predictor(lists_model), top=0.5))
    newer = [post for post in posts if post["split"] == "trans"]
    kept = [post for post in newer if post["pseudo_label"] is not None]
    assert all(post["pseudo_label"] == post["prediction"] for post in kept)
    assert 0.4 < len(kept) / len(newer) < 0.7 and [] in [post["pseudo_label"] for post in kept]


def test_lists_of_at_most_one_are_an_ordinary_task(few):
    lists = [post | {"label": [post["label"]]} for post in few]
    assert train(lists, LINEAR).files() == train(few, LINEAR).files()
    lists.append({"text": "nobody has labelled this", "label": []})
    corpus = add_newer_posts(gather(lists), lists)
    assert not corpus.multi_label and corpus.newer[-1].text == lists[-1]["text"]


def test_a_model_of_one_label_refuses_lists(listed, linear_model):
    with pytest.raises(TadError, match="has several labels, and the model gives a post one"):
        adapt(listed, model=linear_model)


def test_a_multi_label_model_takes_single_classes_as_lists(few, lists_model):
    model = adapt(few, "pl", LINEAR, model=lists_model)
    assert model.card.multi_label and model.labels == [*lists_model.labels, "question"]


@pytest.mark.parametrize("has_history", [True, False])
def test_a_class_that_appears_on_a_sheet_is_learned(has_history, listed, lists_model):
    later = [post for post in listed if post["slice"] != "t0"]
    marked = [
        {"text": f"zebra crossing {post['text']}", "label": [*post["label"], "zebra"]}
        for post in later[:60]
    ]
    sheet = marked[:40] + later[60:160]
    posts = listed if has_history else later
    model = adapt(posts, model=lists_model, labels=sheet, max_trans=100)
    found = [
        ["zebra" in answer for answer in model.predict(post["text"] for post in own)]
        for own in (marked[40:], later[160:])
    ]
    assert np.mean(found[0]) > 0.6 and np.mean(found[1]) < 0.2
    assert (model.card.validation is not None) == has_history


def test_a_linear_model_with_many_classes_keeps_fewer_features(few, monkeypatch):
    monkeypatch.setattr(linear, "WEIGHTS_PER_POST", 1)
    monkeypatch.setattr(linear, "LEAST_WEIGHTS", 600)
    member = train(few, replace(LINEAR, epochs=1)).members[0]
    assert member.weights["encoder.weight"].shape == (1 + 200, 3)


def test_auto_adds_no_linear_member(listed, quick):
    model = adapt(listed[::5], "auto", quick)
    assert model.card.method == "auto"
    assert [member.architecture for member in model.card.members] == ["bert"]
