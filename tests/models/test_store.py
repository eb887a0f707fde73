import json
import os
import pickle
import shutil
from pathlib import Path

import pytest
from shell import in_process, parse, sh

from tadcli.errors import TadError
from tadcli.learning.methods import adapt
from tadcli.models import store
from tadcli.models.model import Model
from tadcli.models.predictor import Predictor
from tadcli.models.settings import Settings
from tadcli.models.topic_model import TopicModel

FORMAT_1 = Path(__file__).parent / "format-1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("kind", EXPECTED["models"])
def test_models_of_format_1_predict_as_they_always_did(kind, tmp_path):
    Model.load(FORMAT_1 / kind).save(tmp_path)
    for folder in (FORMAT_1 / kind, tmp_path):
        predictor = Predictor.load(folder, exact=True)
        found = predictor.annotate([{"text": text} for text in EXPECTED["texts"]])
        expected = [post | {"model_folder": str(folder)} for post in EXPECTED["models"][kind]]
        assert found == [pytest.approx(post, abs=1e-3) for post in expected]


def test_a_vae_of_format_1_finds_the_topics_it_always_did():
    topics = TopicModel.load(FORMAT_1 / "vae")
    assert topics.mixtures(topics.bags(EXPECTED["texts"])).argmax(1).tolist() == EXPECTED["topics"]


def test_a_moved_model_predicts_offline_what_it_did_when_trained(few_file, tiny_bert, tmp_path):
    shutil.copytree(tiny_bert, tmp_path / "encoder")
    options = "--encoder encoder --epochs 1 --topics 4 --method jpv"
    trained = parse(in_process(f"tadcli adapt {options} --save here {few_file}", tmp_path).stdout)
    shutil.rmtree(tmp_path / "encoder")
    (tmp_path / "here").rename(tmp_path / "there")
    later = parse(sh(f"tadcli predict --model there {few_file}", tmp_path).stdout)
    assert [a | {"model_folder": "there"} for a in trained if a["split"] != "train"] == [
        b for b in later if b["split"] != "train"
    ]
    assert {path.suffix for path in (tmp_path / "there").iterdir()} == {".json", ".safetensors"}


def edit_index(folder, signed=True, **changes):
    index = json.loads((folder / "model.json").read_text()) | changes
    if signed:
        index["checksum"] = store._checksum(index)
    (folder / "model.json").write_text(json.dumps(index))


def edit_member(folder, **changes):
    (member,) = json.loads((folder / "model.json").read_text())["members"]
    edit_index(folder, members=[member | changes])


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda f: os.truncate(next(f.glob("*.weights.*")), 100), "checksum"),
        (lambda f: next(f.glob("*.text.*")).unlink(), "is missing"),
        (lambda f: os.truncate(f / "model.json", 50), "damaged"),
        (lambda f: edit_index(f, tadcli_format=3), "Upgrade tadcli"),
        (lambda f: edit_index(f, signed=False, labels=["only"]), "checksum"),
        (lambda f: edit_index(f, signed=False, config={"depth": None}), "checksum"),
        (lambda f: edit_index(f, labels=7), "damaged"),
        (lambda f: edit_member(f, architecture="os"), "unknown architecture"),
        (lambda f: edit_index(f, members=[]), "damaged"),
        (lambda f: edit_index(f, files={"weights.safetensors": "../x.00000000.y"}), "is missing"),
        (lambda f: (f / "model.json").unlink(), "holds no tadcli model"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(harm, message, linear_folder, tmp_path):
    harm(shutil.copytree(linear_folder, tmp_path / "model"))
    with pytest.raises(TadError, match=message):
        Model.load(tmp_path / "model")


def test_loading_runs_no_code_from_the_folder(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "transformer", tmp_path / "model")
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((folder / "model.json").read_text())["config"]
    hooks = {"auto_map": {"AutoModel": f"{folder}--custom.Model"}, "_attn_implementation": "a/b"}
    edit_index(folder, config=config | hooks)
    assert Predictor.load(folder).annotate([{"text": "late"}])[0]["prediction"]
    assert not (tmp_path / "ran").exists()


class Killed(BaseException):
    pass


@pytest.mark.parametrize("ending", [Killed, OSError])
@pytest.mark.parametrize("step", range(1, 8))
def test_a_save_that_stops_at_any_step_leaves_a_whole_model(
    step, ending, linear_model, bert_model, tmp_path, monkeypatch
):
    linear_model.save(tmp_path)
    calls, replace = [], Path.replace

    def stopping(self, target):
        calls.append(target)
        if len(calls) == step:
            raise ending
        return replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stopping)
        try:
            bert_model.save(tmp_path)
            expected = bert_model
        except Killed, TadError:
            expected = linear_model
    assert (expected is bert_model) == (step > len(bert_model.files()) + 1)
    assert Model.load(tmp_path).card.name == expected.card.name


def test_saving_replaces_only_the_earlier_model(linear_model, bert_model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(TadError, match="something other than a classifier"):
        linear_model.save(tmp_path)
    linear_model.save(tmp_path / "model")
    (tmp_path / "notes.txt").rename(tmp_path / "model" / "notes.txt")
    bert_model.save(tmp_path / "model")
    listed = json.loads((tmp_path / "model" / "model.json").read_text())["files"].values()
    assert {p.name for p in (tmp_path / "model").iterdir()} == {*listed, "model.json", "notes.txt"}


def test_a_second_run_cannot_take_a_folder_in_use(few_file, linear_model, tmp_path):
    with store.reserved(tmp_path / "model", "classifier"):
        second = sh(f"tadcli train --encoder linear --save model {few_file}", tmp_path, status=1)
        linear_model.save(tmp_path / "model")
    assert "Another run is saving" in second.stderr
    assert Model.load(tmp_path / "model").card == linear_model.card


@pytest.mark.parametrize("encoder", ["linear", "lstm"])
def test_a_saved_model_spells_out_no_single_post(encoder, few):
    secret = "ring ottoline on 5550147 ring ottoline"
    copies = [{"text": f"{secret} https://a.example/{i}", "label": "praise"} for i in range(3)]
    history = [{"text": r["text"], "label": r["label"], "split": r["split"]} for r in few]
    model = adapt(history + copies, "spv", Settings(encoder, epochs=1, topics=4))
    assert not any(b"otto" in content or b"5550" in content for content in model.files().values())
    names = model.members[0].tokenizer.names
    assert names == sorted(names)


@pytest.mark.parametrize("kind", ["linear_model", "bert_model"])
def test_a_model_that_has_predicted_can_go_to_another_process(kind, request):
    model, texts = request.getfixturevalue(kind), ["what a day", "late again"]
    expected = model.predict_proba(texts)
    assert (pickle.loads(pickle.dumps(model)).predict_proba(texts) == expected).all()
