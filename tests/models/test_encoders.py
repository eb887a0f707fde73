import json
import threading
import zlib
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import sentencepiece
import torch
from shell import sh
from tiny import WORDS, accuracy, save_encoder
from transformers import AutoModel, BertTokenizer

from tadcli.errors import TadError
from tadcli.learning.methods import train
from tadcli.models.encoders import bert, encoder_class, pretrained, transformer
from tadcli.models.encoders.base import padded
from tadcli.models.model import Model
from tadcli.models.predictor import Predictor
from tadcli.models.runtime import ensemble
from tadcli.models.runtime.linear import tf_idf_matrix
from tadcli.models.runtime.onnx_bert import OnnxBert
from tadcli.models.settings import ALL, Settings
from tadcli.models.tokenizers import TokenizerConfig, open_tokenizer
from tadcli.text.emoji_names import bertweet_emoji_name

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
    again = Predictor.load(tmp_path / "model").model.predict_proba(TEXTS)
    assert np.array_equal(again, Predictor(model).model.predict_proba(TEXTS))


def outputs_and_gradients(encoder, tokens, batches):
    encoder.zero_grad()
    outputs = torch.cat([encoder(tokens.take(posts)) for posts in batches])
    (outputs * torch.arange(outputs.numel()).view_as(outputs).sin()).sum().backward()
    gradients = [p.grad.flatten() for p in encoder.parameters() if p.grad is not None]
    return outputs.detach(), torch.cat(gradients)


@pytest.mark.parametrize(("kind", "module"), [("bert", bert), ("mpnet", transformer)])
def test_a_long_post_pads_no_other_in_training(kind, module, tmp_path, monkeypatch):
    start = pretrained.start(save_encoder(kind, tmp_path), Settings(max_tokens=400))
    tokens = start.tokenizer([*TEXTS[:3], "smooth ride " * 300, *TEXTS[3:]])
    encoder = encoder_class(start.architecture)(start.config, start.weights).eval()
    posts = np.arange(len(tokens))
    one_by_one = outputs_and_gradients(encoder, tokens, posts[:, None])

    shapes = []

    def record_shape(batch):
        shapes.append((len(batch), batch.lengths.max()))
        return padded(batch)

    monkeypatch.setattr(module, "padded", record_shape)
    together = outputs_and_gradients(encoder, tokens, [posts])
    assert shapes == [(5, 42), (1, 400)]
    torch.testing.assert_close(together, one_by_one, atol=1e-3, rtol=1e-3)


def test_the_linear_encoder_has_the_gradient_of_a_dense_product():
    start = encoder_class("linear").start(Settings("linear"), [*TEXTS, "late train ride"], 3, None)
    weight = np.random.default_rng(0).random(start.weights["weight"].shape, np.float32)
    encoder = encoder_class("linear")(start.config, start.weights | {"weight": weight})
    tokens = start.tokenizer(TEXTS)
    features = torch.tensor(tf_idf_matrix(tokens, start.weights["idf"]).toarray())
    upstream = torch.arange(15.0).view(5, 3)

    logits = encoder(tokens)
    logits.backward(upstream)
    assert features.any()
    torch.testing.assert_close(logits, features @ torch.tensor(weight))
    torch.testing.assert_close(encoder.weight.grad, features.T @ upstream)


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
    ensemble._tell_of_cut.cache_clear()
    with caplog.at_level("INFO", "tadcli"):
        assert np.isfinite(Predictor(model).model.predict_proba(["ha " * 300])).all()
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


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("mobilebert", {"embedding_size": 16, "intra_bottleneck_size": 32}),
        ("convbert", {"embedding_size": 32}),
        ("fnet", {}),
    ],
)
def test_a_post_gets_the_same_vector_in_any_batch(kind, config, tmp_path):
    start = pretrained.start(save_encoder(kind, tmp_path, **config), Settings())
    tokens = start.tokenizer([*TEXTS, "what train"])
    encoder = encoder_class(start.architecture)(start.config, start.weights).eval()
    with torch.no_grad():
        assert np.allclose(encoder(tokens), reference(tmp_path, tokens), rtol=1e-3, atol=1e-3)


def test_bertweet_reads_emoji_by_the_names_that_it_was_trained_on(tmp_path):
    start = pretrained.start(save_encoder("bertweet", tmp_path), Settings())
    format_1 = TokenizerConfig("python-subwords", 128, "bertweet")
    older = open_tokenizer(format_1, start.tokenizer.files())
    read = start.tokenizer.backend.normalizeTweet("😡 🚌 🇫 🥲")
    assert read == ":pouting_face: :bus: :regional_indicator_symbol_letter_f: 🥲"
    assert older.backend.normalizeTweet("😡") == ":enraged_face:"


def test_every_emoji_has_its_name_of_release_0_6_0():
    """The checksum is of what `emoji.demojize` gives in that release."""
    codes = [*range(0x20, 0x3300), *range(0x1F000, 0x20000)]
    names = " ".join(bertweet_emoji_name(chr(code)) for code in codes)
    assert zlib.crc32(names.encode()) == 3770777621


def test_a_tokenizer_that_comes_as_a_sentencepiece_file_loads(tmp_path):
    save_encoder("deberta-v2", tmp_path)
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(WORDS), model_prefix=tmp_path / "spm", vocab_size=60, minloglevel=2
    )
    tokenizer = pretrained.start(str(tmp_path), Settings()).tokenizer
    assert tokenizer.backend.decode(tokenizer(["late train"]).ids.tolist()) == "late train"


@pytest.mark.parametrize("kind", ["bert", "roberta", "mpnet", "deberta-v2", "bertweet"])
def test_an_encoder_without_its_tokenizer_is_refused(kind, tmp_path):
    save_encoder(kind, tmp_path)
    for file in [*tmp_path.glob("tokenizer*"), *tmp_path.glob("vocab*")]:
        file.unlink()
    with pytest.raises(TadError, match="tokenizer's files are missing"):
        pretrained.start(str(tmp_path), Settings())


@pytest.mark.parametrize(
    ("words", "message"), [([], "knows only 5 tokens"), (range(5000), "but its weights only")]
)
def test_a_tokenizer_that_does_not_fit_is_refused(words, message, tmp_path):
    save_encoder("bert", tmp_path)
    names = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *map(str, words)]
    BertTokenizer(vocab={name: i for i, name in enumerate(names)}).save_pretrained(tmp_path)
    with pytest.raises(TadError, match=message):
        pretrained.start(str(tmp_path), Settings())


@pytest.mark.parametrize("kind", ["bert", "mpnet"])
@pytest.mark.parametrize(
    "change", [{"num_hidden_layers": 3}, {"hidden_size": 64}, {"model_type": "albert"}]
)
def test_weights_that_do_not_fit_are_refused(kind, change, tmp_path):
    save_encoder(kind, tmp_path)
    file = tmp_path / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(TadError, match="weights do not fit"):
        pretrained.start(str(tmp_path), Settings())


def test_weights_saved_with_a_head_and_no_pooler_fit(tmp_path):
    assert pretrained.start(save_encoder("mpnet", tmp_path, head=True), Settings()).width == 32


def test_a_gated_model_gets_advice_to_log_in(few_file, tmp_path):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("X-Error-Code", "GatedRepo")
            self.end_headers()

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_OFFLINE": "0",
            "NO_PROXY": "127.0.0.1",
        }
        done = sh(f"tadcli train --encoder a/gated {few_file}", tmp_path, status=1, env=env)
        hub.shutdown()
    assert "a/gated is a gated model" in done.stderr and "hf auth login" in done.stderr
