"""Usage: eval_sklearn.py PREDICTIONS ENGINE"""

import sys

import pandas as pd
from sklearn.metrics import accuracy_score, f1_score

source, engine = sys.argv[1:]
options = {"dtype": False, "convert_dates": False} if engine == "ujson" else {}
posts = pd.read_json(source, lines=True, engine=engine, **options)
posts = posts.loc[~posts["split"].isin(["train", "val"]), ["model", "slice", "label", "prediction"]]
for (model, name), part in posts.groupby(["model", "slice"]):
    # scikit-learn is much faster on numbers than on strings.
    codes = pd.factorize(pd.concat([part["label"], part["prediction"]]))[0]
    labels, guesses = codes.reshape(2, -1)
    print(model, name, accuracy_score(labels, guesses), f1_score(labels, guesses, average="macro"))
