"""How well 100 labels from `suggest` measure a period: errors, bias and coverage, by many draws."""

import logging
import shlex
from collections import Counter, defaultdict
from statistics import fmean

import numpy as np

from benchmarks.harness import Bench, read
from benchmarks.predict import trained
from tadcli.analysis.scores import evaluate
from tadcli.analysis.shares import estimate_shares
from tadcli.analysis.suggest import draw_sample, draw_sample_of_lists
from tadcli.progress import log
from tadcli.records.keys import post_keys
from tadcli.records.record import classes_in, label_key, read_label

LABELS, DRAWS = 100, 100
PERIODS = ("t1", "t2", "t3", "t4")
RARE = 0.05  # of the period's posts


def _holds(row: dict, field: str, truth: float) -> bool:
    return row[f"{field}_low"] <= truth <= row[f"{field}_high"]


def _is_right(post: dict) -> bool:
    return label_key(post["label"]) == label_key(post["prediction"])


def _without_labels(posts: list[dict]) -> list[dict]:
    return [post | {"label": None} for post in posts]


def _distance(shares: Counter, true_shares: Counter) -> float:
    """Half the summed errors of all classes."""
    return ((shares - true_shares) + (true_shares - shares)).total() / 2


def _draw_sheet(posts: list[dict], probabilities: np.ndarray, seed: int) -> list[dict]:
    """As `suggest` draws it, without predicting the posts again for each draw."""
    keys = post_keys(post["text"] for post in posts)
    _, first, copies = np.unique(keys, return_index=True, return_counts=True)
    rng = np.random.default_rng(seed)
    if isinstance(posts[0]["prediction"], list):
        chosen, weights = draw_sample_of_lists([posts[i] for i in first], copies, LABELS, rng)
    else:
        chosen, weights = draw_sample(probabilities[first], copies, LABELS, rng)
    return [
        {"text": posts[place]["text"], "label": posts[place]["label"], "weight": weight}
        for place, weight in zip(first[chosen], weights.tolist(), strict=True)
    ]


def measure(
    posts: list[dict], probabilities: np.ndarray, draws: int, found: dict[str, list[float]]
) -> None:
    """Add to `found` what the draws show for one period's predicted and labelled posts."""
    truth, *classes = evaluate(posts, per_class=True)
    recalls = {row["label"]: row["recall"] for row in classes if row["n"]}
    shares = Counter({row["label"]: row["n"] / len(posts) for row in classes})
    hidden = _without_labels(posts)
    for seed in range(draws):
        sheet = _draw_sheet(posts, probabilities, seed)
        score, *classes = evaluate(
            hidden, labels=sheet, new_classes=shares, per_class=True, seed=seed
        )
        for field in filter(truth.__contains__, ("accuracy", "micro_f1", "macro_f1")):
            found[f"{field} error"].append(abs(score[field] - truth[field]))
            found[f"{field} bias"].append(score[field] - truth[field])
            found[f"{field} coverage"].append(_holds(score, field, truth[field]))
        for row in classes:
            if row["recall"] is not None:
                found["recall coverage"].append(_holds(row, "recall", recalls[row["label"]]))

        estimates = estimate_shares(hidden, labels=sheet, new_classes=shares, seed=seed)
        rows = {row["label"]: row for row in estimates}
        estimated = Counter({label: row["share"] for label, row in rows.items()})
        counted = Counter({label: row["predicted_share"] for label, row in rows.items()})
        found["shares error"].append(_distance(estimated, shares))
        found["shares error, counting predictions"].append(_distance(counted, shares))
        for label, row in rows.items():
            kind = "rare" if shares[label] < RARE else "common"
            found[f"{kind} share bias"].append(row["share"] - shares[label])
            found[f"{kind} share coverage"].append(_holds(row, "share", shares[label]))

        drawn = np.random.default_rng(seed).choice(posts, LABELS, replace=False).tolist()
        accuracy = fmean(map(_is_right, drawn))
        labels = Counter(name for post in drawn for name in classes_in(read_label(post["label"])))
        random_shares = Counter({label: count / LABELS for label, count in labels.items()})
        found["accuracy error, random labels"].append(abs(accuracy - truth["accuracy"]))
        found["shares error, random labels"].append(_distance(random_shares, shares))


def differs_from_ppi_py(posts: list[dict], probabilities: np.ndarray) -> float:
    """By how much the accuracy from one sheet differs from that of `ppi_mean_pointestimate`."""
    from ppi_py import ppi_mean_pointestimate

    sheet = _draw_sheet(posts, probabilities, 0)
    by_text = {post["text"]: post for post in posts}
    drawn = [by_text[row["text"]] for row in sheet]
    theirs = ppi_mean_pointestimate(
        np.array(list(map(_is_right, drawn)), float),
        np.array([post["confidence"] for post in drawn]),
        np.array([post["confidence"] for post in posts]),
        w=np.array([row["weight"] for row in sheet]),
        lam=1,
    )
    classes = {name for row in sheet for name in classes_in(read_label(row["label"]))}
    ours = evaluate(_without_labels(posts), labels=sheet, new_classes=classes)[0]["accuracy"]
    return abs(ours - theirs.item())


def measure_task(bench: Bench, model: str, sliced: str) -> dict[str, float]:
    name = f"{model}.probabilities.jsonl"
    later = f"""grep -v '"slice":"t0"' {sliced}"""
    command = f"{later} | tadcli predict --probabilities --model {model} -o {name}"
    predicted = [post for post in read(bench.made(name, command)) if post["seen"] != "label"]
    found: dict[str, list[float]] = defaultdict(list)
    for period in PERIODS:
        posts = [post for post in predicted if post["slice"] == period]
        probabilities = np.array([list(post["probabilities"].values()) for post in posts])
        measure(posts, probabilities, DRAWS, found)
        found["difference from ppi_py"].append(differs_from_ppi_py(posts, probabilities))
    return {name: fmean(values) for name, values in found.items()}


def measure_lists(bench: Bench, task: str = "trecis") -> dict[str, float]:
    """A multi-label task, with a linear model."""
    posts, sliced = shlex.quote(str(bench.task(task))), f"{task}.sheets.jsonl"
    bench.made(sliced, f"tadcli slice --ratio 0.4 {posts} -o {sliced}")
    model = bench.made(
        f"{task}.sheets", f"tadcli train --encoder linear --save {task}.sheets {sliced}"
    )
    return measure_task(bench, model.name, sliced)


def run(bench: Bench) -> None:
    log.setLevel(logging.ERROR)  # each draw would warn of the same new classes
    print("trecis:", {name: round(100 * value, 2) for name, value in measure_lists(bench).items()})
    table = {}
    for task in bench.tasks:
        table[task] = measure_task(bench, trained(bench, task, "train"), bench.sliced(task).name)
    for name in dict.fromkeys(name for row in table.values() for name in row):
        values = {task: row[name] for task, row in table.items() if name in row}
        values["mean"] = fmean(values.values())
        print(
            f"{name}: " + ", ".join(f"{task} {100 * value:.2f}" for task, value in values.items())
        )
