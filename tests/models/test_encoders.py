from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny import accuracy, save_encoder
from transformers import AutoModel

from tadcli.errors import TadError
from tadcli.learning.methods import train
from tadcli.models.encoders import encoder_class, pretrained
from tadcli.models.model import Model
from tadcli.models.predictor import Predictor
from tadcli.models.runtime.onnx_bert import OnnxBert
from tadcli.models.settings import ALL, Settings

TEXTS = ["late again, the night train", "", "smooth ride " * 20, "zzqx 🙂", "what time"]


def reference(folder, tokens):
    net = AutoModel.from_pretrained(folder).eval()
    with torch.no_grad():
        states = [net(torch.tensor(tokens[i])[None].long())[0] for i in range(len(tokens))]
    return np.array([state[0].mean(0).numpy() for state in states])


@pytest.mark.parametrize("head", [False, True])
@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "distilbert", "bertweet"])
def test_the_tuned_paths_give_the_outputs_of_transformers(kind, head, tmp_path):
    start = pretrained.start(save_encoder(kind, tmp_path, head), Settings())
    tokens = start.tokenizer(TEXTS)
    expected = reference(tmp_path, tokens)
    assert start.architecture == "bert"
    encoder = encoder_class("bert")(start.config, start.weights)
    encoder.prepare(layers=1)
    with torch.no_grad():
        assert np.allclose(encoder(tokens), expected, atol=1e-4)
        states = encoder.frozen_states(tokens)
        assert np.allclose(encoder(tokens.numbered(), states), expected, atol=1e-4)
    assert np.allclose(
        OnnxBert(start.config, start.weights, int8=False)(tokens), expected, atol=1e-4
    )
    error = np.abs(OnnxBert(start.config, start.weights, int8=True)(tokens) - expected)
    assert 1e-4 < error.mean() < 0.05


@pytest.mark.parametrize(
    ("kind", "config"),
    [("mpnet", {}), ("electra", {"embedding_size": 16}), ("bert", {"hidden_act": "relu"})],
)
def test_other_architectures_run_through_transformers(kind, config, few, quick, tmp_path):
    folder = save_encoder(kind, tmp_path / "encoder", **config)
    start = pretrained.start(folder, Settings())
    tokens = start.tokenizer(TEXTS)
    with torch.no_grad():
        ours = encoder_class(start.architecture)(start.config, start.weights).eval()(tokens)
    assert start.architecture == "transformer"
    assert np.allclose(ours, reference(folder, tokens), atol=1e-4)

    model = train(few, replace(quick, encoder=folder))
    model.save(tmp_path / "model")
    again = Predictor.load(tmp_path / "model").probabilities(TEXTS)
    assert np.array_equal(again, Predictor(model).probabilities(TEXTS))


def test_bertweet_gets_its_normalisation_and_at_most_128_tokens(few, tmp_path, caplog):
    (tmp_path / "encoder").mkdir()
    folder = save_encoder("bertweet", tmp_path / "encoder")
    settings = Settings.of("paper", encoder=folder, epochs=1, max_tokens=512)
    train(few, settings).save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    assert model.members[0].weights["head.text"].shape[0] == 2048

    ids = model.members[0].tokenizer(["@a.bsky.social don't https://a.example/b 🚌"]).ids.tolist()
    pieces = model.members[0].tokenizer.backend.convert_ids_to_tokens(ids)
    assert pieces == ["<s>", "@USER", "d@@", "o", "n't", "HTTPURL", ":bus:", "</s>"]
    assert model.members[0].tokenizer(["ha " * 300]).lengths.tolist() == [128]
    with caplog.at_level("INFO", "tadcli"):
        assert np.isfinite(Predictor(model).probabilities(["ha " * 300])).all()
    assert "first 128 tokens" in caplog.text


@pytest.mark.parametrize(
    ("layers", "moved"),
    [
        (None, {"layers.1"}),
        (0, set()),
        (ALL, {"words", "positions", "norm", "layers.0", "layers.1"}),
    ],
)
def test_only_the_chosen_layers_learn(layers, moved, few, quick):
    before = pretrained.start(quick.encoder, quick).weights
    after = train(few, replace(quick, layers=layers, epochs=1)).members[0].weights
    changed = [
        name for name in before if not np.array_equal(before[name], after[f"encoder.{name}"])
    ]
    assert {name[:8] if "layers" in name else name.split(".")[0] for name in changed} == moved


@pytest.mark.parametrize("encoder", ["linear", "lstm"])
def test_built_in_encoders_learn_the_history(encoder, drifting):
    model = train(drifting, Settings(encoder))
    assert accuracy(model, drifting, "t1") > 0.75
    assert len(Predictor(model).annotate([{"text": text} for text in TEXTS])) == len(TEXTS)


@pytest.mark.parametrize("header", ["", "2 3\n"])
def test_the_lstm_starts_from_glove_or_word2vec_files(header, few, tmp_path):
    (tmp_path / "vectors.txt").write_text(f"{header}late 1 0 2\nride -1 0 -2\n")
    settings = Settings("lstm", vectors=str(tmp_path / "vectors.txt"))
    start = encoder_class("lstm").start(settings, [post["text"] for post in few], 3, None)
    late, ride, other = start.weights["words"][start.tokenizer(["late ride bus"]).ids]
    assert late[2] == pytest.approx(2 * late[0]) and late[0] > 0
    assert np.allclose(late, -ride) and not other.any()


def test_a_folder_that_is_no_encoder_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "no-such-kind"}')
    with pytest.raises(TadError, match="Cannot load the encoder"):
        pretrained.start(str(tmp_path), Settings())
