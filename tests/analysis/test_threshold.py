import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from shell import jsonl
from sklearn.metrics import precision_recall_curve, precision_recall_fscore_support
from tiny import save_classifier

import tadcli
from tadcli.analysis.precision_recall import trace_curve
from tadcli.cli.main import cli
from tadcli.errors import CheckFailed, TadError


@pytest.fixture(scope="module")
def sheet(drifting):
    return [{"text": p["text"], "label": p["label"]} for p in drifting if p["slice"] == "t3"]


@pytest.fixture(scope="module")
def strict(linear_model, sheet):
    return tadcli.threshold(linear_model, label="PRAISE", precision=0.9, labels=sheet)


def precision_and_recall(model, posts, label="praise"):
    gold = [post["label"] == label for post in posts]
    said = [answer == label for answer in model.predict([post["text"] for post in posts])]
    return precision_recall_fscore_support(gold, said, average="binary")[:2]


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans(), st.floats(0.1, 9)), max_size=30))
def test_the_curve_is_scikit_learns(posts):
    scores, is_class, weights = map(np.array, zip((3, True, 1.0), *posts, strict=True))
    precision, recall, _ = precision_recall_curve(is_class, scores, sample_weight=weights)
    curve = trace_curve(scores, is_class, weights)
    assert np.allclose(curve.precision, precision[-2::-1])
    assert np.allclose(curve.recall, recall[-2::-1])


def test_the_target_is_met_and_kept_with_the_model(strict, linear_model, sheet, tmp_path):
    strict.save(tmp_path)
    loaded = tadcli.load(tmp_path, label_map="question=query")
    precision, recall = precision_and_recall(loaded, sheet)
    assert precision_and_recall(linear_model, sheet)[0] < 0.9 <= precision < 0.95
    point = loaded.card.operating_point
    assert (point.precision, point.recall) == pytest.approx((precision, recall), abs=0.01)
    texts = [post["text"] for post in sheet]
    assert np.array_equal(loaded.predict_proba(texts), linear_model.predict_proba(texts))
    assert loaded.card.name != linear_model.card.name


def test_a_second_point_replaces_the_first(strict, linear_model, sheet):
    again = tadcli.threshold(strict, label="complaint", recall=0.9, labels=sheet)
    direct = tadcli.threshold(linear_model, label="complaint", recall=0.9, labels=sheet)
    assert np.array_equal(again.offsets, direct.offsets)
    assert 0.9 <= precision_and_recall(again, sheet, "complaint")[1] < 0.95


def test_a_sheets_weights_count(linear_model, sheet, strict):
    weighted = [row | {"weight": 5 if row["label"] == "praise" else 1} for row in sheet]
    lenient = tadcli.threshold(linear_model, label="praise", precision=0.9, labels=weighted)
    assert lenient.card.operating_point.offset > strict.card.operating_point.offset


def test_a_mark_for_no_answer_is_not_taken_for_another_class(linear_model, sheet):
    marked = [*sheet, {"text": "hard to say", "label": "?"}]
    with pytest.raises(TadError, match="may mean no answer"):
        tadcli.threshold(linear_model, label="praise", precision=0.9, labels=marked)


def test_a_slip_is_not_taken_for_another_class(linear_model, sheet):
    rows = [sheet[0] | {"label": "prasie"}, *sheet[1:]]
    target = {"label": "praise", "precision": 0.8, "labels": rows}
    with pytest.raises(TadError, match='Did you mean "praise"'):
        tadcli.threshold(linear_model, **target)
    assert tadcli.threshold(linear_model, **target, new_class="prasie").card.operating_point


def test_only_held_out_labels_set_it(linear_model, drifting, tmp_path):
    model = tadcli.threshold(linear_model, drifting, label="praise", recall=0.9)
    assert model.card.operating_point.posts == len(linear_model.seen.validated)
    learned = [post for post in drifting if post["split"] == "train"]
    with pytest.raises(TadError, match="0 of the 0 have that label"):
        tadcli.threshold(linear_model, label="praise", recall=0.9, labels=learned)
    with pytest.raises(TadError, match="trained elsewhere"):
        tadcli.threshold(save_classifier("bert", tmp_path), drifting, label="praise", recall=0.9)


def test_a_target_out_of_reach_saves_nothing(linear_folder, sheet, tmp_path):
    names = ["praise", "question", "complaint"]
    noise = [row | {"label": names[number % 3]} for number, row in enumerate(sheet)]
    (tmp_path / "sheet.jsonl").write_text(jsonl(noise))

    def run(level):
        command = f"threshold --model {linear_folder} --label praise --precision {level}"
        options = f"--labels {tmp_path}/sheet.jsonl --save {tmp_path}/strict"
        return CliRunner().invoke(cli, f"{command} {options}".split())

    error = run(0.95).exception
    assert isinstance(error, CheckFailed) and "cannot reach" in str(error)
    assert not (tmp_path / "strict").exists()
    assert run(0.2).exit_code == 0 and tadcli.load(tmp_path / "strict").card.operating_point


def test_eval_follows_it_and_the_report_draws_its_curve(strict, drifting):
    posts = [post for post in drifting if post["slice"] in ("t1", "t2", "t3", "t4")]
    predicted = tadcli.predict(posts, strict)
    rows = tadcli.eval(predicted)
    points = {row["slice"]: row for row in rows if row["kind"] == "operating_point"}
    assert list(points) == ["t1", "t2", "t4"]  # the labels that set it do not measure it
    last = [post for post in predicted if post["slice"] == "t4" and post["seen"] != "label"]
    measured = points["t4"]["precision"], points["t4"]["recall"]
    assert measured == pytest.approx(precision_and_recall(strict, last))
    assert len(points["t4"]["curve"]) == 10 and points["t4"]["curve"][0] > points["t4"]["curve"][-1]
    assert "Precision-recall curve of “praise”" in tadcli.report(rows).html()

    wrong = [post | {"label": "question"} for post in last]
    findings = tadcli.report(tadcli.eval(wrong)).findings
    assert any("misses its target of 90% precision" in finding.claim for finding in findings)
    unlabelled = tadcli.eval([post | {"label": None} for post in last])
    assert unlabelled[-1]["precision"] is None and unlabelled[-1]["predicted_share"] > 0
    assert "set for 90% precision" in tadcli.report(unlabelled).html()


def test_adapting_resets_it_and_says_so(strict, few, caplog):
    adapted = tadcli.adapt(few, model=strict)
    assert adapted.card.operating_point is None
    assert 'will not have the operating point "praise" at 90% precision' in caplog.text


def test_an_export_keeps_it(bert_model, sheet, tmp_path):
    model = tadcli.threshold(bert_model, label="praise", recall=0.5, labels=sheet)
    tadcli.export(model, to="transformers", output=tmp_path)
    assert np.allclose(tadcli.load(tmp_path).offsets, model.offsets)
    assert '"praise" at 50% recall' in (tmp_path / "README.md").read_text()
