"""Several labels in a sheet, as people type them."""

import json

import pytest
from spreadsheets import saved

from tadcli.errors import TadError
from tadcli.sources.labels import read_labels


def read(tmp_path, cell, classes=("spam", "threat", "Food, water")):
    rows = [
        ["text", "label", "suggestion"],
        ["one", cell, "[]"],
        ["two", "spam", json.dumps(classes)],
    ]
    (tmp_path / "sheet.csv").write_text(saved(rows), "utf-8")
    return read_labels(tmp_path / "sheet.csv")[0]["label"]


@pytest.mark.parametrize(
    "cell",
    [
        "spam,threat",
        " Threat ; SPAM. ",
        "threat|spam|",
        "spam#threat",
        "spam，threat",
        "spam, threat; spam",
        '["threat","spam"]',
        "['spam', 'threat']",
        "[spam, threat]",
        "[“spam”, “threat”]",
    ],
)
def test_any_separator_order_and_case_will_do(tmp_path, cell):
    assert [name.lower().strip(".") for name in read(tmp_path, cell)] == ["spam", "threat"]


@pytest.mark.parametrize(
    ("cell", "label"),
    [
        ("", None),
        ("none", []),
        ("None of them.", []),
        ("[]", []),
        ("threat", ["threat"]),
        ("food, water, spam", ["food, water", "spam"]),
        ("new class, spam", ["new class", "spam"]),
        ('["spam threat"]', ["spam threat"]),
    ],
)
def test_none_a_blank_and_a_class_with_a_comma_are_told_apart(tmp_path, cell, label):
    assert read(tmp_path, cell) == label


def test_a_class_called_none_stays_a_class(tmp_path):
    assert read(tmp_path, "none", ["spam", "none"]) == ["none"]


@pytest.mark.parametrize(
    "cell", ["spam and threat", "spam\nthreat", "spam/threat", "-", "none, spam", ","]
)
def test_an_unclear_cell_is_refused_with_its_post(tmp_path, cell):
    with pytest.raises(TadError, match='of the post "one"'):
        read(tmp_path, cell)


def test_none_comes_back_from_label_studio_and_doccano(tmp_path):
    answers = [["spam", "threat"], [], None]
    tasks, posts = [], []
    for number, answer in enumerate(answers):
        data = {"id": number, "text": f"post {number}", "suggestion": '["spam"]', "weight": "2"}
        result = [{"from_name": "label", "type": "choices", "value": {"choices": answer}}]
        done = [] if answer is None else [{"result": result if answer else []}]
        tasks.append({"data": data, "annotations": done})
        posts.append(data | {"label": ["none"] if answer == [] else answer or [], "Comments": []})
    (tmp_path / "studio.json").write_text(json.dumps(tasks))
    (tmp_path / "doccano.jsonl").write_text("\n".join(map(json.dumps, posts)))
    for name in ("studio.json", "doccano.jsonl"):
        assert [row["label"] for row in read_labels(tmp_path / name)] == answers
