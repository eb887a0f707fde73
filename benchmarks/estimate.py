"""How far the accuracy estimated without labels is from the true one, over t1 to t4."""

from statistics import mean

from benchmarks.harness import Bench, read
from benchmarks.predict import trained


def run(bench: Bench) -> None:
    for command in ("train", "adapt"):
        errors = {}
        for task in bench.tasks:
            predictions = f"{trained(bench, task, command)}.jsonl"
            bench.time(f"tadcli eval {predictions} -o scores.jsonl")
            first, *later = (r for r in read(bench.work / "scores.jsonl") if r["kind"] == "score")
            errors[task] = [
                mean(abs(row["estimated_accuracy"] - row["accuracy"]) for row in later),
                mean(abs(first["accuracy"] - row["accuracy"]) for row in later),
            ]
        errors["mean"] = list(map(mean, zip(*errors.values(), strict=True)))
        for task, (estimate, unchanged) in errors.items():
            print(f"{command}, {task}: off by {estimate:.1%}; assuming no decay, {unchanged:.1%}")
