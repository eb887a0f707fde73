"""`train` against the transformers Trainer, with the same layers and rate."""

import torch

from benchmarks.harness import Bench, Timing, both_scores, peer, scores
from tadcli.models.device import choose_device, mixed_precision
from tadcli.models.settings import DEFAULT_ENCODER


def precision() -> str:
    """Trainer gets bfloat16 wherever tadcli uses it. That is not its default, but its best."""
    with mixed_precision(device := choose_device("auto")):
        return "bfloat16" if torch.is_autocast_enabled(device.type) else "float32"


def race(bench: Bench, method: str, encoder: str, rate: float, tasks: tuple[str, ...]) -> None:
    ours = "train" if method == "train" else f"adapt --method {method}"
    short, out = encoder.split("/")[-1], bench.work / "predicted.jsonl"
    results: dict[str, list[tuple[Timing, dict, dict]]] = {}

    def show(job: str, chosen: slice) -> None:
        mine = None
        for tool, runs in results.items():
            timings, earlier, last = zip(*runs[chosen], strict=True)
            total = Timing(sum(t.seconds for t in timings), max(t.megabytes for t in timings))
            note = f"t1 to t3 {both_scores(earlier)}, t4 {both_scores(last)}"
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
            earlier = scores(out, ("t1", "t2", "t3"))
            results.setdefault(tool, []).append((timing, earlier, scores(out)))
        show(task, slice(-1, None))
    if len(tasks) > 1:
        show("all tasks", slice(None))


def run(bench: Bench) -> None:
    race(bench, "train", DEFAULT_ENCODER, 4e-4, bench.tasks)
