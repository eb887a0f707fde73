"""The default `adapt`'s model against its export, on t4."""

import shutil

from benchmarks.harness import Bench, both_scores, print_row, scores
from benchmarks.predict import latest, trained


def run(bench: Bench) -> None:
    results: dict[str, list[dict]] = {"source": [], "export": []}
    for task in bench.tasks:
        models = {"source": trained(bench, task), "export": f"{task}.export"}
        shutil.rmtree(bench.work / models["export"], ignore_errors=True)
        options = f"--model {models['source']} --to transformers -o {models['export']}"
        bench.time(f"tadcli export {options} {bench.sliced(task).name}")  # it leaves t4 out
        for name, model in models.items():
            out = bench.work / f"{task}.{name}.jsonl"
            bench.time(f"tadcli predict --model {model} {latest(bench, task)} -o {out.name}")
            results[name].append(scores(out))
    print_row("t4", *bench.tasks, "mean")
    for name, rows in results.items():
        print_row(name, *(both_scores([row]) for row in rows), both_scores(rows))
