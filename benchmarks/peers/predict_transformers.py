"""Usage: predict_transformers.py ENCODER POSTS.jsonl. Float32, in batches sorted by length."""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from tadcli.text.normalise import NORMALISATIONS

name, path = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(name)
model = AutoModelForSequenceClassification.from_pretrained(name).eval()
posts = [json.loads(line) for line in Path(path).read_bytes().splitlines()]
texts = [NORMALISATIONS["short"](post["text"]) for post in posts]
ids = tokenizer(texts, truncation=True, max_length=128)["input_ids"]
order = sorted(range(len(posts)), key=lambda i: len(ids[i]))
with torch.inference_mode():
    for start in range(0, len(order), 32):
        chosen = order[start : start + 32]
        batch = tokenizer.pad({"input_ids": [ids[i] for i in chosen]}, return_tensors="pt")
        sure, best = model(**batch).logits.softmax(1).max(1)
        for i, confidence, label in zip(chosen, sure.tolist(), best.tolist(), strict=True):
            posts[i] |= {"prediction": label, "confidence": confidence}
sys.stdout.writelines(json.dumps(post) + "\n" for post in posts)
