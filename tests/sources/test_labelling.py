"""Exports as Label Studio 1.23 and doccano 1.8 write them, and as Prodigy documents them."""

import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell import jsonl
from spreadsheets import saved

from tadcli.sources.labelling.answers import vote
from tadcli.sources.labels import read_labels

POSTED, LABELLED = "2020-01-02T00:00:00Z", "2026-01-01T09:00:00.5Z"
ANSWERS = [["yes"], ["no", "yes", "No"], ["yes", "no"], []]
LABELS = ["yes", "no", None, None]
SHEET = [
    {"id": f"a{n}", "text": f"'@USER post {n}", "label": "", "suggestion": "maybe"}
    | {"created_at": POSTED, "weight": n + 1.5, "area": "north"}
    for n in range(len(ANSWERS))
]


def labels_of(result):
    return [record.get("label") for record in result.records]


def annotation(*choices, question="sentiment", **more):
    result = {"from_name": question, "type": "choices", "value": {"choices": list(choices)}}
    return {"result": [result], "was_cancelled": False, "created_at": LABELLED} | more


def task(data, *annotations):
    return {"id": 1, "data": data, "annotations": annotations, "created_at": LABELLED} | {
        "predictions": [annotation("guessed")]
    }


def label_studio_json(question):
    tasks = [
        task(row, *(annotation(answer, question=question) for answer in answers))
        for row, answers in zip(SHEET, ANSWERS, strict=True)
    ]
    return json.dumps(tasks)


def label_studio_rows(question):
    rows = []
    for row, answers in zip(SHEET, ANSWERS, strict=True):
        for answer in answers or [""]:
            own = {"annotation_id": answer and 5, "annotator": answer and 1, "lead_time": ""}
            rows.append(row | own | {question: answer, "created_at": answer and LABELLED})
    return rows


def as_csv(rows):
    return saved([list(rows[0]), *(row.values() for row in rows)])


def doccano_zip(suffix):
    """A file for each person. The sheet's byte-order mark has stuck to its first column."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for person in range(3):
            rows = []
            for number, (row, answers) in enumerate(zip(SHEET, ANSWERS, strict=True)):
                imported = {name: row[name] for name in list(row)[3:]}
                label = answers[person : person + 1]
                rows.append({"id": number, "text": row["text"], "\ufeffid": row["id"]} | imported)
                if suffix == "csv":
                    rows[-1] |= {"label": "#".join(label), "Comments": ""}
                else:
                    rows[-1] |= {"label": label, "Comments": []}
            lines = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
            archive.writestr(f"{person}.{suffix}", as_csv(rows) if suffix == "csv" else lines)
    return file.getvalue()


def prodigy_choices():
    rows = []
    for row, answers in zip(SHEET, ANSWERS, strict=True):
        own = {"_input_hash": 1, "_timestamp": 1767258000, "options": [{"id": "yes", "text": "Y"}]}
        rows += [row | own | {"accept": [answer], "answer": "accept"} for answer in answers]
        rows.append(row | own | {"accept": ["yes"], "answer": "ignore"})
        rows.append(row | own | {"accept": ["yes"], "answer": "reject"})
    return jsonl(rows)


EXPORTS = {
    "label studio json": (label_studio_json("sentiment"), POSTED),
    "label studio json, named label": (label_studio_json("label"), POSTED),
    "label studio csv": (as_csv(label_studio_rows("verdict")), None),
    "label studio csv, named label": (as_csv(label_studio_rows("label")), None),
    "label studio csv, tidied": (
        as_csv(label_studio_rows("label")).replace("lead_time", "Lead Time"),
        None,
    ),
    "label studio json-min": (json.dumps(label_studio_rows("sentiment")), None),
    "doccano jsonl": (doccano_zip("jsonl"), POSTED),
    "doccano csv": (doccano_zip("csv"), POSTED),
    "prodigy": (prodigy_choices(), POSTED),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_sheet_comes_back_with_its_weights_and_never_the_tools_time(run, tmp_path, tool):
    content, time = EXPORTS[tool]
    result = run(content)
    assert labels_of(result) == LABELS
    assert {record.get("created_at") for record in result.records} == {time}
    assert "no answer has a majority: 1" in result.said
    rows = read_labels(tmp_path / "in")
    assert [(r["id"], r["text"], r["label"], r["weight"], r["suggestion"]) for r in rows] == [
        (row["id"], row["text"][1:], label, row["weight"], "maybe")
        for row, label in zip(SHEET, LABELS, strict=True)
    ]
    assert {row.get("created_at") for row in rows} == {time}


def test_label_studio_skips_and_ground_truth(run):
    tasks = [
        task({"text": "a"}, annotation("x", was_cancelled=True)),
        task({"text": "b"}, annotation("x"), annotation("x"), annotation("y", ground_truth=True)),
        task({"text": "c", "label": "imported"}, annotation("x"), annotation(was_cancelled=True)),
    ]
    assert labels_of(run(json.dumps(tasks))) == [None, "y", "x"]


def test_label_studio_with_two_questions_asks(run):
    both = {"result": annotation("x")["result"] + annotation("y", question="tone")["result"]}
    content = json.dumps([task({"text": "a", "gold": "z"}, both)])
    run(content, error='may be "sentiment" or "tone". Pass --label')
    assert labels_of(run(content, "--label", "tone")) == ["y"]
    assert labels_of(run(content, "--label", "gold")) == ["z"]
    flat = "annotation_id,annotator,lead_time,text,area,tone\n1,1,2,a,north,y\n"
    run(flat, error='may be "area" or "tone"')
    assert labels_of(run(flat, "--label", "tone")) == ["y"]


def test_several_choices_are_lists_to_collect_and_in_a_sheet(run, tmp_path):
    rows = [["annotation_id", "annotator", "lead_time", "text", "topic"]]
    rows += [[1, 1, 2, "a", '{"choices":["y","x"]}'], [2, 1, 2, "b", "x"], [3, 1, 2, "c", ""]]
    assert labels_of(run(saved([*rows, ["", "", "", "d", ""]]))) == [["x", "y"], ["x"], [], None]
    labels = [row["label"] for row in read_labels(tmp_path / "in")]
    assert labels == [["x", "y"], ["x"], [], None]


def test_prodigy_yes_or_no(run):
    def answers(*given):
        return [{"text": text, "label": label, "answer": answer} for text, label, answer in given]

    one_class = answers(("a", "RAIN", "accept"), ("b", "rain ", "reject"), ("c", "RAIN", "ignore"))
    assert labels_of(run(one_class)) == ["RAIN", "not RAIN", None]
    others = answers(("a", "SUN", "reject"), ("c", "SUN", "accept"))
    assert labels_of(run(one_class + others)) == ["RAIN", None, "SUN"]


def test_a_damaged_row_of_an_export_is_reported(run):
    content = '{"text":"a","label":"X","answer":"accept"}\n{"text":"b\n'
    assert run(content, error="1 damaged").texts == ["a"]
    run([task({"text": "a"}), task("b")], error="line 2: not a row as Label Studio writes it")
    spans = {"id": 1, "text": "a", "label": [[0, 1, "X"]], "Comments": []}
    run([spans], error="line 1: not a row as doccano writes it (its labels mark spans")


@given(st.lists(st.lists(st.sampled_from("abc"), unique=True), max_size=5), st.randoms())
def test_a_vote_needs_a_majority_in_any_order(answers, chance):
    labels = vote(answers)
    for label in labels or ():
        assert 2 * sum(label in answer for answer in answers) > len(answers)
    chance.shuffle(answers)
    assert sorted(vote(answers) or ["none"]) == sorted(labels or ["none"])
