"""The commands of the README and of the walk-throughs run, in the order of their pages.

They run in this process. `test_examples` uses a real shell.
"""

import csv
import re
import shutil
from pathlib import Path

import pytest
from shell import in_process, jsonl, parse, sh
from tiny import EXAMPLE_POSTS, ROOT, save_classifier, save_encoder

POSTS = parse(EXAMPLE_POSTS.read_bytes())


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def follow(page, study_options=""):
    """Run a page's commands, and fill in each sheet. The result is the rows that they print."""
    text = (ROOT / page).read_text("utf-8")
    script = "".join(re.findall(r"```sh\n(tadcli .*?)```", text, re.S))
    printed = []
    for line in script.replace("|\n", "|").splitlines():
        command_line = line.partition("#")[0]
        pipeline = re.sub(r"(tadcli study[^|]*)", rf"\1 {study_options} ", command_line)
        done = in_process(pipeline, check_may_fail="--fail-" in pipeline)
        printed += [row for row in parse(done.stdout) if "kind" in row]
        if "tadcli suggest" in pipeline:
            sh(f"python {ROOT}/examples/fill_sheet.py {pipeline.split()[-1]} {EXAMPLE_POSTS}")
    return printed


def write_csv(name, posts, columns=("id", "text", "created_at", "label")):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(posts)


def kinds(rows):
    return {row["kind"] for row in rows}


def test_the_readme(tiny_bert):
    shutil.copytree(tiny_bert, "sentence-transformers/all-MiniLM-L6-v2")
    write_csv("export.csv", POSTS[:1000:4])
    Path("new.jsonl").write_text(jsonl({**post, "label": None} for post in POSTS[1000::2]))
    assert kinds(follow("README.md")) >= {"difference", "share"}
    assert Path("serving/config.json").exists() and Path("report.html").exists()


def test_a_model_in_production(tmp_path):
    save_classifier("bert", tmp_path / "prod")
    Path("history.jsonl").write_text(jsonl(POSTS[:480:4]))
    for name, month in (("may", "2025-05"), ("june", "2025-06")):
        posts = [post for post in POSTS if post["created_at"].startswith(month)]
        write_csv(f"{name}-export.csv", posts, ("id", "text", "created_at"))
    rows = follow("docs/for-engineers.md")
    scores = [
        (row["model_folder"], row["slice"], row["n"]) for row in rows if row["kind"] == "score"
    ]
    assert scores == [("prod", "2025-05", 100), ("prod", "2025-06", 100), ("next", "2025-06", 100)]
    assert Path("serving/config.json").exists()
    assert "the models in use" in Path("report.html").read_text("utf-8")


def test_class_shares_over_time():
    write_csv("coded.csv", POSTS[:360:2])
    write_csv("corpus.csv", POSTS, ("id", "text", "created_at"))
    rows = follow("docs/for-social-scientists.md")
    assert len(rows) == 4 * 3 and all(row["corrected"] for row in rows)
    header = Path("shares.csv").read_text("utf-8-sig").splitlines()[0].split(",")
    assert {"share", "share_low", "share_high", "predicted_share"} <= set(header)
    assert Path("paper/figure-shares.pdf").exists()
    table = Path("paper/table-shares.md").read_text("utf-8")
    assert all(f"{row['share']:.1%}" in table for row in rows)


def test_reproducing_the_paper(tmp_path):
    (tmp_path / "vinai/bertweet-base").mkdir(parents=True)
    save_encoder("bertweet", tmp_path / "vinai/bertweet-base")
    write_csv("posts.csv", POSTS[::6])
    follow(
        "docs/for-researchers.md", study_options="--seeds 1 --epochs 1 --max-tokens 8 --topics 4"
    )
    table = Path("paper/table-study.md").read_text("utf-8")
    assert all(name in table for name in ("LSTM", "(J-PV)", "(auto)", "random split"))
    page = (ROOT / "docs/paper-tables.md").read_text("utf-8")
    listed = "".join(line for line in page.splitlines() if line.startswith("|"))
    promised = re.findall(r"`((?:table|figure)-study.*?)`", listed)
    assert promised and all(Path(f"paper/{name}.tex").exists() for name in promised)
