"""No future label, and no test text, reaches a model."""

import random
from dataclasses import replace

import pytest

from tadcli.learning.corpus import add_newer_posts, gather, texts_of
from tadcli.learning.method_table import METHODS
from tadcli.learning.methods import adapt, train, train_vae
from tadcli.models.predictor import Predictor
from tadcli.models.settings import Settings


def scrambled(records):
    rng = random.Random(0)
    for record in map(dict, records):
        if record["split"] in ("trans", "test"):
            record["label"] = rng.choice(["praise", "COMPLAINT", "never seen"])
        if record["split"] == "test":
            record["text"] = f"other words entirely {rng.randrange(5)}"
        yield record


def learn(method, records, settings):
    return train(records, settings) if method == "train" else adapt(records, method, settings)


@pytest.mark.parametrize("encoder", ["bert", "linear", "lstm"])
@pytest.mark.parametrize("method", ["train", *METHODS])
def test_saved_files_ignore_future_labels_and_test_text(method, encoder, few, quick):
    settings = replace(quick, epochs=1, encoder=quick.encoder if encoder == "bert" else encoder)
    honest, other = learn(method, few, settings), learn(method, scrambled(few), settings)
    assert honest.files() == other.files()
    assert honest.card == other.card


@pytest.mark.parametrize(
    "method, encoder",
    [("train", "lstm"), ("auto", "linear"), *((method, "bert") for method in METHODS)],
)
def test_a_multi_label_model_ignores_future_labels_and_test_text(method, encoder, listed, quick):
    settings = replace(quick, epochs=1, encoder=quick.encoder if encoder == "bert" else encoder)
    posts = listed[::10]
    honest, other = learn(method, posts, settings), learn(method, scrambled(posts), settings)
    assert honest.card.multi_label and honest.card.method == method
    assert honest.files() == other.files()
    assert honest.card == other.card


def test_future_lists_do_not_make_the_task_multi_label(few):
    future = {"label": ["praise", "question"]}
    posts = [post | future if post["split"] in ("trans", "test") else post for post in few]
    assert gather(posts) == gather(few)


def test_the_vae_ignores_val_and_test_text(few, quick):
    changed = [{**r, "text": "zebra zebra"} if r["split"] in ("val", "test") else r for r in few]
    assert train_vae(few, quick).files() == train_vae(changed, quick).files()


@pytest.mark.parametrize("method", METHODS)
def test_what_may_be_learned_does_change_the_weights(method, few, quick):
    changed = [{**r, "text": f"{r['text']} ferry"} if r["split"] == "trans" else r for r in few]
    assert adapt(few, method, quick).card.name != adapt(changed, method, quick).card.name


def test_a_later_slice_is_no_history_even_without_its_split(few):
    bare = [{key: value for key, value in r.items() if key != "split"} for r in few]
    corpus = gather(bare)
    assert set(texts_of(corpus.train + corpus.val)) == {
        r["text"] for r in few if r["slice"] == "t0"
    }
    newer = add_newer_posts(corpus, bare).newer
    assert newer and not any({"complaint", "praise", "question"} & set(post) for post in newer)


@pytest.mark.parametrize("method", ["vae-train", *METHODS])
def test_a_newer_copy_of_a_test_post_is_not_learned(method, few):
    secret = [{"text": f"zebra crossing {i}", "label": "praise", "split": "test"} for i in range(9)]
    copies = [{"text": f"RT @USER: {post['text']} https://a.example"} for post in secret]
    records, settings = few + secret + copies, Settings("linear", topics=4)
    model = (
        train_vae(records, settings) if method == "vae-train" else adapt(records, method, settings)
    )
    assert not any(model.seen.marks([post["text"] for post in secret]))
    assert not any(b"zebra" in content for content in model.files().values())


def test_a_model_knows_what_it_and_its_ancestors_learned(drifting, linear_model):
    later = [r for r in drifting if r["slice"] != "t0" or int(r["id"][1:]) % 2]
    model = adapt(later, "pl", Settings(), model=linear_model)
    marks = {(post["split"], post["seen"]) for post in Predictor(model).annotate(drifting)}
    assert marks >= {("train", "label"), ("val", "label"), ("trans", "text"), ("test", False)}
    assert not marks & {("train", False), ("val", False), ("train", "text"), ("trans", False)}
