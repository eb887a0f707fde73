import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tadcli
from tadcli.learning.methods import adapt
from tadcli.models.card import OperatingPoint
from tadcli.models.cascade import fit_cascade
from tadcli.models.multi_label import make_task


@pytest.fixture(scope="module")
def model(drifting, quick):
    """A third of the history validates, which is enough for a cascade."""
    posts = [
        post | {"split": "val"} if post["slice"] == "t0" and number % 3 == 0 else post
        for number, post in enumerate(drifting)
    ]
    return adapt(posts, "auto", quick, max_trans=100)


@pytest.fixture(scope="module")
def texts(drifting):
    return [post["text"] for post in drifting if post["slice"] == "t4"]


def answered_early(model, texts):
    return np.any(model.logits(texts) != model.with_card(cascade=None).logits(texts), axis=1)


def test_the_linear_member_answers_sure_posts_as_the_whole_model_would(model, texts, tmp_path):
    model.save(tmp_path / "model")
    fast, exact = tadcli.load(tmp_path / "model"), tadcli.load(tmp_path / "model", exact=True)
    assert 0.1 < answered_early(fast, texts).mean() < 1
    assert not answered_early(exact, texts).any()
    assert np.mean(np.array(fast.predict(texts)) == exact.predict(texts)) >= 0.98


def test_a_post_gets_the_same_probabilities_in_any_batch(model, texts):
    alone = [model.predict_proba([text])[0] for text in texts[:40]]
    assert np.allclose(alone, model.predict_proba(texts)[:40], rtol=0, atol=1e-12)


def test_an_operating_point_is_applied_to_the_whole_model(model, texts):
    point = OperatingPoint(
        label=model.labels[0], metric="recall", target=1, offset=1, posts=9, precision=1, recall=1
    )
    assert not answered_early(model.with_operating_point(point), texts).any()


@given(st.integers(0, 99), st.integers(2, 8), st.booleans(), st.floats(0.01, 3))
@settings(max_examples=30)
def test_few_answers_change_however_heavy_the_errors(seed, classes, multi_label, noise):
    random = np.random.default_rng(seed)
    task = make_task(list("abcdefgh"[:classes]), multi_label=multi_label)
    linear = random.normal(0, 2, (2000, classes))
    logits = 2 * linear + noise * random.standard_t(3, linear.shape)
    offsets = random.normal(size=classes)
    cascade = fit_cascade(task, linear[:1000], logits[:1000], offsets)

    estimates = cascade.estimate(linear[1000:]) + offsets
    changed = np.any(task.decide(estimates) != task.decide(logits[1000:] + offsets), axis=1)
    assert np.mean(changed & (task.margins(estimates) > cascade.margin)) < 0.025


def test_a_few_posts_give_no_cascade():
    logits = np.random.default_rng(0).normal(size=(99, 2))
    assert fit_cascade(make_task("ab", multi_label=False), logits, logits, np.zeros(2)) is None
