"""`predict` with the default `adapt`'s model: its speed, and what its shortcuts cost."""

import json
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench, both_scores, peer, print_row, read, scores
from tadcli.models.settings import DEFAULT_ENCODER

SMALL, LARGE = 5_000, 50_000  # posts
BINS = 10  # of confidence, for the expected calibration error


def training(bench: Bench, task: str, command: str, options: str = "") -> str:
    name = f"{task}.{command}"
    return f"tadcli {command} {options} --save {name} {bench.sliced(task).name} -o {name}.jsonl"


def trained(bench: Bench, task: str, command: str = "adapt") -> str:
    """The folder of a task's model. Its predictions lie beside it, as a JSONL file."""
    options = f"--model {trained(bench, task, 'train')}" if command == "adapt" else ""
    return bench.made(f"{task}.{command}.jsonl", training(bench, task, command, options)).stem


def latest(bench: Bench, task: str) -> str:
    """The file of a task's t4, which no model has seen."""
    name = f"{task}.t4.jsonl"
    return bench.made(name, f"""grep '"slice":"t4"' {bench.sliced(task).name} > {name}""").name


def repeated(bench: Bench, task: str, count: int) -> str:
    """So many posts of t4. A cascade's speed depends on the posts, so they are the task's own."""
    path = bench.work / f"{task}.t4-{count}.jsonl"
    posts = islice(cycle(read(bench.work / latest(bench, task))), count)
    path.write_text("".join(json.dumps(post) + "\n" for post in posts))
    return path.name


def onnx_peers(bench: Bench, posts: str) -> dict[str, str]:
    script = peer("predict_onnx")
    bench.made("onnx/usual.onnx", f"{script} export {DEFAULT_ENCODER} onnx")
    return {
        f"ONNX Runtime, {way}": f"{script} run onnx {way} {posts}" for way in ("usual", "tuned")
    }


def time_predict(bench: Bench, job: str, model: str, posts: str) -> None:
    ours = f"tadcli predict --model {model} {posts}"
    bench.compare(f"predict {job}", ours, onnx_peers(bench, posts))


def calibration_error(predictions: Path) -> float:
    posts = read(predictions)
    confidence = np.array([post["confidence"] for post in posts])
    right = np.array([post["prediction"] == post["label"] for post in posts])
    gaps = np.bincount((BINS * confidence).astype(int), confidence - right)
    return np.abs(gaps).sum() / len(posts)


def compare_with_exact(bench: Bench) -> None:
    print_row("t4", "same answer", "default", "--exact", "calibration error", "with --exact")
    fast, exact = bench.work / "fast.jsonl", bench.work / "exact.jsonl"
    for task in bench.tasks:
        command = f"tadcli predict --model {trained(bench, task)} {latest(bench, task)}"
        bench.time(f"{command} -o {fast.name} && {command} --exact -o {exact.name}")
        pairs = zip(read(fast), read(exact), strict=True)
        same = np.mean([one["prediction"] == other["prediction"] for one, other in pairs])
        both = [both_scores([scores(path)]) for path in (fast, exact)]
        errors = [f"{100 * calibration_error(path):.1f}" for path in (fast, exact)]
        print_row(task, f"{same:.1%}", *both, *errors)


def run(bench: Bench) -> None:
    compare_with_exact(bench)
    first = bench.tasks[0]
    ours, one = f"tadcli predict --model {trained(bench, first)}", repeated(bench, first, 1)
    peers = onnx_peers(bench, one)
    peers["transformers pipeline"] = f"{peer('predict_pipeline')} onnx {one}"
    bench.compare("predict 1 post", f"{ours} {one}", peers)

    jobs = [(f"{task}, {SMALL:,}", task, repeated(bench, task, SMALL)) for task in bench.tasks]
    jobs.append((f"{first}, {SMALL:,} off topic", first, repeated(bench, bench.tasks[-1], SMALL)))
    jobs.append((f"{first}, {LARGE:,}", first, repeated(bench, first, LARGE)))
    for job, task, posts in jobs:
        time_predict(bench, job, trained(bench, task), posts)
