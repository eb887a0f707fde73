"""The parts of the default method, and what keeps it from doing harm."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from tiny import accuracy

from tadcli.learning import auto, probe, supervised
from tadcli.learning.corpus import Corpus, NewerPost, Post, gather
from tadcli.learning.fresh_labels import fresh_posts
from tadcli.learning.methods import adapt, newer_post_limit, train
from tadcli.learning.run import Run
from tadcli.learning.supervised import supervised_model
from tadcli.learning.teachers import weigh_given_labels
from tadcli.models.card import Validation
from tadcli.models.settings import DEFAULT_ENCODER, Settings
from tadcli.models.task import Task, softmax
from tadcli.records.columns import post_times

LINEAR = Settings("linear")


def noisy_posts(count, rng):
    """One post in ten is toxic, and a word only hints at it."""
    posts = []
    for _ in range(count):
        toxic = rng.random() < 0.1
        hint = "rude" if rng.random() < (0.7 if toxic else 0.11) else "calm"
        filler = " ".join(rng.choice(list("abcdefghijklmnop"), 5))
        posts.append({"text": f"{hint} {filler}", "label": "toxic" if toxic else "fine"})
    return posts


@pytest.mark.parametrize("adapting", [False, True])
def test_a_rare_class_is_not_given_up_and_its_probability_stays_calibrated(adapting):
    rng = np.random.default_rng(0)
    history, later = noisy_posts(2000, rng), noisy_posts(4000, rng)[2000:]
    texts, toxic = [p["text"] for p in later], np.array([p["label"] == "toxic" for p in later])
    model = train(history, LINEAR)
    if adapting:
        model = adapt(history + [{"text": text} for text in texts[:600]], model=model)
    assert np.mean(np.array(model.predict(texts))[toxic] == "toxic") > 0.4
    assert (
        np.mean(model.predict_proba(texts)[toxic, 1] > 0.5) < 0.3
    )  # the likeliest class misses it
    assert model.predict_proba(texts)[:, 1].mean() == pytest.approx(toxic.mean(), abs=0.03)


@pytest.mark.parametrize("kind", ["good", "random", "constant", "mixed up"])
def test_good_given_labels_help_and_bad_ones_change_nothing(kind):
    rng, task = np.random.default_rng(0), Task(["a", "b", "c"])
    prior = softmax(rng.normal(0, 1, (2000, 3)))
    gold = (np.log(prior) + rng.gumbel(size=prior.shape)).argmax(axis=1)
    given = {
        "good": gold,
        "random": rng.integers(3, size=2000),
        "constant": np.zeros(2000, int),
        "mixed up": (gold + 1) % 3,
    }[kind]
    posts = [NewerPost("", pseudo_label=task.labels[number]) for number in given]
    taught = weigh_given_labels(lambda posts: prior.copy(), task)(posts)
    gain = np.mean(taught.argmax(axis=1) == gold) - np.mean(prior.argmax(axis=1) == gold)
    assert gain > 0.3 if kind == "good" else abs(gain) < 0.01


def test_a_linear_model_learns_good_given_labels_and_survives_bad_ones(drifting, linear_model):
    good = [post | {"pseudo_label": post["label"]} for post in drifting]
    bad = [post | {"pseudo_label": "praise"} for post in drifting]
    before = accuracy(linear_model, drifting)
    assert accuracy(adapt(good, model=linear_model), drifting) > before + 0.3
    assert accuracy(adapt(bad, model=linear_model), drifting) > before - 0.03


@pytest.mark.parametrize("validated", [True, False])
def test_the_probe_is_accurate_and_calibrated(validated, drifting, quick, bert_model):
    corpus = gather(drifting)
    run = Run(corpus if validated else replace(corpus, val=[]), quick)
    posts = [post for post in drifting if post["slice"] == "t0" and post["split"] == "test"]
    probabilities = probe.probe_teacher(run, bert_model)([NewerPost(p["text"]) for p in posts])
    right = np.array(run.task.labels)[probabilities.argmax(axis=1)] == [p["label"] for p in posts]
    assert right.mean() > 0.7
    assert probabilities.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.12)


def test_the_default_encoder_gets_a_second_one_as_its_teacher(
    few, quick, tmp_path, monkeypatch, caplog
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(probe, "TEACHER_ENCODER", "some/teacher")
    shutil.copytree(quick.encoder, DEFAULT_ENCODER)
    settings, vectors = replace(quick, encoder=None, epochs=1), {}
    adapt(few, settings=settings, teacher_vectors=vectors)
    assert f"Cannot get {probe.TEACHER_ENCODER}" in caplog.text and not vectors
    shutil.copytree(quick.encoder, probe.TEACHER_ENCODER)
    adapt(few, settings=settings, teacher_vectors=vectors)
    assert {post["text"] for post in few if post["slice"] == "t2"} <= vectors.keys()
    assert not {post["text"] for post in few if post["split"] == "test"} & vectors.keys()


def test_adapt_says_what_changed(drifting, linear_model, caplog):
    with caplog.at_level("INFO", "tadcli"):
        model = adapt(drifting, model=linear_model)
    assert f"before adapting: {linear_model.card.validation}" in caplog.text
    assert f"after adapting: {model.card.validation}" in caplog.text
    assert "Predicted shares of the newer posts" in caplog.text


def test_a_parents_stored_score_does_not_count_against_its_child(drifting, linear_model, caplog):
    boastful = linear_model.with_card(validation=Validation(10_000, 1.0, 1.0, None))
    with caplog.at_level("INFO", "tadcli"):
        model = adapt(drifting, model=boastful)
    assert f"before adapting: {linear_model.card.validation}" in caplog.text
    assert model.card.method == "auto"


def test_a_broken_result_gives_way_to_the_supervised_model(
    drifting, linear_model, monkeypatch, caplog
):
    (member,) = linear_model.members
    broken = replace(member, weights=member.weights | {"head.bias": np.float32([50, 0, 0])})
    monkeypatch.setattr(auto, "self_train_linear", lambda supervised, run: broken)
    model = adapt(drifting, model=linear_model)
    assert model.card.name == linear_model.card.name and "is kept in its place" in caplog.text


@pytest.mark.parametrize("encoder", ["bert", "linear"])
@pytest.mark.parametrize("labelled", [0, 40])
def test_a_model_is_adapted_without_its_history(
    encoder, labelled, drifting, quick, bert_model, linear_model
):
    parent, settings = (bert_model, quick) if encoder == "bert" else (linear_model, LINEAR)
    newer = [post for post in drifting if post["slice"] == "t3"]
    sheet = [{"text": post["text"], "label": post["label"]} for post in newer[:labelled]]
    posts = [{"text": post["text"]} for post in newer]
    model = adapt(posts, settings=settings, model=parent, labels=sheet or None)
    assert model.card.offsets == parent.card.offsets and model.card.validation is None
    assert model.seen.marks([newer[-1]["text"]]) == ["text"]
    if encoder == "linear":  # the tiny BERT is no better than chance to begin with
        assert accuracy(model, drifting) >= accuracy(parent, drifting) + 0.1 * bool(labelled)


def test_a_sheet_alone_makes_no_probe_and_no_linear_member(drifting, quick, bert_model):
    sheets = [[{"text": p["text"], "label": p["label"]} for p in drifting[:n]] for n in (100, 700)]
    posts = [{"text": post["text"]} for post in drifting[-40:]]
    for sheet, members in zip(sheets, (1, 2), strict=True):
        model = adapt(posts, settings=quick, model=bert_model, labels=sheet)
        assert len(model.members) == members
        fresh = [Post(row["text"], row["label"]) for row in sheet]
        run = Run(Corpus([], [], fresh), quick, bert_model)
        assert (probe.probe_teacher(run, bert_model) is None) == (members == 1)


@pytest.mark.parametrize(("new_class", "share"), [(False, 0.5), (True, 1)])
def test_without_validation_an_update_goes_half_the_way_unless_a_class_is_new(
    new_class, share, quick, bert_model, monkeypatch
):
    classes = [*bert_model.labels, "spam"] if new_class else bert_model.labels
    fresh = [Post(f"the bus {name} {n}", name) for name in classes for n in range(10)]
    run = Run(Corpus([], [], fresh), quick, bert_model)

    def step():
        before, after = (m.members[0].weights for m in (bert_model, supervised_model(run)))
        return after["head.bias"][:2] - before["head.bias"][:2]

    taken = step()
    monkeypatch.setattr(supervised, "CAREFUL_UPDATING", supervised.UPDATING)
    assert taken.all() and taken == pytest.approx(share * step(), rel=0.01)


@pytest.mark.parametrize("dated", [True, False])
def test_recent_labels_count_more_and_old_ones_still_count(dated):
    months = [12, *range(1, 12)] if dated else range(1, 13)
    rows = [
        {"text": f"post {month}", "label": "a", "sheet": f"{month}.csv"}
        | ({"created_at": f"2024-{month:02}-15"} if dated else {})
        for month in months
    ]
    weights = {post.text: post.weight for post in fresh_posts(rows, post_times(rows))}
    assert [weights[f"post {month}"] for month in (12, 11, 10)] == [4, 2.5, 1.75]
    assert 1 < weights["post 1"] < 1.01


def test_the_linear_member_counts_for_more_with_more_newer_posts(few, quick, bert_model):
    def encoder_weight(newer_posts):
        model = adapt(few, "auto", quick, model=bert_model, max_trans=newer_posts)
        return model.card.members[0].weight

    assert 0.5 <= encoder_weight(100) < encoder_weight(10) < 0.75


def test_an_update_takes_fewer_newer_posts_than_adapting_without_labels():
    history = Corpus([Post("old", "a")] * 3000, [])
    update = replace(history, fresh=[Post("new", "a")])
    assert newer_post_limit("auto", history, Settings()) == 9000
    assert newer_post_limit("auto", update, Settings()) == 1500
    assert newer_post_limit("pl", update, Settings()) is None
