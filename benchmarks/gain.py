"""What `auto` gains over `train`, and how much of that its recipe brings without newer posts."""

from benchmarks.harness import Bench
from benchmarks.results import print_methods


def run(bench: Bench) -> None:
    print_methods(bench, ("train", "control", "auto"))
