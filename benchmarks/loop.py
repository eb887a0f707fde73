"""The monthly loop's `suggest`, `eval --labels` and `shares`, with one label a post and several."""

import csv
import json
import random
import shlex
from pathlib import Path

from benchmarks.harness import Bench, python, read

TASKS = {"one label": "humaid", "several labels": "trecis"}
RIGHT = 0.6  # the share of the made-up predictions that are the post's label


def make_log(bench: Bench, task: str, size: int) -> Path:
    """Unlabelled posts with made-up predictions, drawn from the task's labels."""
    path = bench.work / f"{task}-log-{size}.jsonl"
    if not path.exists():
        labels = [post["label"] for post in read(bench.task(task))]
        draft, rng = path.with_suffix(".part"), random.Random(0)
        with bench.posts(size).open("rb") as lines, draft.open("w", encoding="utf-8") as out:
            for post in map(json.loads, lines):
                del post["label"]
                guess = _label(post, labels) if rng.random() < RIGHT else rng.choice(labels)
                post |= {"prediction": guess, "confidence": round(rng.uniform(0.2, 1), 4)}
                out.write(json.dumps(post, ensure_ascii=False) + "\n")
        draft.replace(path)
    return path


def _label(post: dict, labels: list) -> str | list[str]:
    return labels[int(post["id"]) % len(labels)]


def make_sheet(bench: Bench, task: str, log: Path) -> Path:
    """A sheet of the log, filled in as a person would type it."""
    blank = bench.made(
        f"{log.stem}.blank.csv", f"tadcli suggest {log.name} -o {log.stem}.blank.csv"
    )
    labels = [post["label"] for post in read(bench.task(task))]
    with blank.open(encoding="utf-8-sig", newline="") as lines:
        rows = list(csv.DictReader(lines))
    for row in rows:
        label = _label(row, labels)
        row["label"] = label if isinstance(label, str) else ", ".join(label) or "none"
    path = log.with_suffix(".csv")
    with path.open("w", encoding="utf-8", newline="") as out:
        writer = csv.DictWriter(out, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def _linear_model(bench: Bench, task: str) -> str:
    folder, posts = f"{task}.loop", shlex.quote(str(bench.task(task)))
    bench.made(folder, f"tadcli train --encoder linear --save {folder} {posts}")
    return folder


def _commands(name: str, log: str, options: dict[str, str]) -> dict[str, str]:
    """The same job from the command line, and from Python on a path and on a DataFrame."""
    flags = " ".join(f"--{option} {value}" for option, value in options.items())
    frame = f"pandas.read_json({log!r}, lines=True, engine='pyarrow')"

    def call(posts: str) -> str:
        return f"tadcli.{name}({posts}, **{options})"

    return {
        "tadcli": f"tadcli {name} {flags} {log}",
        "Python, a path": python(call(repr(log))),
        "Python, a DataFrame": python(f"import pandas; {call(frame)}"),
    }


def run(bench: Bench) -> None:
    for kind, task in TASKS.items():
        model = _linear_model(bench, task)
        for size in bench.sizes:
            log = make_log(bench, task, size)
            sheet = make_sheet(bench, task, log).name
            jobs = {
                "suggest": ("suggest", {}),
                "suggest --model": ("suggest", {"model": model}),
                "eval --labels": ("eval", {"labels": sheet}),
                "shares": ("shares", {"labels": sheet}),
            }
            print(f"{size:,} posts, {kind}. A DataFrame's time includes reading it.", flush=True)
            for job, (name, options) in jobs.items():
                for tool, command in _commands(name, log.name, options).items():
                    bench.show(job, tool, bench.time(command))
