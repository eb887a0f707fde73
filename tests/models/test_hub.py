"""Hugging Face classifiers as models."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from shell import in_process, parse
from tiny import save_classifier, save_encoder
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import tadcli
from tadcli.errors import TadError
from tadcli.models.encoders import pretrained
from tadcli.models.settings import Settings

TEXTS = [
    "late again, the night train",
    "",
    "@driver  smooth ride https://a.example/b",
    "a [SEP] and a </s> in   the text",
    "what time " * 30 + "late " * 30,
]
QUICK = {"epochs": 1, "learning_rate": 1e-3, "topics": 4}


def reference(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    net = AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():
        inputs = [tokenizer(text, truncation=True, return_tensors="pt") for text in TEXTS]
        return torch.cat([net(**post).logits for post in inputs]).softmax(1).numpy()


def edit(file, **changes):
    Path(file).write_text(json.dumps(json.loads(Path(file).read_text()) | changes))


@pytest.fixture(scope="module")
def prod(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prod")
    return save_classifier("bert", folder, ["Question", "PRAISE", "complaint"])


@pytest.fixture(scope="module")
def unnamed(tmp_path_factory):
    return save_classifier("bert", tmp_path_factory.mktemp("unnamed"), None, num_labels=3)


@pytest.mark.parametrize(
    ("kind", "config", "side"),
    [
        ("bert", {}, "right"),
        ("bert", {}, "left"),
        ("roberta", {}, "right"),
        ("distilbert", {}, "right"),
        ("modernbert", {}, "right"),
        ("modernbert", {"classifier_pooling": "mean"}, "right"),
        ("deberta-v2", {"pooler_hidden_size": 32}, "right"),
        ("gpt2", {}, "right"),
        ("bertweet", {}, "right"),
    ],
)
def test_probabilities_equal_those_of_transformers(kind, config, side, tmp_path):
    folder = save_classifier(kind, tmp_path, **config)
    if kind != "bertweet":
        edit(tmp_path / "tokenizer_config.json", model_max_length=48, truncation_side=side)
    else:
        (tmp_path / "tokenizer_config.json").write_text('{"model_max_length": 48}')
    model = tadcli.load(folder)
    assert np.allclose(model.predict_proba(TEXTS), reference(folder), atol=1e-4)
    model.save(tmp_path / "saved")
    again = tadcli.load(tmp_path / "saved")
    assert np.array_equal(again.predict_proba(TEXTS), model.predict_proba(TEXTS))


def test_posts_of_one_length_each_keep_their_own_answer(prod):
    model = tadcli.load(prod)
    texts = ["late train", "night train", "train late"]
    alone = np.concatenate([model.logits([text]) for text in texts])
    assert len(np.unique(alone, axis=0)) == len(texts)
    assert np.allclose(model.logits(texts), alone, rtol=0, atol=1e-12)


@pytest.mark.parametrize("command", ["predict", "suggest", "pseudolabel", "explain -n 1"])
def test_each_command_takes_one_and_maps_its_labels(command, unnamed, few_file):
    mapped = "--label-map LABEL_0=complaint,LABEL_1=praise,label_2=question"
    done = in_process(f"tadcli {command} --model {unnamed} {mapped} {few_file}")
    assert done.exit_code == 0, done.output
    assert parse(done.stdout) and "LABEL_" not in done.stdout


def test_predict_gives_every_probability(prod, few):
    posts = tadcli.predict(few[:20], prod, probabilities=True)
    for post in posts:
        assert list(post["probabilities"]) == ["Question", "PRAISE", "complaint"]
        assert sum(post["probabilities"].values()) == pytest.approx(1, abs=1e-5)
        assert post["seen"] is None
        own = post["probabilities"][post["prediction"]]
        assert own == pytest.approx(post["confidence"], abs=1e-4)
    assert not any("probabilities" in post for post in tadcli.predict(posts, prod))


@pytest.mark.parametrize(("kind", "method"), [("bert", "auto"), ("modernbert", "jpv")])
def test_adapting_goes_on_from_its_head_and_never_validates(kind, method, few, tmp_path):
    folder = save_classifier(kind, tmp_path, ["Question", "PRAISE"])
    source = tadcli.load(folder)
    model = source
    for _ in range(2):
        model = tadcli.adapt(few, model=model, method=method, **QUICK)
        assert model.card.validation is None and not len(model.seen.validated)
    assert model.labels == ["Question", "PRAISE", "complaint"]
    assert model.card.lineage[0].name == source.card.name
    assert model.members[0].card.tokenizer.normalisation == "none"
    before, after = (m.members[0].weights["head.out"][:2].ravel() for m in (source, model))
    assert 0.9 < np.corrcoef(before, after)[0, 1] < 1


def test_other_class_names_get_the_map_to_fill_in(unnamed, few, caplog):
    advice = 'label_map="LABEL_0=...,LABEL_1=...,LABEL_2=..."'
    with pytest.raises(TadError, match=advice):
        tadcli.adapt(few, model=unnamed, **QUICK)
    tadcli.predict(few, unnamed)
    assert advice in caplog.text
    names = {"LABEL_0": "praise", "LABEL_1": "question", "LABEL_2": "complaint"}
    adapted = tadcli.adapt(few, model=unnamed, label_map=names, method="pl", **QUICK)
    assert adapted.labels == adapted.with_label_map(names).labels == list(names.values())


def test_numbered_classes_match_by_themselves(unnamed, few):
    numbers = {"complaint": 0, "praise": 1, "question": 2}
    posts = [post | {"label": numbers[post["label"]]} for post in few]
    assert tadcli.adapt(posts, model=unnamed, method="pl", **QUICK).labels == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("label_map", "message"),
    [("spam=ok", "classes are"), ("praise=Question", "one name"), ("praise", "both sides")],
)
def test_a_wrong_map_is_refused(label_map, message, linear_model):
    with pytest.raises(TadError, match=message):
        linear_model.with_label_map(label_map)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"problem_type": "regression"}, "regression head"),
        ({"id2label": {"0": "score"}}, "regression head"),
        ({"architectures": ["BertForTokenClassification"]}, "not a sequence classifier"),
        ({"auto_map": {"AutoModelForSequenceClassification": "own.Net"}}, "its own code"),
        ({"id2label": {"0": "a", "1": "A", "2": "b"}}, "a name of its own"),
        ({"id2label": {"0": "a", "1": "b"}}, "do not fit"),
    ],
)
def test_an_unfit_configuration_is_refused(changes, message, tmp_path):
    save_classifier("bert", tmp_path)
    edit(tmp_path / "config.json", **changes)
    with pytest.raises(TadError, match=message):
        tadcli.load(tmp_path)


def test_an_encoder_without_a_head_is_refused(tmp_path):
    save_encoder("bert", tmp_path)
    with pytest.raises(TadError, match="give it as `encoder=`"):
        tadcli.load(tmp_path)
    edit(tmp_path / "config.json", architectures=None)
    with pytest.raises(TadError, match=r"classifier\.bias is missing"):
        tadcli.load(tmp_path)


def test_pickles_are_refused(tmp_path):
    save_classifier("bert", tmp_path)
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    for path in (tmp_path, tmp_path / "pytorch_model.bin"):
        with pytest.raises(TadError, match="pickle"):
            tadcli.load(path)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_damaged_file_is_refused(name, tmp_path):
    save_classifier("bert", tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:200])
    with pytest.raises(TadError, match="Cannot load the classifier"):
        tadcli.load(tmp_path)


def test_code_in_the_folder_is_not_run(tmp_path):
    save_classifier("bert", tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit(tmp_path / "config.json", auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Net"})
    edit(tmp_path / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Words", None]})
    assert tadcli.load(tmp_path).predict(["late"])
    assert not (tmp_path / "ran").exists()


def test_a_slip_in_a_local_path_is_no_name_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("models").mkdir()
    with pytest.raises(TadError, match="does not exist"):
        tadcli.load("models/auto-9")
    with pytest.raises(TadError, match="Hugging Face gave no model"):
        tadcli.load("someone/classifier")


def test_saving_never_replaces_it(prod):
    with pytest.raises(TadError, match="holds something other"):
        replace(tadcli.load(prod), folder=None).save(prod)


def test_as_an_encoder_it_loses_its_head_with_a_warning(prod, caplog):
    pretrained.start(prod, Settings())
    assert "drops its head" in caplog.text


def test_it_adapts_without_its_training_data(prod, few):
    new = [{"text": post["text"]} for post in few[40:]]
    sheet = [{"text": post["text"], "label": post["label"]} for post in few[:40]]
    model = tadcli.adapt(new, model=prod, labels=sheet, **QUICK)
    assert model.labels == tadcli.load(prod).labels and model.seen.labelled_posts > 30
