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
    short, out = encoder.split("/")[-1], bench.work / "predicted.jsonl"
    results: dict[str, list[tuple[Timing, float, float]]] = {}

    def show(job: str, chosen: slice) -> None:
        mine = None
        for tool, runs in results.items():
            timings, earlier, last = zip(*runs[chosen], strict=True)
            total = Timing(sum(t.seconds for t in timings), max(t.megabytes for t in timings))
            note = f"t1 to t3 {mean(earlier):.1%}, t4 {mean(last):.1%}"
            bench.show(f"{method} {job}, {short}", tool, total, mine, note)
            mine = total

    for task in tasks:
        posts, model = bench.sliced(task).name, f"{task}.{method}.{short}"
        theirs = f"{peer('trainer')} {posts} {encoder} {rate} {precision()} {method}"
        commands = {
            "tadcli": f"tadcli {ours} --encoder {encoder} --save {model} {posts}",
            f"Trainer, {precision()}": theirs,
        }
        for tool, command in commands.items():
            timing = bench.time(f"{command} > {out.name}")
            scores = accuracy(out, ("t1", "t2", "t3")), accuracy(out)
            results.setdefault(tool, []).append((timing, *scores))
        show(task, slice(-1, None))
    if len(tasks) > 1:
        show("all tasks", slice(None))


def run(bench: Bench) -> None:
    race(bench, "train", DEFAULT_ENCODER, 1e-4, bench.tasks)
