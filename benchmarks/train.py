"""`train` against the transformers Trainer, with accuracy on t4."""

from statistics import mean

import torch

from benchmarks.harness import Bench, Timing, accuracy, peer
from tadcli.models.device import choose_device, mixed_precision
from tadcli.models.settings import DEFAULT_ENCODER


def precision() -> str:
    """Trainer gets bfloat16 wherever tadcli uses it. That is not its default, but its best."""
    with mixed_precision(device := choose_device("auto")):
        return "bfloat16" if torch.is_autocast_enabled(device.type) else "float32"


def race(bench: Bench, method: str, encoder: str, rate: float, tasks: tuple[str, ...]) -> None:
    ours = "train" if method == "train" else f"adapt --method {method}"
    short = encoder.split("/")[-1]
    results: dict[str, list[tuple[Timing, float]]] = {}
    for task in tasks:
        posts, out = bench.sliced(task).name, bench.work / "predicted.jsonl"
        model = f"{task}.{method}.{short}"
        theirs = f"{peer('trainer')} {posts} {encoder} {rate} {precision()} {method}"
        commands = {
            "tadcli": f"tadcli {ours} --encoder {encoder} --save {model} {posts}",
            f"Trainer, {precision()}": theirs,
        }
        for tool, command in commands.items():
            timing, score = bench.time(f"{command} > {out.name}"), accuracy(out)
            results.setdefault(tool, []).append((timing, score))
            mine = None if tool == "tadcli" else results["tadcli"][-1][0]
            bench.show(f"{method} {task}, {short}", tool, timing, mine, f"t4 {score:.1%}")
    if len(tasks) > 1:
        totals = {
            tool: Timing(sum(t.seconds for t, _ in runs), max(t.megabytes for t, _ in runs))
            for tool, runs in results.items()
        }
        for tool, runs in results.items():
            note = f"mean t4 {mean(score for _, score in runs):.1%}"
            mine = None if tool == "tadcli" else totals["tadcli"]
            bench.show(f"{method} all tasks, {short}", tool, totals[tool], mine, note)


def run(bench: Bench) -> None:
    race(bench, "train", DEFAULT_ENCODER, 1e-4, bench.tasks)
