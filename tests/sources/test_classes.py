import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from spreadsheets import saved

from tadcli.records.table import csv_chunks
from tadcli.sources.collect import collect


def table(*cells):
    return saved([["text", "label"], *([f"post {n}", cell] for n, cell in enumerate(cells))])


def labels_of(result):
    return [record.get("label") for record in result.records]


def test_lists_stay_lists_only_if_one_holds_several(run):
    def posts(*labels):
        return [{"text": "a", "label": label} for label in labels]

    assert labels_of(run(posts(["x"], [], None))) == ["x", None, None]
    assert labels_of(run(posts(["x"], [], None, ["y", "X"], "y"))) == [
        ["x"],
        [],
        None,
        ["x", "y"],
        ["y"],
    ]
    assert labels_of(run(posts(["x"], ["x", "y"]), "--relabel", "x,y=z")) == ["z", "z"]
    late = [{"text": "a" * 900_000, "label": ["x"]}] * 3 + posts(["x", "y"])
    assert labels_of(run(late))[0] == ["x"]


@pytest.mark.parametrize(
    "cells",
    [
        ("spam", "toxic", "toxic, spam"),
        ("spam", "toxic", "spam;toxic"),
        ("spam", "toxic", "spam|toxic"),
        ("['spam']", '["toxic"]', "['toxic' 'spam']"),
    ],
)
def test_cells_with_several_known_classes(run, cells):
    assert labels_of(run(table(*cells, ""))) == [["spam"], ["toxic"], ["spam", "toxic"], None]


def test_two_orders_show_that_a_cell_holds_several(run):
    assert labels_of(run(table("toxic,spam", "spam,toxic"))) == [["spam", "toxic"]] * 2


def test_a_class_with_a_comma_stays_whole(run):
    cells = ["Food, water and fuel", "Shelter", "C#", "yes/no"]
    assert labels_of(run(table(*cells))) == cells


def test_an_unclear_cell_is_a_question(run):
    content = table("Yes, fully", "Yes, partly", "No")
    assert run(content, error="--label-separator , or --label-separator none").records == []
    assert labels_of(run(content, "--label-separator", "none"))[0] == "Yes, fully"
    assert labels_of(run(content, "--label-separator", ",")) == [
        ["Yes", "fully"],
        ["Yes", "partly"],
        ["No"],
    ]


def test_relabel_names_a_whole_cell_or_a_part(run):
    content = table("a", "b", "a|b")
    assert labels_of(run(content, "--relabel", "a|b=c")) == ["a", "b", "c"]
    assert labels_of(run(content, "--relabel", "b=c")) == [["a"], ["c"], ["a", "c"]]


def test_strings_and_lists_are_never_mixed(run):
    content = table(*["a", "b"] * 2000, "a|b")
    run(content, error="earlier posts were written with one each. Pass --label-separator |")
    assert labels_of(run(content, "--label-separator", "|"))[0] == ["a"]


def test_a_column_for_each_class(run):
    header = "id,text,anger,joy\n"
    assert labels_of(run(header + "1,a,1,0\n2,b,0,1\n")) == ["anger", "joy"]
    assert labels_of(run(header + "1,a,1,1\n2,b,0,0\n3,c,,\n")) == [["anger", "joy"], [], None]
    assert len(run(header + "1,a,1,0\n" * 30 + "2,b,l,0\n", error="1 damaged").records) == 30
    assert labels_of(run([{"text": "a", "cats": {"anger": 0.0, "joy": 1.0}}])) == ["joy"]


def test_other_columns_of_zeros_and_ones_are_no_classes(run):
    assert labels_of(run("text,likes,is_verified\na,1,0\nb,0,1\n")) == [None, None]
    content = "text,area,anger,joy\na,north,1,0\n"
    result = run(content)
    assert labels_of(result) == [None]
    assert "pass --label anger,joy" in result.said
    assert labels_of(run(content, "--label", "anger,joy")) == ["anger"]
    assert "not 0 or 1" in run(content, "--label", "area,joy", error="damaged").said


def test_votes_and_vectors_are_not_taken_for_classes(run):
    assert "repeats itself" in run([{"text": "a", "label": [0, 1, 0]}], error="damaged").said


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.none() | st.sets(st.sampled_from(["a", "b, c", "it's", "1"])), max_size=5))
def test_lists_come_back_from_our_own_csv(tmp_path, labels):
    records = []
    for number, label in enumerate([*labels, {"a", "1"}]):
        records.append({"id": str(number), "text": "post"})
        if label is not None:
            records[-1]["label"] = sorted(label)
    (tmp_path / "own.csv").write_bytes(b"".join(csv_chunks(records)))
    assert list(collect(tmp_path / "own.csv")) == records
