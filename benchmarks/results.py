"""The study of each task for three seeds, and each method's mean over the tasks."""

from statistics import mean

from benchmarks.harness import Bench, read
from tadcli.study import RUNS

PERIODS = ("t0", "t1", "t2", "t3", "t4")


def studied(bench: Bench, task: str) -> dict[tuple[str, str], dict]:
    """The study's rows by method and slice. Its base models are in TASK.study/seed-N/base."""
    name = f"{task}.study"
    command = f"tadcli study --static --state {name} {bench.sliced(task).name} -o {name}.jsonl"
    return {
        (row["method"], row["slice"]): row for row in read(bench.made(f"{name}.jsonl", command))
    }


def _line(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")


def _last(row: dict) -> str:
    return f"{100 * row['accuracy']:.1f} ± {100 * row['accuracy_sd']:.1f}"


def run(bench: Bench) -> None:
    studies = {task: studied(bench, task) for task in bench.tasks}
    _line("method", *studies, "mean", "gain", "macro-F1", "t0")
    for method in RUNS:
        last = [rows[method, "t4"] for rows in studies.values()]
        means = (
            f"{100 * mean(row['accuracy'] for row in last):.1f}",
            f"{100 * mean(row['gain'] for row in last):+.1f}" if method != "train" else "",
            f"{100 * mean(row['macro_f1'] for row in last):.1f}",
            f"{100 * mean(rows[method, 't0']['accuracy'] for rows in studies.values()):.1f}",
        )
        _line(method, *map(_last, last), *means)

    _line("task", *PERIODS, "random split", "auto on t4")
    for task, rows in studies.items():
        decay = (f"{100 * rows['train', period]['accuracy']:.1f}" for period in (*PERIODS, "test"))
        gain = (100 * rows["auto", "t4"][field] for field in ("gain", "gain_low", "gain_high"))
        _line(task, *decay, "{:+.1f} ({:+.1f} to {:+.1f})".format(*gain))
