"""`train` against Trainer with an encoder of BERTweet's size, on the first task."""

from benchmarks.harness import Bench
from benchmarks.train import race


def run(bench: Bench) -> None:
    race(bench, "train", "FacebookAI/roberta-base", 1e-4, bench.tasks[:1])
