"""Whole-process timing, and the inputs that the benchmarks share."""

import json
import os
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from statistics import mean

# How each benchmark task is cut into history and later slices.
TASKS = {
    "stance": "--ratio 0.4",
    "hashtag": "--cut 2021-10-01",
    "crisis": "--ratio 0.4",
    "claims": "--ratio 0.6",
    "hate": "--ratio 0.6",
    "tweettopic": "--cut 2020-09-01",
    "humaid": "--ratio 0.4",
}
MULTI_LABEL_TASKS = {"trecis": "--ratio 0.4", "xtopic": "--ratio 0.6"}
ROUNDS_SECONDS = 60  # no round of timings starts after so many


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    megabytes: float  # peak memory of the largest process


def peer(script: str) -> str:
    """The command that runs a script of `peers/`."""
    return shlex.join([sys.executable, str(Path(__file__).parent / "peers" / f"{script}.py")])


def python(code: str) -> str:
    """The command that runs this code after `import tadcli`."""
    return shlex.join([sys.executable, "-c", f"import tadcli; {code}"])


def read(path: Path) -> list[dict]:
    with path.open("rb") as lines:
        return [json.loads(line) for line in lines]


def scores(predictions: Path, periods: tuple[str, ...] = ("t4",)) -> dict[str, float]:
    from tadcli.analysis.runs import score_run

    posts = [post for post in read(predictions) if post["slice"] in periods]
    return score_run([post["label"] for post in posts], [post["prediction"] for post in posts])


def both_scores(rows: list[dict]) -> str:
    """Mean accuracy and mean macro-F1."""
    return " / ".join(f"{100 * mean(row[f] for row in rows):.1f}" for f in ("accuracy", "macro_f1"))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


@dataclass(frozen=True)
class Bench:
    data: Path  # the folder of the benchmark tasks
    work: Path  # scratch folder; inputs made here are reused
    sizes: tuple[int, ...]  # numbers of posts to time the streaming commands on
    tasks: tuple[str, ...]
    seeds: int
    encoder: str | None  # for the jobs that score, as `rounds` and `labels` do
    rounds: int = 3  # of timings; each tool's best counts

    @property
    def encoder_option(self) -> str:
        return f"--encoder {shlex.quote(self.encoder)}" if self.encoder else ""

    def time(self, command: str) -> Timing:
        """Run a shell pipeline in the scratch folder."""
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        log = self.work / "stderr.log"
        with log.open("wb") as errors:
            start = time.perf_counter()
            child = subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", command],
                cwd=self.work,
                env=os.environ | {"PATH": path, "ORT_DISABLE_TELEMETRY": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
        if status:
            raise SystemExit(f"{command}\nfailed:\n{log.read_text()[-2000:]}")
        return Timing(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))

    def compare(self, job: str, ours: str, peers: dict[str, str]) -> Timing:
        """Time our command and each peer's in turns, and print how many times faster ours is."""
        commands = {"tadcli": ours, **peers}
        runs: dict[str, list[Timing]] = {name: [] for name in commands}
        start = time.perf_counter()
        while len(runs["tadcli"]) < self.rounds and time.perf_counter() - start < ROUNDS_SECONDS:
            for name, command in commands.items():
                runs[name].append(self.time(command))
        mine = min(runs["tadcli"])
        for name, timings in runs.items():
            self.show(job, name, min(timings), mine if name in peers else None)
        return mine

    def show(
        self, job: str, tool: str, timing: Timing, ours: Timing | None = None, note: str = ""
    ) -> None:
        ratio = f"{timing.seconds / ours.seconds:.2f}x" if ours else ""
        cost = f"{timing.seconds:>8.2f} s{timing.megabytes:>7.0f} MB"
        print(f"{job:<36}{tool:<26}{cost}{ratio:>9}  {note}", flush=True)

    def made(self, name: str, command: str) -> Path:
        """A file or folder of the scratch folder, made by `command` unless it exists."""
        if not (self.work / name).exists():
            self.time(command)
        return self.work / name

    def task(self, name: str) -> Path:
        """A task's labelled posts."""
        if name != "hashtag":
            return self.data / f"{name}.jsonl"
        posts = shlex.quote(str(self.data / "hashtag_posts.jsonl"))
        return self.made("hashtag.jsonl", f"tadcli collect --hashtags 50 {posts} -o hashtag.jsonl")

    def sliced(self, name: str) -> Path:
        file, posts = f"{name}.sliced.jsonl", shlex.quote(str(self.task(name)))
        cut = (TASKS | MULTI_LABEL_TASKS)[name]
        return self.made(file, f"tadcli slice {cut} {posts} -o {file}")

    def posts(self, count: int) -> Path:
        """Real texts, numbered to stay distinct, with three labels and times out of order."""
        path = self.work / f"posts-{count}.jsonl"
        if not path.exists():
            texts = cycle(post["text"] for post in read(self.data / "hashtag_posts.jsonl"))
            start, draft = datetime(2021, 1, 1, tzinfo=UTC), path.with_suffix(".part")
            with draft.open("w", encoding="utf-8") as out:
                for i, text in zip(range(count), texts, strict=False):
                    when = start + timedelta(seconds=i * 2_654_435_761 % 31_536_000)
                    post = {
                        "id": str(i),
                        "text": f"{text} {i}",
                        "created_at": f"{when:%Y-%m-%dT%H:%M:%SZ}",
                        "label": "abc"[len(text) % 3],
                    }
                    out.write(json.dumps(post, ensure_ascii=False) + "\n")
            draft.replace(path)
        return path
