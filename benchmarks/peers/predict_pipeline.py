"""Usage: predict_pipeline.py ENCODER POSTS.jsonl. The usual script for a few posts."""

import json
import sys
from pathlib import Path

from transformers import pipeline

classify = pipeline("text-classification", sys.argv[1])
for line in Path(sys.argv[2]).read_bytes().splitlines():
    post = json.loads(line)
    print(json.dumps(post | classify(post["text"], truncation=True)[0]))
