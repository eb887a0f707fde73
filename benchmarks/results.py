"""The study of each task, and each method's mean over the tasks."""

from benchmarks.harness import Bench, both_scores, print_row, read
from tadcli.study import RUNS

PERIODS = ("t0", "t1", "t2", "t3", "t4")


def studied(bench: Bench, task: str, methods: tuple[str, ...]) -> dict[tuple[str, str], dict]:
    """The study's rows by method and slice. It does only the work that its folder lacks."""
    name = f"{task}.study"
    options = f"--seeds {bench.seeds} --state {name} " + " ".join(f"--method {m}" for m in methods)
    bench.time(f"tadcli study {options} {bench.sliced(task).name} -o {name}.jsonl")
    return {(row["method"], row["slice"]): row for row in read(bench.work / f"{name}.jsonl")}


def print_methods(bench: Bench, methods: tuple[str, ...]) -> None:
    studies = {task: studied(bench, task, methods) for task in bench.tasks}
    print_row("t4", *studies, "mean")
    for method in methods:
        last = [rows[method, "t4"] for rows in studies.values()]
        print_row(method, *(both_scores([row]) for row in last), both_scores(last))
    print_row("train", *PERIODS)
    for task, rows in studies.items():
        print_row(task, *(both_scores([rows["train", period]]) for period in PERIODS))


def run(bench: Bench) -> None:
    print_methods(bench, RUNS)
