"""Run tadcli beside its peers, and print times, peak memory and ratios."""

import argparse
import importlib
import multiprocessing
import pkgutil
import tempfile
from pathlib import Path

from benchmarks.harness import TASKS, Bench
from tadcli.learning.recipe import recipe_checksum

modules = pkgutil.iter_modules([str(Path(__file__).parent)])
jobs = [module.name for module in modules if module.name not in ("__main__", "harness")]

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="folder of the benchmark tasks")
parser.add_argument("--only", nargs="+", choices=jobs, default=jobs)
parser.add_argument("--sizes", nargs="+", type=int, default=[1_000, 100_000, 1_000_000])
parser.add_argument("--tasks", nargs="+", choices=list(TASKS), default=list(TASKS))
parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir()) / "tadcli-bench")
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--encoder", help="for the jobs that score, as rounds and labels do")
parser.add_argument("--rounds", type=int, default=3, help="of timings, for short jobs")
args = parser.parse_args()

work = args.work.resolve() / recipe_checksum()  # so that no model or result of other code is reused
work.mkdir(parents=True, exist_ok=True)
bench = Bench(
    args.data.resolve(),
    work,
    tuple(args.sizes),
    tuple(args.tasks),
    args.seeds,
    args.encoder,
    args.rounds,
)


def run(job: str) -> None:
    importlib.import_module(f"benchmarks.{job}").run(bench)


for job in args.only:
    # A command's peak memory starts from its parent's, so no job's imports may reach the next.
    process = multiprocessing.get_context("fork").Process(target=run, args=(job,))
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(f"The {job} benchmark failed.")
