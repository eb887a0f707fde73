"""The examples run as written."""

import csv
from datetime import datetime

from shell import jsonl, parse, sh
from tiny import EXAMPLE_POSTS, ROOT

from tadcli.models.model import Model

EXAMPLES, LINEAR = ROOT / "examples", {"ENCODER": "linear"}
POSTS = parse(EXAMPLE_POSTS.read_bytes())


def scored(done):
    """Each model's method, with its scores on the last slice."""
    rows = (row for row in parse(done.stdout) if row["kind"] == "score" and row["slice"] == "t4")
    return [(row["model"].split("-")[0], row["accuracy"]) for row in rows]


def test_demo(tmp_path):
    done = sh(f"{EXAMPLES}/demo.sh", tmp_path)
    rows = parse(b"\n".join(line for line in done.stdout.splitlines() if line.startswith(b"{")))
    first = {row["kind"]: row for row in reversed(rows)}
    assert first["drop"]["drop_low"] > 0 and first["share"]["corrected"]
    assert first["difference"]["gain_low"] > 0
    assert "has decayed" in (tmp_path / "report.html").read_text("utf-8")


def test_paper(few_file, tmp_path):
    methods = [
        name for name, _ in scored(sh(f"{EXAMPLES}/paper.sh {few_file}", tmp_path, env=LINEAR))
    ]
    assert methods == ["train", "train", "vae", "pl", "spv", "jpv"]


def test_monthly(linear_folder, tmp_path):
    (tmp_path / "history.jsonl").write_text(jsonl(POSTS[:600]))
    gold = {post["id"]: post["label"] for post in POSTS}

    def run(month, **options):
        export = [post for post in POSTS if post["created_at"].startswith(month)]
        (tmp_path / "export.json").write_text(jsonl(export))
        command = f"{EXAMPLES}/monthly.sh {linear_folder} history.jsonl export.json months/{month}"
        return sh(command, tmp_path, **options)

    assert "Fill in the label column" in run("2025-11", env={"FLOOR": "0.99"}).stderr
    november, december = tmp_path / "months/2025-11", tmp_path / "months/2025-12"
    assert not (november / "model").exists()
    with (november / "to-label.csv").open(encoding="utf-8-sig") as stream:
        rows = [row | {"label": gold[row["id"]]} for row in csv.DictReader(stream)]
    write_sheet(november / "to-label.csv", rows)
    run("2025-11", env={"FLOOR": "0.99"}, status=3)

    december.mkdir()
    posts = [post for post in POSTS if post["created_at"].startswith("2025-12")]
    write_sheet(
        december / "to-label.csv", [post | {"weight": len(posts) / 60} for post in posts[::2][:60]]
    )
    assert "160 fresh labels from 2 sheets" in run("2025-12").stderr
    assert len(Model.load(december / "model").card.lineage) == 3
    page = (december / "report.html").read_text("utf-8")
    assert "2025-11" in page and "2025-12" in page and "has drifted" in page


def test_monthly_with_several_labels_a_post(listed, lists_model, tmp_path):
    lists_model.save(tmp_path / "first")
    history = [post for post in listed if post["slice"] == "t0"]
    export = [post for post in listed if post["created_at"].startswith("2025-11")]
    (tmp_path / "history.jsonl").write_text(jsonl(history))
    fields = ("id", "text", "created_at")
    (tmp_path / "export.json").write_text(jsonl({f: post[f] for f in fields} for post in export))
    command = f"{EXAMPLES}/monthly.sh first history.jsonl export.json months/2025-11"
    sh(command, tmp_path)

    sheet = tmp_path / "months/2025-11/to-label.csv"
    typed = {post["id"]: ", ".join(post["label"]) or "none" for post in export}
    with sheet.open(encoding="utf-8-sig") as stream:
        rows = [row | {"label": typed[row["id"]]} for row in csv.DictReader(stream)]
    near_miss = lists_model.labels[0] + "s"
    rows[0]["label"] = near_miss
    write_sheet(sheet, rows)
    sh(f"{command} --new-class {near_miss}", tmp_path)
    model = Model.load(tmp_path / "months/2025-11/model")
    assert model.card.multi_label and near_miss in model.labels


def write_sheet(path, rows):
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)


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


def test_the_imports_that_release_0_1_0_showed(drifting):
    from tadcli.analysis.scores import evaluate
    from tadcli.learning.methods import adapt, train
    from tadcli.models.predictor import Predictor
    from tadcli.models.settings import Settings

    adapted = adapt(drifting, model=train(drifting, Settings("linear")))
    rows = evaluate(Predictor(adapted).annotate(drifting))
    assert sum(row["kind"] == "score" and row["accuracy"] > 0.5 for row in rows) == 5


def test_the_example_posts_are_those_that_the_script_invents():
    assert sh(f"python {EXAMPLES}/invent_posts.py").stdout == EXAMPLE_POSTS.read_bytes()
