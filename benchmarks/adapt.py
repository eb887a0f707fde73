"""`adapt --method jpv` against the same stages on Trainer, and `auto` against `train`."""

from benchmarks.harness import Bench
from benchmarks.predict import training
from benchmarks.train import race
from tadcli.models.settings import DEFAULT_ENCODER


def run(bench: Bench) -> None:
    race(bench, "jpv", DEFAULT_ENCODER, 4e-4, bench.tasks[:1])
    for task in bench.tasks:
        plain, adapted = (bench.time(training(bench, task, way)) for way in ("train", "adapt"))
        bench.show(f"cost of auto, {task}", "tadcli train", plain)
        bench.show(f"cost of auto, {task}", "tadcli adapt", adapted, plain)
