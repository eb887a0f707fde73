import json
import subprocess
import sys
from dataclasses import replace
from itertools import compress

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from tiny import save_classifier
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import tadcli
from tadcli.cli.main import cli
from tadcli.errors import TadError
from tadcli.export import to_transformers, tokenizer
from tadcli.export.folder import SAMPLE_POSTS, export
from tadcli.learning.members import set_weight
from tadcli.learning.methods import train
from tadcli.models.calibration import Calibration
from tadcli.models.settings import ALL, Settings

KINDS = ["bert", "roberta", "distilbert", "modernbert"]
PIECES = ["@a", ".b", "@", "http://", "https://x.y/z", "HTTPURL", " ", "   ", "\n", "\x1c", "\xa0"]
PIECES += ["late", "-", "é", "🙂", "[SEP]", "</s>", "\u2003", "\x85", "\u200b"]

# It runs each model card's own example, and then the posts.
WITHOUT_TADCLI = """
import json, os, re, sys
sys.modules["tadcli"] = None
texts, answers = json.load(sys.stdin), []
for folder in sys.argv[1:]:
    os.chdir(folder)
    exec(re.search("```python(.*?)```", open("README.md").read(), re.S)[1])
    if os.path.exists("model.onnx"):
        posts = tokenizer.encode_batch(texts)
        ids, mask = [p.ids for p in posts], [p.attention_mask for p in posts]
        places, rows = session.run(None, {"input_ids": ids, "attention_mask": mask})
        if places.ndim == 2:
            named = [[labels[place] for place in row.nonzero()[0]] for row in places]
        else:
            named = [labels[place] for place in places]
        answers.append([named, rows.tolist()])
    else:
        ranked = classify(texts, top_k=None, batch_size=4)
        names = classify.model.config.id2label.values()
        scores = [{one["label"]: one["score"] for one in post} for post in ranked]
        rows = [[post[name] for name in names] for post in scores]
        if classify.model.config.problem_type == "multi_label_classification":
            named = [[name for name in names if post[name] > 0.5] for post in scores]
        else:
            named = [post[0]["label"] for post in ranked]
        answers.append([named, rows])
print(json.dumps(answers))
"""


def with_rule(model):
    calibration = Calibration(temperature=1.7, threshold=0.5, bias=-0.3)
    return replace(model.with_card(calibration=calibration, offsets=[0.6, 0, -0.4]), exact=True)


@pytest.fixture(scope="module")
def classifiers(tmp_path_factory):
    return {kind: save_classifier(kind, tmp_path_factory.mktemp(kind)) for kind in KINDS}


@pytest.fixture(scope="module")
def trained(classifiers, few, quick):
    """Models of tadcli's own, with mean pooling and an MLP."""
    settings = replace(quick, epochs=1, max_tokens=48)
    return {kind: train(few, replace(settings, encoder=classifiers[kind])) for kind in KINDS}


@pytest.fixture(scope="module")
def ensemble(bert_model, linear_model):
    members = [set_weight(bert_model.members[0], 0.5), linear_model.members[0]]
    return replace(bert_model, members=members).with_card(members=[m.card for m in members])


def test_exports_give_their_sources_answers_without_tadcli(classifiers, trained, few, tmp_path):
    cases = []
    for kind in KINDS:
        cases += [(tadcli.load(classifiers[kind]), to) for to in ("transformers", "onnx")]
        cases.append((trained[kind], "onnx"))
        if kind != "modernbert":  # that one needs a new head
            cases.append((trained[kind], "transformers"))
    several = save_classifier("bert", tmp_path / "lists", problem_type="multi_label_classification")
    for model in (tadcli.load(several), trained["bert"].with_card(multi_label=True)):
        cases += [(model, to) for to in ("transformers", "onnx")]
    folders = [tmp_path / str(number) for number in range(len(cases))]
    for (model, to), folder in zip(cases, folders, strict=True):
        result = tadcli.export(with_rule(model), to=to, output=folder)
        assert result.largest_difference < 2e-3 and not (result.lost or result.distilled)

    texts = [*SAMPLE_POSTS, *(post["text"] for post in few[:24])]
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_TADCLI, *folders],
        input=json.dumps(texts),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    answers = json.loads(done.stdout.splitlines()[-1])
    for (model, to), (labels, probabilities) in zip(cases, answers, strict=True):
        model = with_rule(model)
        logits = model.logits(texts)
        clear = model.task.margins(logits + model.offsets) > 0.01
        assert clear.mean() > 0.5
        assert list(compress(labels, clear)) == list(compress(model.predict(texts), clear))
        expected = model.task.probabilities(logits + (0 if to == "onnx" else model.offsets))
        assert np.allclose(probabilities, expected, atol=2e-3)


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_the_tokenizer_reads_raw_posts_as_tadcli_does(kind, trained, tmp_path):
    member = trained[kind].members[0]
    for name, content in tokenizer.files_for_transformers(member).items():
        (tmp_path / name).write_bytes(content)
    theirs, alone = AutoTokenizer.from_pretrained(tmp_path), tokenizer.build_for_onnx(member)

    @given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
    def check(text):
        expected = member.tokenizer([text]).ids.tolist()
        assert theirs(text, truncation=True).input_ids == alone.encode(text).ids == expected

    check()


def test_an_export_comes_back_in_with_its_decision_rule(bert_model, few, tmp_path):
    model, texts = with_rule(bert_model), [post["text"] for post in few]
    tadcli.export(model, to="transformers", output=tmp_path / "out")
    back = tadcli.load(tmp_path / "out")
    assert np.mean(np.array(back.predict(texts)) == model.predict(texts)) > 0.99
    expected = model.task.probabilities(model.logits(texts))
    assert np.allclose(replace(back, exact=True).predict_proba(texts), expected, atol=2e-3)


def test_a_multi_label_classifier_comes_in_is_adapted_and_goes_out(listed, tmp_path):
    names = ("complaint", "praise", "definite")
    folder = save_classifier(
        "bert", tmp_path / "in", names, problem_type="multi_label_classification"
    )
    texts = [post["text"] for post in listed[:20]]
    inputs = AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        theirs = AutoModelForSequenceClassification.from_pretrained(folder)(**inputs).logits
    assert np.allclose(tadcli.load(folder).predict_proba(texts), theirs.sigmoid(), atol=1e-4)

    model = tadcli.adapt(listed[::10], model=folder, epochs=1)
    result = tadcli.export(model, listed[::4], to="transformers", output=tmp_path / "out")
    assert result.distilled == []
    assert not result.lost and result.largest_difference < 2e-3
    assert tadcli.load(tmp_path / "out").card.multi_label


def test_the_pooling_layer_runs_in_float16_and_on_uncut_posts(bert_model, tmp_path):
    tadcli.export(bert_model, to="transformers", output=tmp_path)
    encode = AutoTokenizer.from_pretrained(tmp_path)
    inputs = encode(["late again", "smooth ride " * 100], padding=True, return_tensors="pt")
    load = AutoModelForSequenceClassification.from_pretrained
    with torch.no_grad():
        full, half = (load(tmp_path, dtype=dtype)(**inputs)[0] for dtype in ("float32", "float16"))
    assert torch.allclose(full, half.float(), atol=0.05)


def test_a_second_member_is_distilled_in_or_named_as_lost(ensemble, drifting, tmp_path, caplog):
    posts = [post for post in drifting if post["split"] != "test"]
    settings = Settings(layers=ALL, learning_rate=1e-2, epochs=6)  # the tiny encoder knows nothing
    result = export(ensemble, "onnx", tmp_path / "taught", posts, settings)
    assert result.distilled == ["the linear member"] and not result.lost
    bare = tadcli.export(ensemble, posts[-150:], to="transformers", output=tmp_path / "bare")
    assert "no place for the linear member" in caplog.text
    assert "Left out: the linear member" in (tmp_path / "bare" / "README.md").read_text()
    assert result.agreement > bare.agreement + 0.2


def test_topic_features_are_left_out_and_test_posts_are_not_learned(few, bert_model, tmp_path):
    model = tadcli.adapt(few, model=bert_model, method="vae", epochs=1, topics=4)
    posts = [{"text": f"late {number}", "split": "test"} for number in range(300)]
    assert "the topic features" in tadcli.export(model, posts, to="onnx", output=tmp_path).lost


def test_a_head_that_no_classifier_holds_is_learned_anew(trained, few, quick, tmp_path):
    wide = train(few, replace(quick, hidden=64, epochs=1))
    for number, model in enumerate([trained["modernbert"], wide]):
        with pytest.raises(TadError, match="recent posts"):
            tadcli.export(model, to="transformers", output=tmp_path / "never")
        result = tadcli.export(model, few, to="transformers", output=tmp_path / str(number))
        assert result.distilled == ["the MLP"] and result.posts > 20
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0", "1"]


def test_bertweet_keeps_its_own_normalisation(few, quick, tmp_path):
    model = train(few, replace(quick, encoder=save_classifier("bertweet", tmp_path), epochs=1))
    with pytest.raises(TadError, match="runs only in transformers"):
        tadcli.export(model, to="onnx", output=tmp_path / "out")
    assert tadcli.export(model, to="transformers", output=tmp_path / "out").lost
    assert AutoTokenizer.from_pretrained(tmp_path / "out").tokenize("@someone") == ["@USER"]


def test_an_export_that_fails_its_check_leaves_nothing(bert_model, tmp_path, monkeypatch):
    monkeypatch.setattr(to_transformers.pooling, "CONSTANT", 1)
    with pytest.raises(TadError, match="failed its check"):
        tadcli.export(bert_model, to="transformers", output=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_the_command_replaces_nothing(classifiers, linear_folder, tmp_path):
    def run(model):
        command = f"export --model {model} --to onnx -o {tmp_path}/a/out"
        return CliRunner().invoke(cli, command.split())

    assert "Only tadcli can run a linear model" in str(run(linear_folder).exception)
    assert run(classifiers["bert"]).exit_code == 0
    written = (tmp_path / "a/out/model.onnx").read_bytes()
    assert "replaces nothing" in str(run(classifiers["roberta"]).exception)
    assert (tmp_path / "a/out/model.onnx").read_bytes() == written
