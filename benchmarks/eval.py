"""Scoring predictions with intervals, beside pandas and scikit-learn without them."""

import json
import random
from pathlib import Path

from benchmarks.harness import Bench, peer


def predictions(bench: Bench, size: int) -> Path:
    """Sliced posts with made-up predictions, seven in ten of them right."""
    path = bench.work / f"predicted-{size}.jsonl"
    if not path.exists():
        draft, rng = path.with_suffix(".part"), random.Random(0)
        with bench.posts(size).open("rb") as lines, draft.open("w", encoding="utf-8") as out:
            for number, post in enumerate(map(json.loads, lines)):
                guess = post["label"] if rng.random() < 0.55 else rng.choice("abc")
                post |= {"slice": f"t{5 * number // size}", "split": "test", "prediction": guess}
                post |= {"confidence": round(rng.uniform(0.4, 1), 4), "model": "m", "seen": False}
                out.write(json.dumps(post, ensure_ascii=False) + "\n")
        draft.replace(path)
    return path


def run(bench: Bench) -> None:
    for size in bench.sizes:
        posts, job = predictions(bench, size).name, f"eval, {size:,} predictions"
        peers = {
            "pandas, scikit-learn": f"{peer('eval_sklearn')} {posts} ujson",
            "the same, pyarrow reader": f"{peer('eval_sklearn')} {posts} pyarrow",
        }
        piped = {"tadcli, from a pipe": f"cat {posts} | tadcli eval"}
        bench.compare(job, f"tadcli eval {posts}", piped | (peers if size <= 2_000_000 else {}))
