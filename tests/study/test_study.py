import shutil
import sys
from pathlib import Path

import pytest
from shell import in_process, jsonl, parse, sh
from tiny import accuracy

from tadcli.errors import TadError
from tadcli.learning import paper
from tadcli.learning.methods import adapt
from tadcli.models.model import Model
from tadcli.models.settings import Settings
from tadcli.records.keys import post_keys
from tadcli.records.splits import SPLITS, history_splits
from tadcli.study import ANALYSES, RUNS, state
from tadcli.study.experiment import study

SETTINGS = Settings("linear", epochs=3, topics=4)
EVERYTHING = {"seeds": 2, "analyses": ANALYSES, "static": True}


@pytest.fixture(scope="module")
def finished(few, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return folder, study(few, SETTINGS, state=folder, **EVERYTHING)


def cell(rows, method, period="t4"):
    (row,) = (
        r for r in rows if (r["kind"], r.get("method"), r.get("slice")) == ("study", method, period)
    )
    return row


def test_table_2_has_every_method_with_paired_gains(finished):
    rows = finished[1]
    base = cell(rows, "train")
    for method in set(RUNS) - {"train"}:
        row = cell(rows, method)
        assert row["gain"] == pytest.approx(row["accuracy"] - base["accuracy"])
        assert row["gain_low"] <= row["gain"] <= row["gain_high"] and row["seeds"] == 2
    added = cell(rows, "auto")["accuracy"] - cell(rows, "control")["accuracy"]
    assert cell(rows, "auto")["newer_posts_gain"] == pytest.approx(added)
    assert cell(rows, "ceiling")["gain_low"] > 0
    assert cell(rows, "train", "test")["accuracy"] > base["accuracy"]
    assert len([row for row in rows if row["kind"] == "analysis"]) == 8 + 4 + 6


def test_ceilings_are_marked_and_never_saved(finished, few):
    folder, rows = finished
    marked = {row.get("condition") or row["method"] for row in rows if row["ceiling"]}
    assert marked == {"ceiling", "right only", "wrong only", "train"}
    assert {row["slice"] for row in rows if row["method"] == "ceiling"} == {"t0", "t4"}
    later = [post["text"] for post in few if post["slice"] != "t0"]
    saved = [path.parent for path in folder.rglob("model.json") if path.parent.name != "topics"]
    assert saved and not any("label" in Model.load(path).seen.marks(later) for path in saved)


@pytest.mark.parametrize("method", ["auto", "jpv", "vae"])
def test_a_study_measures_what_adapt_does(method, few, tmp_path):
    rows = study(few, SETTINGS, state=tmp_path, seeds=1, methods=[method])
    assert cell(rows, method)["accuracy"] == accuracy(adapt(few, method, SETTINGS), few)


def test_a_rerun_does_only_what_is_missing(finished, few, tmp_path, monkeypatch):
    folder = shutil.copytree(finished[0], tmp_path / "study")
    (folder / "seed-1/jpv.json").unlink()
    stages, fit = [], paper.fit
    monkeypatch.setattr(paper, "fit", lambda *args: stages.append(args[2]) or fit(*args))
    monkeypatch.setattr(paper, "fit_topics", None)
    assert study(few, SETTINGS, state=folder, **EVERYTHING) == finished[1]
    assert [stage.joint for stage in stages] == [True]


def test_a_folder_serves_one_study(finished, few):
    with pytest.raises(TadError, match="differs in its posts"):
        study(few[1:], SETTINGS, state=finished[0])
    with pytest.raises(TadError, match="differs in its epochs"):
        study(few, Settings("linear", topics=4), state=finished[0])


def test_a_study_of_format_1_opens_whole(tmp_path, monkeypatch):
    stored = shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "stored")
    monkeypatch.setattr(paper, "fit", None)
    posts = parse((stored / "posts.jsonl").read_bytes())
    rows = study(posts, SETTINGS, state=stored / "state", seeds=1, methods=["pl"])
    for row, before in zip(rows, parse((stored / "rows.jsonl").read_bytes()), strict=True):
        scores = {name: value for name, value in before.items() if not name.startswith("gain_")}
        assert {name: row[name] for name in scores} == pytest.approx(scores)


def test_a_study_of_format_1_opens_from_posts_that_are_sliced_anew(tmp_path):
    stored = shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "stored")
    posts = parse((stored / "posts.jsonl").read_bytes())
    history = [post for post in posts if post["slice"] == "t0"]
    splits = history_splits(post_keys(post["text"] for post in history), seed=0)
    anew = [post | {"split": SPLITS[split]} for post, split in zip(history, splits, strict=True)]
    assert anew != history
    options = {"state": stored / "state", "seeds": 1, "methods": ["pl"]}
    found = study(anew + posts[len(history) :], SETTINGS, **options)
    assert found == study(posts, SETTINGS, **options)


def test_results_of_another_recipe_are_never_mixed_in(few, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = study(few, SETTINGS, seeds=1, methods=["pl"])
    (first,) = Path("studies").iterdir()
    monkeypatch.setattr(state, "recipe_checksum", lambda: "changed")
    assert study(few, SETTINGS, state=first, seeds=1, methods=["pl"]) == rows
    with pytest.raises(TadError, match=r"lacks seed-0/vae.*another version"):
        study(few, SETTINGS, state=first, seeds=1, methods=["pl", "vae"])
    study(few, SETTINGS, seeds=1, methods=["pl"])
    assert len(list(Path("studies").iterdir())) == 2


def test_the_command_slices_searches_and_feeds_the_report(few, tmp_path):
    bare = jsonl({key: post[key] for key in ("text", "label", "created_at")} for post in few)
    command = "tadcli study --ratio 0.5 --encoder linear --seeds 1 --method pl --search"
    in_process(f"{command} -o rows.jsonl", tmp_path, bare)
    sh("tadcli report rows.jsonl -o study.html", tmp_path)
    tried = [
        row for row in parse((tmp_path / "rows.jsonl").read_bytes()) if row["kind"] == "search"
    ]
    (best,) = (row for row in tried if row["best"])
    assert len(tried) == 6 and best["val_accuracy"] == max(row["val_accuracy"] for row in tried)
    assert "methods compared" in (tmp_path / "study.html").read_text()


def test_lists_of_labels_are_scored_by_micro_f1_even_where_they_are_empty(listed, tmp_path):
    posts, settings = listed[::5], Settings("linear", epochs=2)
    options = {"methods": ["pl", "ceiling"], "analyses": ["correctness"], "static": True}
    rows = study(posts, settings, state=tmp_path, seeds=1, **options)
    last = {row["method"]: row for row in rows if row["kind"] == "study" and row["slice"] == "t4"}
    assert last["train"]["n"] == sum(post["slice"] == "t4" for post in posts)
    gain = last["ceiling"]["micro_f1"] - last["train"]["micro_f1"]
    assert last["ceiling"]["micro_f1_gain"] == pytest.approx(gain) and gain > 0
    assert all("micro_f1" in row for row in rows)
    assert study(posts, settings, state=tmp_path, seeds=1, **options) == rows


def test_without_gensim_only_the_lstm_is_left_out(finished, few, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "gensim", None)
    rows = study(few, SETTINGS, state=finished[0], seeds=2)
    assert {row["method"] for row in rows} == set(RUNS) - {"lstm"}
    assert "scripts/install-gensim.sh" in caplog.text


def test_an_adapting_run_takes_one_line_of_the_log(few, tmp_path, caplog):
    with caplog.at_level("INFO", "tadcli"):
        study(few, SETTINGS, state=tmp_path, seeds=1, methods=["pl"])
    assert caplog.messages[-1] == "Seed 0: pl"
