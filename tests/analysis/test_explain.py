import numpy as np
import pytest
import torch
from shell import in_process, parse, sh
from transformers import AutoModel, AutoTokenizer

from tadcli.analysis.explain import explain
from tadcli.learning.members import new_member
from tadcli.learning.methods import train_vae
from tadcli.models.card import Card
from tadcli.models.model import Model
from tadcli.models.predictor import Predictor
from tadcli.models.task import Task

TEXT = "the harbour bus,  filthy seats tonight"


def test_the_telling_word_weighs_most(linear_model, few, quick):
    (post,) = explain([{"id": "a", "text": TEXT}], [linear_model], train_vae(few, quick))
    (found,) = post["explanations"]
    assert "".join(word["text"] for word in found["words"]) == TEXT
    assert max(found["words"], key=lambda word: word["weight"])["text"] in ("filthy", "seats")
    assert found["confidence"] == Predictor(linear_model).annotate([post])[0]["confidence"]
    assert found["prediction"] == "complaint" and len(found["topics"][0]["words"]) == 10


def test_attention_is_the_last_layers_summed_by_word(quick):
    untrained = Model(Card(labels=["a", "b"]), [new_member(quick, [], Task(["a", "b"]))])
    (post,) = explain([{"text": TEXT}], [untrained])
    net = AutoModel.from_pretrained(quick.encoder, attn_implementation="eager").eval()
    with torch.no_grad():
        inputs = AutoTokenizer.from_pretrained(quick.encoder)(TEXT, return_tensors="pt")
        paid = net(**inputs, output_attentions=True).attentions[-1][0].mean((0, 1))[1:-1].numpy()
    by_word = np.add.reduceat(paid, [0, 1, 2, 4, 5, 6]) / paid.sum()  # "bus," is two tokens
    ours = [word["attention"] for word in post["explanations"][0]["words"] if word["text"].strip()]
    assert ours == pytest.approx(by_word, abs=1e-3)


def test_two_models_side_by_side(linear_folder, bert_model, few_file, tmp_path):
    bert_model.save(tmp_path / "bert")
    command = f"tadcli explain --model {linear_folder} --model bert"
    posts = parse(in_process(f"{command} -n 3 {few_file}", tmp_path).stdout)
    assert [len(post["explanations"]) for post in posts] == [2, 2, 2]
    drawn = sh(
        f"{command} --post '' --post $'[red]\\e[2Jlate' --format table", tmp_path
    ).stdout.decode()
    assert "bert" in drawn and "[red]" in drawn and "\x1b" not in drawn
