import random
import shutil

import pytest
from shell import in_process, jsonl, parse, sh

from tadcli.errors import TadError
from tadcli.learning import methods
from tadcli.learning.corpus import texts_of
from tadcli.models.settings import Settings
from tadcli.study import replay
from tadcli.study.backtest import backtest
from tadcli.study.report.page import Report

SETTINGS = Settings("linear", epochs=3)
OPTIONS = {"budgets": [20, 60], "random": True}


@pytest.fixture(scope="module")
def finished(drifting, tmp_path_factory):
    """The folder, the rows, and the corpus of each adapting run."""
    folder, corpora = tmp_path_factory.mktemp("backtest"), []
    with pytest.MonkeyPatch.context() as patch:
        run_method = methods.run_method
        patch.setattr(
            methods,
            "run_method",
            lambda name, run: corpora.append(run.corpus) or run_method(name, run),
        )
        return folder, backtest(drifting, SETTINGS, state=folder, **OPTIONS), corpora


def summaries(rows):
    return {row["policy"]: row for row in rows if row["kind"] == "backtest_summary"}


def test_every_policy_is_scored_on_the_same_posts_and_labels_pay(finished):
    rows = finished[1]
    found = summaries(rows)
    assert list(found) == [
        *("never", "unlabelled", "20 labels", "60 labels"),
        *("20 random labels", "60 random labels", "retrain"),
    ]
    assert len({(row["slice"], row["n"]) for row in rows if row["kind"] == "backtest"}) == 4
    assert found["60 labels"]["labels"] == 240 and found["60 labels"]["gain_low"] > 0.05
    added = found["60 labels"]["accuracy"] - found["20 labels"]["accuracy"]
    assert found["60 labels"]["added_gain"] == pytest.approx(added)
    claims = " ".join(finding.claim for finding in Report(rows).findings)
    assert "pays on this data" in claims and "Another 40 labels a period" in claims


@pytest.mark.parametrize(
    ("labels", "claim"),
    [(120, "Another 10 labels a period"), (80, "Another 40 labels a period were not tried")],
)
def test_the_advice_counts_only_the_labels_that_small_periods_allowed(finished, labels, claim):
    found = summaries(finished[1])
    found["60 labels"] = found["60 labels"] | {"labels": labels}
    (finding,) = [one for one in Report(found.values()).findings if claim in one.claim]
    assert "too small" in finding.evidence


def test_no_policy_sees_a_later_period_or_more_labels_than_its_budget(finished, drifting):
    slice_of = {post["text"]: post["slice"] for post in reversed(drifting)}
    for corpus in finished[2]:
        now = max(slice_of[text] for text in texts_of(corpus.newer))
        assert {slice_of[text] for text in texts_of(corpus.train + corpus.val)} == {"t0"}
        assert all(slice_of[text] <= now for text in texts_of(corpus.fresh))
        assert len(corpus.fresh) / int(now[1]) in (0, 20, 60)


def test_the_labels_of_scored_posts_and_of_later_periods_change_no_prediction(drifting, tmp_path):
    rng, posts = random.Random(0), [post for post in drifting if post["slice"] < "t3"]
    scrambled = [
        post | {"label": rng.choice(["praise", "other"])} if post["slice"] == "t2" else post
        for post in posts
    ]
    for name, given in (("honest", posts), ("scrambled", scrambled)):
        backtest(given, SETTINGS, state=tmp_path / name, budgets=[20])
    for path in (tmp_path / "honest").rglob("*-predictions.json"):
        same = (
            path.read_bytes()
            == (tmp_path / "scrambled" / path.relative_to(tmp_path / "honest")).read_bytes()
        )
        assert same != (path.parent.name == "20-labels" and path.name.startswith("2"))


def test_a_stopped_backtest_goes_on_to_the_same_rows(finished, drifting, tmp_path, monkeypatch):
    folder = shutil.copytree(finished[0], tmp_path / "state")
    shutil.rmtree(folder / "seed-0/20-labels")
    calls, adapt = [], replay.adapt

    def stop_at_the_third(*arguments, **options):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return adapt(*arguments, **options)

    monkeypatch.setattr(replay, "adapt", stop_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        backtest(drifting, SETTINGS, state=folder, **OPTIONS)
    assert backtest(drifting, SETTINGS, state=folder, **OPTIONS) == finished[1]
    assert len(calls) == 5 and len(list(folder.glob("seed-0/20-labels/*-model"))) == 1


def test_periods_too_small_to_score_are_refused(few):
    with pytest.raises(TadError, match="at least 60 labelled posts"):
        backtest(few, SETTINGS)


def test_the_command_names_periods_by_the_calendar_and_feeds_the_report(drifting, tmp_path):
    bare = jsonl({key: post[key] for key in ("text", "label", "created_at")} for post in drifting)
    command = (
        "tadcli backtest --cut 2025-07-01 --every quarter --encoder linear --epochs 2 --budget 30"
    )
    in_process(f"{command} -o rows.jsonl", tmp_path, bare)
    sh("tadcli report rows.jsonl -o page.html", tmp_path)
    rows = parse((tmp_path / "rows.jsonl").read_bytes())
    assert {row["slice"] for row in rows if row["kind"] == "backtest"} == {"2025-Q3", "2025-Q4"}
    assert "30 labels a period" in (tmp_path / "page.html").read_text("utf-8")


def test_lists_of_labels_are_scored_by_micro_f1(listed, tmp_path):
    posts = [post for post in listed if post["slice"] in ("t0", "t4")]
    rows = backtest(posts, SETTINGS, budgets=[60], state=tmp_path)
    found = summaries(rows)
    gain = found["60 labels"]["micro_f1"] - found["never"]["micro_f1"]
    assert found["60 labels"]["micro_f1_gain"] == pytest.approx(gain) and gain > 0.03
    assert backtest(posts, SETTINGS, budgets=[60], state=tmp_path) == rows


def test_lists_that_begin_after_the_history_are_refused(few, tmp_path):
    posts = [*few[:-1], few[-1] | {"label": ["praise", "question"]}]
    with pytest.raises(TadError, match="none that the first model would learn from"):
        backtest(posts, SETTINGS, state=tmp_path)


def test_only_the_first_model_says_how_it_was_made(drifting, tmp_path, caplog):
    with caplog.at_level("INFO", "tadcli"):
        backtest([p for p in drifting if p["slice"] < "t3"], SETTINGS, state=tmp_path, budgets=[20])
    assert caplog.text.count("Validation") == 1 and "t2: retrain" in caplog.text
