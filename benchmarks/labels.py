"""What 100 fresh labels add to `auto` on t4: those that `suggest` picks, and random ones of t3."""

from random import Random
from statistics import mean

from benchmarks.harness import Bench, read
from benchmarks.results import studied
from tadcli.analysis.suggest import suggest
from tadcli.learning.methods import adapt
from tadcli.models.predictor import Predictor
from tadcli.models.settings import Settings

SEEDS, LABELS = 3, 100


def measure(bench: Bench, task: str, seed: int, arm: str) -> float:
    posts = read(bench.sliced(task))
    base = Predictor.load(bench.work / f"{task}.study/seed-{seed}/base")
    if arm == "suggested":
        ids = {post["id"] for post in suggest(posts, base, LABELS, seed)}
        answers = [post for post in posts if post["id"] in ids]
    else:
        answers = Random(seed).sample([post for post in posts if post["slice"] == "t3"], LABELS)
    model = adapt(posts, settings=Settings(seed=seed), model=base.model, labels=answers)
    last = Predictor(model).annotate([post for post in posts if post["slice"] == "t4"])
    return mean(post["prediction"] == post["label"] for post in last if post["seen"] != "label")


def score(bench: Bench, task: str, seed: int, arm: str) -> float:
    kept = bench.work / f"{task}.{arm}-{seed}.accuracy"
    if not kept.exists():
        kept.write_text(str(measure(bench, task, seed, arm)))
    return float(kept.read_text())


def run(bench: Bench) -> None:
    table = {}
    for task in bench.tasks:
        rows = studied(bench, task)
        table[task] = [rows[method, "t4"]["accuracy"] for method in ("train", "auto")]
        for arm in ("random", "suggested"):
            table[task].append(mean(score(bench, task, seed, arm) for seed in range(SEEDS)))
    table["mean"] = list(map(mean, zip(*table.values(), strict=True)))
    for task, row in table.items():
        print("{}: train {:.1%}, auto {:.1%}, random {:.1%}, suggested {:.1%}".format(task, *row))
