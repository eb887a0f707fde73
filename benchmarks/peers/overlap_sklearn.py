"""Usage: overlap_sklearn.py POSTS"""

import sys
from pathlib import Path

import orjson
from sklearn.feature_extraction.text import CountVectorizer

with Path(sys.argv[1]).open("rb") as lines:
    texts = (orjson.loads(line)["text"] for line in lines)
    print(CountVectorizer(stop_words="english").fit_transform(texts).shape)
