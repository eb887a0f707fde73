"""How far the accuracy estimated without labels is from the true one, and if its range holds it."""

from statistics import mean

from benchmarks.harness import Bench, read
from benchmarks.predict import trained


def _holds(row: dict) -> bool:
    return row["estimated_accuracy_low"] <= row["accuracy"] <= row["estimated_accuracy_high"]


def run(bench: Bench) -> None:
    for command in ("train", "adapt"):
        errors = {}
        scores = []
        for task in bench.tasks:
            predictions = f"{trained(bench, task, command)}.jsonl"
            bench.time(f"tadcli eval {predictions} -o scores.jsonl")
            first, *later = (r for r in read(bench.work / "scores.jsonl") if r["kind"] == "score")
            errors[task] = [
                mean(abs(row["estimated_accuracy"] - row["accuracy"]) for row in later),
                mean(abs(first["accuracy"] - row["accuracy"]) for row in later),
            ]
            scores += later
        errors["mean"] = list(map(mean, zip(*errors.values(), strict=True)))
        for task, (estimate, unchanged) in errors.items():
            print(f"{command}, {task}: off by {estimate:.1%}; assuming no decay, {unchanged:.1%}")
        for periods in (("t1", "t2", "t3"), ("t4",)):
            held = [_holds(row) for row in scores if row["slice"] in periods]
            print(f"{command}, {', '.join(periods)}: the range holds {sum(held)} of {len(held)}")
