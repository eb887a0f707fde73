"""model2vec's classifier, on static embeddings distilled from an encoder. JSONL in and out.

Usage: predict_model2vec.py distil ENCODER STATIC, then fit STATIC MODEL TAUGHT.jsonl,
then run MODEL POSTS.jsonl
"""

import sys
from pathlib import Path

import msgspec
from stream import annotate_file


def distil(encoder, folder):
    from model2vec.distill import distill

    distill(encoder).save_pretrained(folder)


def fit(static, model, path):
    """On the gold labels of the train split and on the pseudo-labels, with early stopping."""
    from model2vec.train import StaticModelForClassification

    posts = msgspec.json.Decoder().decode_lines(Path(path).read_bytes())
    train = [(post["text"], post["label"]) for post in posts if post["split"] == "train"]
    train += [(post["text"], post["pseudo_label"]) for post in posts if post.get("pseudo_label")]
    texts, labels = map(list, zip(*train, strict=True))
    classifier = StaticModelForClassification.from_pretrained(path=static)
    classifier.fit(texts, labels).to_pipeline().save_pretrained(model)


def run(model, path):
    from model2vec.inference import StaticModelPipeline

    classifier = StaticModelPipeline.from_pretrained(model)

    def annotate(posts):
        labels = classifier.predict([post["text"] for post in posts])
        for post, label in zip(posts, labels, strict=True):
            post["prediction"] = str(label)

    annotate_file(path, annotate)


{"distil": distil, "fit": fit, "run": run}[sys.argv[1]](*sys.argv[2:])
