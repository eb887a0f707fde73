"""What 100 labels a period gain, by `backtest` over t1 to t4."""

from benchmarks.harness import Bench, both_scores, print_row, read


def run(bench: Bench) -> None:
    by_policy: dict[str, list[dict]] = {}
    for task in bench.tasks:
        options = f"--budget 100 --random --seeds {bench.seeds} {bench.encoder_option}"
        bench.time(f"tadcli backtest {options} {bench.sliced(task).name} -o backtest.jsonl")
        for row in read(bench.work / "backtest.jsonl"):
            if row["kind"] == "backtest":
                by_policy.setdefault(row["policy"], []).append(row | {"task": task})
    print_row("policy", *bench.tasks, "mean")
    for policy, rows in by_policy.items():
        cells = [both_scores([row for row in rows if row["task"] == task]) for task in bench.tasks]
        print_row(policy, *cells, both_scores(rows))
