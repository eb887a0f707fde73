"""Several labels a post: `train` against two peers, `adapt`, and 100 labels a period."""

import json
import shlex
from pathlib import Path

from benchmarks.harness import MULTI_LABEL_TASKS, Bench, peer, print_row, read, scores
from benchmarks.predict import SMALL, repeated, time_predict
from benchmarks.train import precision

TRAINER_RATE = 4e-4  # tadcli's own, for both default encoders


def describe_scores(predictions: Path) -> str:
    last = scores(predictions)
    return f"t4 micro-F1 {last['micro_f1']:.1%}, macro-F1 {last['macro_f1']:.1%}"


def race(bench: Bench, task: str, posts: str) -> None:
    model, out = f"{task}.train", bench.work / "predicted.jsonl"
    ours = bench.time(f"tadcli train {bench.encoder_option} --save {model} {posts} > {out.name}")
    bench.show(f"train, {task}", "tadcli", ours, note=describe_scores(out))

    member = json.loads((bench.work / model / "model.json").read_bytes())["members"][0]
    peers = {"scikit-learn": f"{peer('multi_label_sklearn')} {posts}"}
    if member["architecture"] == "bert":
        options = f"{shlex.quote(member['encoder'])} {TRAINER_RATE} {precision()} train"
        peers[f"Trainer, {precision()}"] = f"{peer('trainer')} {posts} {options}"
    for tool, command in peers.items():
        timing = bench.time(f"{command} > {out.name}")
        bench.show(f"train, {task}", tool, timing, ours, describe_scores(out))

    timing = bench.time(f"tadcli adapt --model {model} --save {task}.adapt {posts} > {out.name}")
    bench.show(f"adapt --model, {task}", "tadcli", timing, note=describe_scores(out))


def backtest(bench: Bench, task: str, posts: str) -> None:
    options = f"--budget 100 --seeds {bench.seeds} {bench.encoder_option}"
    bench.time(f"tadcli backtest {options} {posts} -o backtest.jsonl")
    print_row(f"{task}, micro-F1 / macro-F1", "t1", "t2", "t3", "t4", "t1 to t4")
    by_policy: dict[str, list[str]] = {}
    for row in read(bench.work / "backtest.jsonl"):
        cell = f"{100 * row['micro_f1']:.1f} / {100 * row['macro_f1']:.1f}"
        by_policy.setdefault(row["policy"], []).append(cell)
    for policy, cells in by_policy.items():
        print_row(policy, *cells)


def run(bench: Bench) -> None:
    files = {task: bench.sliced(task).name for task in MULTI_LABEL_TASKS}
    for task, file in files.items():
        race(bench, task, file)
    posts = repeated(bench, "trecis", SMALL)  # its encoder is the peers' too
    time_predict(bench, f"trecis, {SMALL:,}", "trecis.adapt", posts)
    for task, file in files.items():
        backtest(bench, task, file)
