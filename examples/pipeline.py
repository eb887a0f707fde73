"""The same pipeline from Python. Usage: pipeline.py POSTS.jsonl [ENCODER]"""

import sys

from tadcli.analysis.scores import evaluate
from tadcli.analysis.slicing import slice_records
from tadcli.learning.methods import adapt, train
from tadcli.models.predictor import Predictor
from tadcli.models.settings import Settings
from tadcli.records.jsonl import Source

posts = list(slice_records(Source(sys.argv[1]), ratio=0.4))
base = train(posts, Settings(*sys.argv[2:]))
adapted = adapt(posts, model=base)
adapted.save("adapted")

predictions = Predictor(base).annotate(posts) + Predictor(adapted).annotate(posts)
for row in evaluate(predictions):
    if row["kind"] == "score":
        print(f"{row['model']:<14}{row['slice']}  {row['accuracy']:.1%}")
