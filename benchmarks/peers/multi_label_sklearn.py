"""One-against-rest logistic regression on TF-IDF, with thresholds tuned on the validation posts.

Usage: multi_label_sklearn.py SLICED.jsonl > predictions.jsonl

It reads words, word pairs and letter grams. Balanced class weights did best on t1 to t3.
"""

import json
import sys
from itertools import compress
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MultiLabelBinarizer
from thresholds import tune_thresholds

posts = [json.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]
train = [post for post in posts if post["split"] == "train"]
val = [post for post in posts if post["split"] == "val"]
others = [post for post in posts if post["split"] != "train"]


def field(chosen, name):
    return [post[name] for post in chosen]


classes = MultiLabelBinarizer().fit(field(train, "label"))
features = make_union(
    TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
    TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True),
)
regression = LogisticRegression(
    class_weight="balanced", solver="liblinear", dual=True, random_state=0
)
model = make_pipeline(features, OneVsRestClassifier(regression))
model.fit(field(train, "text"), classes.transform(field(train, "label")))
thresholds = tune_thresholds(
    model.decision_function(field(val, "text")), classes.transform(field(val, "label"))
)
for post, scores in zip(others, model.decision_function(field(others, "text")), strict=True):
    prediction = list(compress(classes.classes_, scores >= thresholds))
    print(json.dumps({**post, "prediction": prediction}))
