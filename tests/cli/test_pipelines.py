"""The commands, chained through real pipes."""

import csv
import json
import os
import pty
import select
import subprocess
import sys

import pytest
from shell import ENV, in_process, jsonl, parse, sh
from tiny import EXAMPLE_POSTS

from tadcli.models.model import Model
from tadcli.models.topic_model import TopicModel


def scores(done):
    return {row["slice"]: row for row in parse(done.stdout) if row["kind"] == "score"}


def test_slice_adapt_eval(tiny_bert, tmp_path):
    adapt = f"tadcli adapt --method jpv --encoder {tiny_bert} --epochs 1"
    done = sh(f"tadcli slice --ratio 0.4 {EXAMPLE_POSTS} | {adapt} | tadcli eval", tmp_path)
    assert [row["seen"] for row in scores(done).values()] == ["unseen", *["seen"] * 3, "unseen"]
    assert "models/jpv-1" in done.stderr
    assert Model.load(tmp_path / "models/jpv-1").card.name == scores(done)["t4"]["model"]


def test_a_stage_may_use_a_folder_that_an_earlier_one_is_still_making(few_file, tmp_path):
    fitted = sh(
        f"tadcli vae-train --topics 4 --save vae {few_file} | tadcli topics --vae vae", tmp_path
    )
    assert [len(row["words"]) for row in parse(fitted.stdout) if row["kind"] == "topic"] == [10] * 4
    done = sh(
        f"tadcli train --encoder linear --save base {few_file} | tadcli pseudolabel | "
        "tadcli adapt --method spv --model base --vae vae --save adapted | tadcli eval",
        tmp_path,
    )
    assert list(scores(done)) == ["t0", "t1", "t2", "t3", "t4"]
    assert (
        TopicModel.load(tmp_path / "adapted").files() == TopicModel.load(tmp_path / "vae").files()
    )


def test_the_everyday_case_needs_no_slicing(drifting, tmp_path):
    old = [{k: r[k] for k in ("id", "text", "label")} for r in drifting[:600]]
    new = [
        {k: r[k] for k in ("id", "text", "created_at")} | {"mine": [1, 2**70]}
        for r in drifting[600:]
    ]
    (tmp_path / "old.jsonl").write_text(jsonl(old))
    (tmp_path / "new.jsonl").write_text(jsonl(new))
    in_process("tadcli adapt --encoder linear --save model old.jsonl new.jsonl", tmp_path)
    done = sh("tadcli predict --model model new.jsonl | tee out.jsonl | tadcli eval", tmp_path)
    estimates = [row["estimated_accuracy"] for row in scores(done).values()]
    assert len(estimates) > 1 and 0.5 < sum(estimates) / len(estimates) < 1
    predicted = parse((tmp_path / "out.jsonl").read_bytes())
    assert [{key: post[key] for key in new[0]} for post in predicted] == new
    assert not any("label" in post for post in predicted)


def test_a_distilled_model_predicts_without_torch(few_file, bert_model, tmp_path):
    bert_model.save(tmp_path / "big")
    in_process(
        f"tadcli pseudolabel --model big {few_file} | tadcli adapt --encoder linear --save small",
        tmp_path,
    )
    for model in ("small", "big"):
        done = sh(
            f"python -X importtime -m tadcli predict --device cpu --model {model} {few_file}",
            tmp_path,
        )
        assert "numpy" in done.stderr and " torch\n" not in done.stderr


@pytest.mark.parametrize("arguments", ["--help", "train --help", f"slice {EXAMPLE_POSTS}"])
def test_light_commands_load_nothing_heavy(arguments):
    loaded = {
        line.split()[-1]
        for line in sh(f"python -X importtime -m tadcli {arguments}").stderr.splitlines()
    }
    assert "click" in loaded and not loaded & {"torch", "transformers", "gensim", "sklearn"}


def test_predict_answers_a_live_pipe_line_by_line(linear_folder):
    command = [sys.executable, "-m", "tadcli", "predict", "--model", linear_folder]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as live:
        for text in ("late again", "", "smooth ride"):
            live.stdin.write(jsonl([{"text": text}]).encode())
            assert select.select([live.stdout], [], [], 60)[0]
            assert json.loads(live.stdout.readline())["text"] == text
    assert live.returncode == 0


def test_no_posts_is_fine_for_predict_alone(tmp_path):
    assert sh("tadcli predict --model absent", tmp_path).stdout == b""
    for command in ("train", "adapt --model absent", "vae-train", "pseudolabel", "topics"):
        assert "There are no" in sh(f"tadcli {command}", tmp_path, status=1).stderr
    assert not list(tmp_path.iterdir())


def test_a_terminal_gets_a_summary_instead_of_records(few_file, tmp_path):
    screen, terminal = pty.openpty()
    command = ["tadcli", "train", "--encoder", "linear", few_file]
    subprocess.run(
        command, stdout=terminal, stderr=subprocess.DEVNULL, cwd=tmp_path, env=ENV, check=True
    )
    shown = os.read(screen, 65536).decode()
    assert "complaint, praise, question" in shown and "{" not in shown


def test_suggested_posts_go_through_a_spreadsheet_and_back(drifting, linear_folder, tmp_path):
    posts = [
        {**r, "id": f"13000000001234{i:05}", "text": f"={r['text']}"}
        for i, r in enumerate(drifting)
    ]
    (tmp_path / "posts.jsonl").write_text(jsonl(posts))
    sh(f"tadcli suggest --model {linear_folder} -n 30 posts.jsonl -o ask.csv", tmp_path)
    with (tmp_path / "ask.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    assert len(rows) == 30 and all(
        r["id"][0] == r["text"][0] == "'" and not r["label"] for r in rows
    )

    gold = {f"'{post['id']}": post["label"] for post in posts}
    with (tmp_path / "done.csv").open(
        "w", encoding="cp1252", errors="replace", newline=""
    ) as stream:
        writer = csv.DictWriter(stream, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows({**row, "label": gold[row["id"]].upper()} for row in rows)
    adapt = "tadcli adapt --encoder linear --labels done.csv --save model posts.jsonl"
    in_process(f"{adapt} -o out.jsonl", tmp_path)
    done = sh("tadcli eval out.jsonl", tmp_path)
    out = parse((tmp_path / "out.jsonl").read_bytes())
    learned = {f"'{p['id']}" for p in out if p["split"] == "train" and p["slice"] != "t0"}
    assert learned == {row["id"] for row in rows}
    assert scores(done)["t3"]["n"] == sum(post["slice"] == "t3" for post in posts) - 30
    assert Model.load(tmp_path / "model").card.labels == ["complaint", "praise", "question"]
