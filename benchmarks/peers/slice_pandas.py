"""Usage: slice_pandas.py POSTS OUT ENGINE"""

import sys

import numpy as np
import pandas as pd

source, target, engine = sys.argv[1:]
options = {"dtype": False, "convert_dates": False} if engine == "ujson" else {}
posts = pd.read_json(source, lines=True, engine=engine, **options)
posts = posts.sort_values("created_at", kind="stable", ignore_index=True)
history = round(0.4 * len(posts))
period = np.maximum(0, 1 + (np.arange(len(posts)) - history) * 4 // (len(posts) - history))
lots = pd.util.hash_pandas_object(posts["text"][:history].str.lower(), index=False) % 10
split = np.where(period == 4, "test", "trans")
split[:history] = np.select([lots < 8, lots < 9], ["train", "val"], "test")
posts["slice"], posts["split"] = np.array([f"t{i}" for i in range(5)])[period], split
posts.to_json(
    target, orient="records", lines=True, force_ascii=False, date_format="iso", date_unit="s"
)
