from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny import accuracy

from tadcli.errors import TadError
from tadcli.learning import loop
from tadcli.learning.checkpoints import Checkpoints
from tadcli.learning.methods import adapt, train, train_vae
from tadcli.learning.pseudolabels import pseudolabel
from tadcli.models.calibration import fit_temperature
from tadcli.models.classifier import Classifier, Inputs
from tadcli.models.predictor import Predictor
from tadcli.models.settings import Settings

LINEAR = Settings("linear")


@pytest.fixture(scope="module")
def vae(few, quick):
    return train_vae(few, quick)


@pytest.mark.parametrize(("method", "moves"), [("vae", False), ("spv", False), ("jpv", True)])
def test_the_vae_learns_only_in_jpv(method, moves, few, quick, vae, bert_model):
    model = adapt(few, method, quick, model=bert_model, vae=vae)
    for name, before in vae.weights.items():
        assert np.array_equal(model.members[0].topics.weights[name], before) != moves
    assert model.members[0].weights["head.topics"].any()


def test_the_joint_loss_is_equation_8(few, quick, vae, bert_model):
    model = adapt(few, "jpv", quick, model=bert_model, vae=vae)
    inputs, classes = (
        Inputs.of(model.members[0], [r["text"] for r in few[:6]]),
        np.array([0, 1, 2] * 2),
    )
    examples = model.task.one_hot(classes), np.ones(6, np.float32)
    joint = Classifier(model.members[0], model.task, joint=True).eval().requires_grad_(False)
    cross_entropy = -joint(inputs)[0].log_softmax(1)[range(6), classes].mean().item()
    mean, log_deviation = joint.vae.encode(inputs.bags)
    posterior = torch.distributions.Normal(mean, log_deviation.exp())
    prior = torch.distributions.Normal(0, 1)
    divergence = torch.distributions.kl_divergence(posterior, prior).sum(1).mean().item()
    words = mean.softmax(1).numpy() @ model.members[0].topics.word_distributions()
    elbo = (inputs.bags.toarray() * np.log(words)).sum(1).mean() - divergence
    assert joint.loss(joint(inputs), *examples).item() == pytest.approx(
        cross_entropy - 0.01 * elbo, rel=1e-4
    )
    frozen = Classifier(model.members[0], model.task).eval()
    assert frozen.loss(frozen(inputs), *examples).item() == pytest.approx(cross_entropy)


def test_auto_wins_back_accuracy_and_keeps_the_past(drifting, linear_model):
    model = adapt(drifting, settings=LINEAR)
    assert accuracy(model, drifting) > accuracy(linear_model, drifting) + 0.1
    assert accuracy(model, drifting, "t0") > accuracy(linear_model, drifting, "t0") - 0.03


@pytest.mark.parametrize("kind", ["tiny", "off-topic", "huge"])
def test_auto_holds_up_on_odd_trans_data(kind, drifting, linear_model):
    history, rng = [r for r in drifting if r["slice"] == "t0"], np.random.default_rng(0)
    recipes = "flour sugar oven whisk butter simmer onion garlic bake the in with".split()
    count = {"tiny": 2, "off-topic": 900, "huge": 9000}[kind]
    newer = [{"text": " ".join(rng.choice(recipes, 8))} for _ in range(count)]
    model = adapt(history + newer, settings=LINEAR, max_trans=1500)
    assert len(model.seen.texts) <= 1500
    assert accuracy(model, drifting, "t1") > accuracy(linear_model, drifting, "t1") - 0.04


def test_teaching_itself_does_not_inflate_a_models_estimate(drifting, linear_model):
    posts = [post | {"pseudo_label": "praise"} for post in drifting]
    adapted = adapt(posts, "pl", Settings(epochs=24), model=linear_model)
    trans = [post for post in drifting if post["split"] == "trans"]
    before, after = (
        np.mean([post["expected_accuracy"] for post in Predictor(model).annotate(trans)])
        for model in (linear_model, adapted)
    )
    assert adapted.card.calibration.seen_temperature > 1.1
    assert after == pytest.approx(before, abs=0.02)


@pytest.mark.parametrize("encoder", ["bert", "linear"])
@pytest.mark.parametrize("method", ["auto", "jpv"])
def test_an_adapted_model_is_calibrated_on_validation(method, encoder, drifting, quick):
    model = adapt(drifting[::2], method, quick if encoder == "bert" else LINEAR)
    val = [post for post in drifting[::2] if post["split"] == "val"]
    logits = model.logits([post["text"] for post in val])
    targets = model.task.targets([post["label"] for post in val])
    assert fit_temperature(model.task, logits, targets)[0] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("encoder", ["bert", "linear", "lstm"])
@pytest.mark.parametrize("method", ["auto", "jpv"])
def test_adapting_again_learns_the_new_words(method, encoder, few, quick):
    settings = quick if encoder == "bert" else replace(quick, encoder=encoder)
    first = adapt(few, method, settings)
    newer = [{"text": f"hoverboard {r['text']}"} for r in few[:40]]
    second = adapt([r for r in few if r["slice"] == "t0"] + newer, method, settings, model=first)

    def knows(model):
        return any(b'"hoverboard"' in content for content in model.files().values())

    assert knows(second) and not knows(first)
    assert set(first.seen.texts) < set(second.seen.texts)


def test_given_pseudo_labels_are_used_and_rejections_respected(drifting):
    def relabelled(label):
        return [{**r, "pseudo_label": label} if r["split"] == "trans" else r for r in drifting]

    model = adapt(relabelled("praise"), "pl", LINEAR)
    newest = Predictor(model).annotate([r for r in drifting if r["slice"] == "t4"])
    assert np.mean([post["prediction"] == "praise" for post in newest]) > 0.8
    assert "tram" not in adapt(relabelled(None), "pl", LINEAR).members[0].tokenizer.names


def test_trans_picks_slices(drifting, linear_model):
    model = adapt(drifting, "pl", model=linear_model, trans=["t2"])
    marked = Predictor(model).annotate(drifting)
    assert np.mean([p["seen"] == "text" for p in marked if p["slice"] == "t2"]) > 0.95
    assert np.mean([p["seen"] == "text" for p in marked if p["slice"] == "t3"]) < 0.05
    with pytest.raises(TadError, match="t4, which holds no newer posts"):
        adapt(drifting, "pl", model=linear_model, trans=["t4"])


@pytest.mark.parametrize("encoder", ["bert", "linear"])
def test_handed_back_labels_bring_new_classes(encoder, few, quick, bert_model, linear_model):
    chosen = [r for r in few if r["slice"] == "t3"][:12]
    held_out = few[-1]
    labels = [{"id": r["id"], "text": r["text"].upper() + "?", "label": "spam"} for r in chosen]
    labels.append({"id": held_out["id"], "text": held_out["text"], "label": "leak"})
    base, settings = (bert_model, quick) if encoder == "bert" else (linear_model, LINEAR)
    model = adapt(few, "auto", settings, model=base, labels=labels)
    assert model.card.labels == [*base.card.labels, "spam"]
    assert model.seen.marks([chosen[0]["text"], held_out["text"]]) == ["label", False]


def test_a_given_model_teaches_a_new_class_to_the_unlabelled_posts(drifting, linear_model):
    spam = [{"text": f"win a free prize {i}"} for i in range(60)]
    labels = [post | {"label": "spam"} for post in spam[:15]]
    model = adapt(drifting + spam, "pl", model=linear_model, labels=labels)
    assert {post["prediction"] for post in Predictor(model).annotate(spam)} == {"spam"}


def test_pseudolabel_keeps_gold_labels_and_rejects_by_rule(drifting, linear_model):
    predictor = Predictor(linear_model)
    everything = list(pseudolabel(drifting, predictor))
    assert [r["label"] for r in everything] == [r["label"] for r in drifting]
    assert all(bool(r.get("pseudo_label")) == (r["split"] == "trans") for r in everything)
    trans = [r for r in everything if r["split"] == "trans"]
    sure = list(pseudolabel(trans, min_confidence=0.8))
    assert [r["pseudo_label"] is None for r in sure] == [r["confidence"] < 0.8 for r in trans]
    half = list(pseudolabel(trans, top=0.5))
    for label in linear_model.card.labels:
        kept = [r["confidence"] for r in half if r["pseudo_label"] == label]
        lost = [r["confidence"] for r in half if r["prediction"] == label and not r["pseudo_label"]]
        assert len(kept) - len(lost) in (0, 1) and min(kept) >= max(lost)


def test_the_seed_decides_the_model(few, quick, bert_model):
    assert train(few, quick).files() == bert_model.files()
    assert train(few, replace(quick, seed=1)).card.name != bert_model.card.name


def test_the_best_epoch_is_kept_and_training_stops_early(few, monkeypatch):
    losses, weights = iter([3.0, 1.0, *[2.0] * 30]), []

    def validate(trainer, epoch):
        weights.append(trainer.classifier.head["bias"].detach().clone().numpy())
        return next(losses)

    monkeypatch.setattr(loop._Trainer, "_validation_loss", validate)
    model = train(few, replace(LINEAR, epochs=30))
    assert len(weights) == 2 + loop.PATIENCE
    assert np.array_equal(model.members[0].weights["head.bias"], weights[1])


@pytest.mark.parametrize(("epochs", "kept"), [(1, 1), (2, 1), (3, 2)])
def test_the_first_of_several_epochs_is_never_kept(epochs, kept, few, monkeypatch):
    rising = iter([1.0, 2.0, 3.0])
    monkeypatch.setattr(loop._Trainer, "_validation_loss", lambda *_: next(rising))
    assert train(few, replace(LINEAR, epochs=epochs)).card.members[0].stages[0].best_epoch == kept


def test_a_stopped_run_resumes_to_the_same_weights(few, quick, tmp_path, monkeypatch):
    settings, validate, epochs = replace(quick, epochs=4), loop._Trainer.validate, []
    stop_at = None

    def counted(*arguments):
        epochs.append(1)
        if len(epochs) == stop_at:
            raise KeyboardInterrupt
        return validate(*arguments)

    monkeypatch.setattr(loop._Trainer, "validate", counted)
    whole = adapt(few, "auto", settings)
    needed = len(epochs)
    stop_at = needed + 3
    with pytest.raises(KeyboardInterrupt):
        adapt(few, "auto", settings, checkpoints=Checkpoints(tmp_path, every_seconds=0))
    resumed = adapt(few, "auto", settings, checkpoints=Checkpoints(tmp_path))
    assert len(epochs) == 2 * needed + 1  # only the broken epoch twice
    assert resumed.files() == whole.files()


def test_a_loss_of_nan_stops_with_advice(few, quick):
    with pytest.raises(TadError, match=r"NaN.*learning_rate"):
        train(few, replace(quick, learning_rate=1e30))


def test_running_out_of_memory_stops_with_advice(few, quick, monkeypatch):
    monkeypatch.setattr(Classifier, "loss", lambda *_: torch.empty(2**60))
    with pytest.raises(TadError, match=r"out of memory.*batch_size"):
        train(few, quick)


def test_the_decision_rule_does_not_count_twice_in_any_round(few):
    history = [post for post in few if post["slice"] == "t0"]
    model = first = train(history, LINEAR)
    gold = sum(post["split"] == "train" for post in history)
    for period in ("t1", "t2"):
        newer = [post for post in few if post["slice"] == period]
        model = adapt(history + newer, "pl", LINEAR, model=model)
        expected = np.array(first.card.offsets) * gold / (gold + len(newer))
        assert model.card.offsets == pytest.approx(expected, abs=0.02)
