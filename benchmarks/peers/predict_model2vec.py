"""model2vec's classifier, on static embeddings distilled from an encoder. JSONL in and out.

Usage: predict_model2vec.py distil ENCODER STATIC, then fit STATIC MODEL TAUGHT.jsonl,
then run MODEL POSTS.jsonl
"""

import sys
from pathlib import Path

import msgspec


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
    decoder, encoder = msgspec.json.Decoder(), msgspec.json.Encoder()
    with Path(path).open("rb") as stream:
        while lines := stream.readlines(2**20):
            posts = decoder.decode_lines(b"".join(lines))
            labels = classifier.predict([post["text"] for post in posts])
            for post, label in zip(posts, labels, strict=True):
                post["prediction"] = str(label)
            sys.stdout.buffer.write(encoder.encode_lines(posts))


{"distil": distil, "fit": fit, "run": run}[sys.argv[1]](*sys.argv[2:])
