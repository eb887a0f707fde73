"""How long `--help` takes, against importing click."""

import sys

from benchmarks.harness import Bench

REPEATS = 20


def run(bench: Bench) -> None:
    def repeated(command: str) -> str:
        return f"for i in $(seq {REPEATS}); do {command}; done"

    peers = {"import click": repeated(f"{sys.executable} -c 'import click'")}
    bench.compare(f"--help, {REPEATS} times", repeated("tadcli --help"), peers)
