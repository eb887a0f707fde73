"""Usage: predict_pipeline.py MODEL POSTS.jsonl. A transformers pipeline, in batches by length."""

import json
import sys
from pathlib import Path

from transformers import pipeline

classify = pipeline("text-classification", sys.argv[1])
posts = [json.loads(line) for line in Path(sys.argv[2]).read_bytes().splitlines()]
by_length = sorted(posts, key=lambda post: len(classify.tokenizer.encode(post["text"])))
answers = classify([post["text"] for post in by_length], truncation=True, batch_size=16)
for post, answer in zip(by_length, answers, strict=True):
    post["prediction"] = answer["label"]
sys.stdout.writelines(json.dumps(post) + "\n" for post in posts)
