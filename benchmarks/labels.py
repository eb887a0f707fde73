"""What 100 fresh labels add to `auto` on t4: those that `suggest` picks, and random ones of t3."""

import json
from random import Random
from statistics import mean

from benchmarks.harness import Bench, accuracy, read
from benchmarks.results import studied

SEEDS, LABELS = 3, 100


def score(bench: Bench, task: str, seed: int, arm: str) -> float:
    posts, name = bench.sliced(task), f"{task}.{arm}-{seed}"
    given = f"--model {task}.study/seed-{seed}/base --seed {seed} {posts.name}"
    if arm == "suggested":
        asked = bench.made(f"{name}.asked", f"tadcli suggest -n {LABELS} {given} -o {name}.asked")
        ids = {post["id"] for post in read(asked)}
        chosen = [post for post in read(posts) if post["id"] in ids]
    else:
        chosen = Random(seed).sample([p for p in read(posts) if p["slice"] == "t3"], LABELS)
    answers = ({field: post[field] for field in ("id", "text", "label")} for post in chosen)
    (bench.work / f"{name}.labels").write_text("".join(json.dumps(a) + "\n" for a in answers))
    adapt = f"tadcli adapt --labels {name}.labels {given} --save {task}.{arm} -o {name}.jsonl"
    return accuracy(bench.made(f"{name}.jsonl", adapt))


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
