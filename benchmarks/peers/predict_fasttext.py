"""fastText with word pairs, JSONL in and out.

Usage: predict_fasttext.py fit MODEL TAUGHT.jsonl, then predict_fasttext.py run MODEL POSTS.jsonl
"""

import random
import re
import sys
import tempfile
from pathlib import Path

import fasttext
import msgspec
from stream import annotate_file

WORD = re.compile(r"[#@]?\w+|[^\w\s]")


def tokens(post):
    return " ".join(WORD.findall(post["text"].lower()))


def fit(model, path):
    """On the train split and the pseudo-labels, with the settings that do best on validation."""
    posts = msgspec.json.Decoder().decode_lines(Path(path).read_bytes())
    lines = {"train": [], "val": []}
    for post in posts:
        if post["split"] in lines:
            lines[post["split"]].append(f"__label__{post['label']} {tokens(post)}\n")
        elif post.get("pseudo_label"):
            lines["train"].append(f"__label__{post['pseudo_label']} {tokens(post)}\n")
    random.Random(0).shuffle(lines["train"])  # fastText learns them in the order of the file
    with tempfile.TemporaryDirectory() as folder:
        for split, own in lines.items():
            Path(folder, split).write_text("".join(own), "utf-8")
        usual = {"epoch": 25, "wordNgrams": 2, "bucket": 200_000, "thread": 1, "verbose": 0}
        fitted = (
            fasttext.train_supervised(f"{folder}/train", lr=r, **usual) for r in (0.1, 0.5, 1)
        )
        max(fitted, key=lambda fit: fit.test(f"{folder}/val")[1]).save_model(model)


def run(model, path):
    classifier = fasttext.load_model(model)

    def annotate(posts):
        labels, scores = classifier.predict([tokens(post) for post in posts])
        for post, label, score in zip(posts, labels, scores, strict=True):
            post |= {"prediction": label[0][9:], "confidence": float(score[0])}

    annotate_file(path, annotate)


{"fit": fit, "run": run}[sys.argv[1]](*sys.argv[2:])
