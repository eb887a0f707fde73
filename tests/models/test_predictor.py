from dataclasses import replace

import msgspec
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shell import sh

from tadcli.learning.methods import adapt
from tadcli.models import classifier
from tadcli.models.calibration import fit_temperature
from tadcli.models.classifier import Classifier, Inputs
from tadcli.models.predictor import Predictor
from tadcli.models.task import Task, softmax
from tadcli.models.tokenizers import Ngrams, TokenizerConfig


@pytest.fixture(scope="module")
def predictors(bert_model, linear_model):
    return [Predictor(bert_model), Predictor(linear_model)]


@given(st.lists(st.text(max_size=40) | st.sampled_from(["late again", "ok", ""]), max_size=6))
@settings(max_examples=30)
def test_each_post_gets_one_answer_whatever_its_batch(predictors, texts):
    records = [{"id": number, "text": text} for number, text in enumerate(texts)]
    for predictor in predictors:
        together = predictor.annotate(records)
        assert together == [predictor.annotate([record])[0] for record in records]
        assert [post["id"] for post in together] == list(range(len(texts)))


@pytest.mark.parametrize("encoder", ["bert", "linear", "lstm"])
def test_predicting_computes_what_training_did(encoder, few, quick, monkeypatch):
    settings = quick if encoder == "bert" else replace(quick, encoder=encoder)
    model, texts = adapt(few, "jpv", settings), [post["text"] for post in few[::9]] + ["", "@USER"]
    (member,) = model.members
    monkeypatch.setattr(classifier, "mixed_precision", lambda device: torch.no_grad())
    logits = Classifier(member, model.task).eval()(Inputs.of(member, texts))[0].detach().numpy()
    expected = logits / model.card.calibration.temperature
    assert np.allclose(Predictor(model, exact=True).model.logits(texts), expected, atol=1e-3)


def test_posts_with_a_small_margin_are_computed_again_in_float32(bert_model, drifting):
    texts = [post["text"] for post in drifting[::3]]
    exact = Predictor(bert_model, exact=True).model.logits(texts)
    assert bert_model.card.calibration.recheck_margin > 0
    fast = Predictor(bert_model).model.logits(texts)
    redone = np.isclose(fast, exact, rtol=0, atol=1e-9).all(axis=1)
    assert 0 < redone.mean() < 0.5
    assert np.all(bert_model.decide(fast) == bert_model.decide(exact), axis=1).mean() >= 0.99

    never = msgspec.structs.replace(bert_model.card.calibration, recheck_margin=0)
    unchecked = replace(
        bert_model, card=msgspec.structs.replace(bert_model.card, calibration=never)
    )
    assert (
        not np.isclose(Predictor(unchecked).model.logits(texts), exact, rtol=0, atol=1e-9)
        .all(1)
        .any()
    )


def test_predicting_keeps_no_device_id_or_usage_events(bert_model, tmp_path):
    bert_model.save(tmp_path / "model")
    (home := tmp_path / "home").mkdir()
    bare = f'env -i PATH="$PATH" HOME={home}'  # ONNX Runtime would queue its reports under HOME
    sh(f"{bare} tadcli predict --model model", tmp_path, '{"text": "late again"}')
    assert not list(home.iterdir())


def test_calibration_finds_the_temperature_that_made_the_labels():
    random = np.random.default_rng(0)
    logits = random.normal(0, 6, (4000, 3))
    gold = (logits / 3 + random.gumbel(size=logits.shape)).argmax(axis=1)
    task = Task(["a", "b", "c"])
    assert fit_temperature(task, logits, task.one_hot(gold))[0] == pytest.approx(3, rel=0.1)


def test_a_few_flawless_posts_do_not_promise_certainty():
    logits = np.array([[5.0, 0], [0, 5]] * 2)
    temperature = fit_temperature(Task(["a", "b"]), logits, logits / 5)[0]
    assert 0.8 < softmax(logits / temperature).max() < 0.95


def test_word_pairs_span_neither_posts_nor_unknown_words():
    names = ["a", "b", "a b", "cats", "~cats"]
    tokenizer = Ngrams(TokenizerConfig("ngrams", 128), Ngrams.listing(names))
    tokens = tokenizer(["A b a", "b", "", "a zz b", "#cats"])
    found = [sorted(tokenizer.names[i] for i in tokens[post] if i) for post in range(5)]
    assert found == [["a", "a", "a b", "b"], ["b"], [], ["a", "b"], ["~cats"]]
