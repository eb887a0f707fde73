"""The examples and the README's commands run as written."""

import csv
import re
import shutil
from datetime import datetime

import pytest
from shell import jsonl, parse, sh
from tiny import EXAMPLE_POSTS, ROOT

EXAMPLES, LINEAR = ROOT / "examples", {"ENCODER": "linear"}
POSTS = parse(EXAMPLE_POSTS.read_bytes())


def scored(done):
    """Each model's method, with its scores on the last slice."""
    rows = (row for row in parse(done.stdout) if row["kind"] == "score" and row["slice"] == "t4")
    return [(row["model"].split("-")[0], row["accuracy"]) for row in rows]


def test_tour(tmp_path):
    sh(f"{EXAMPLES}/tour.sh {EXAMPLE_POSTS}", tmp_path, env=LINEAR)
    assert "has decayed" in (tmp_path / "report.html").read_text("utf-8")


def test_paper(few_file, tmp_path):
    methods = [
        name for name, _ in scored(sh(f"{EXAMPLES}/paper.sh {few_file}", tmp_path, env=LINEAR))
    ]
    assert methods == ["train", "train", "vae", "pl", "spv", "jpv"]


@pytest.mark.parametrize(("floor", "adapts"), [("0.99", True), ("0.1", False)])
def test_monthly(floor, adapts, linear_folder, tmp_path):
    (tmp_path / "history.jsonl").write_text(jsonl(POSTS[:600]))
    (tmp_path / "export.json").write_text(jsonl(POSTS[-120:]))
    command = f"{EXAMPLES}/monthly.sh {linear_folder} history.jsonl export.json december"
    sh(command, tmp_path, env={"FLOOR": floor})
    month = tmp_path / "december"
    assert (month / "model").exists() == adapts
    assert len((month / "to-label.csv").read_bytes().splitlines()) == 101
    assert "has drifted" in (month / "report.html").read_text("utf-8")


def test_hashtags(tmp_path):
    raw = [{"text": f"{p['text']} #{p['label']}", "created_at": p["created_at"]} for p in POSTS]
    (tmp_path / "raw.jsonl").write_text(jsonl(raw))
    done = sh(f"{EXAMPLES}/hashtags.sh 2025-06-01 raw.jsonl", tmp_path, env=LINEAR)
    (_, before), (_, after) = scored(done)
    assert before < after < 1


def test_crisislex(tmp_path):
    for number, posts in enumerate((POSTS[:700], POSTS[700:])):
        folder = tmp_path / f"CrisisLex/data/CrisisLexT26/event{number}"
        folder.mkdir(parents=True)
        with (folder / f"event{number}-tweets_labeled.csv").open("w", encoding="utf-8") as stream:
            stream.write(
                "Tweet ID, Tweet Text, Information Source, Information Type, Informativeness\n"
            )
            for place, post in enumerate(posts):
                since = (
                    int(datetime.fromisoformat(post["created_at"]).timestamp() * 1000)
                    - 1288834974657
                )
                label = post["label"] if place % 20 else "Not labeled"
                csv.writer(stream).writerow([since << 22, post["text"], "Media", label, "Related"])
    done = sh(f"{EXAMPLES}/crisislex.sh CrisisLex", tmp_path, env=LINEAR)
    assert [name for name, _ in scored(done)] == ["train", "auto"]
    labels = {post.get("label") for post in parse((tmp_path / "crisis.jsonl").read_bytes())}
    assert labels == {"complaint", "praise", "question", None}


def test_python(tmp_path):
    lines = sh(
        f"python {EXAMPLES}/pipeline.py {EXAMPLE_POSTS} linear", tmp_path
    ).stdout.splitlines()
    assert [line.split()[1] for line in lines] == [b"t0", b"t1", b"t2", b"t3", b"t4"] * 2


def test_the_example_posts_are_those_that_the_script_invents():
    assert sh(f"python {EXAMPLES}/invent_posts.py").stdout == EXAMPLE_POSTS.read_bytes()


def test_the_commands_of_the_readme(tiny_bert, tmp_path):
    blocks = re.findall(r"```sh\n(tadcli .*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    shutil.copytree(tiny_bert, tmp_path / "sentence-transformers/all-MiniLM-L6-v2")
    with (tmp_path / "export.csv").open("w", encoding="utf-8") as stream:
        csv.writer(stream).writerows([POSTS[0], *(post.values() for post in POSTS[:1000:4])])
    (tmp_path / "new.jsonl").write_text(jsonl({**post, "label": None} for post in POSTS[1000::4]))
    sh("set -e\n" + "".join(blocks), tmp_path)
    assert len(blocks) > 1 and (tmp_path / "report.html").exists()
