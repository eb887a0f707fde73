import pytest
from predicted import on_day, predicted
from shell import jsonl, parse, sh

from tadcli.analysis.checks import check
from tadcli.analysis.scores import evaluate
from tadcli.errors import TadError


def status(records, metric="accuracy", every=None, **checks):
    try:
        check(evaluate(records, metric=metric, every=every), **checks)
    except TadError as error:
        return error.exit_status
    return 0


def unlabelled(size, confidence):
    return predicted(size, 0, "t1", label=None, confidence=confidence)


JANUARY = on_day("2021-01-15", 180, 20)


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (predicted(70, 30), 0),
        (predicted(69, 31), 3),
        (predicted(90, 10) + unlabelled(500, 0.7), 0),
        (predicted(90, 10) + unlabelled(500, 0.35), 3),
        (predicted(1, 0, "t1", confidence=0.35) + unlabelled(499, 0.35), 3),
        (predicted(2, 18, "t1", confidence=0.9) + unlabelled(499, 0.9), 3),
        (predicted(90, 10) + predicted(1, 0, "t1") + unlabelled(499, None), 1),
        (JANUARY + on_day("2021-02-01", 0, 2), 0),
        (JANUARY + on_day("2021-02-01", 2, 18), 3),
        (on_day("2021-01-15", 100, 100) + on_day("2021-02-01", 12, 0), 3),
        (predicted(1, 0), 1),
        (predicted(20, 0), 0),
        (predicted(1, 1), 3),
    ],
)
def test_few_labels_and_small_periods_silence_no_alarm(records, expected):
    assert status(records, every="month", fail_under=0.7) == expected


def test_the_floor_is_for_the_chosen_metric():
    records = predicted(190, 0, label="a", prediction="a") + predicted(10, 10, id=None, label="b")
    assert status(records, fail_under=0.9) == 0
    assert status(records, "recall:b", fail_under=0.9) == 3
    assert status(records + unlabelled(500, 0.99), "recall:b", fail_under=0.9) == 1


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (predicted(150, 50, model="new"), 3),
        (predicted(158, 42, model="new"), 0),
        (predicted(190, 10, model="new"), 0),
        (predicted(150, 50, model="new", id="other"), 1),
        ([], 1),
    ],
)
def test_only_a_clearly_worse_model_fails(new, expected):
    assert status(predicted(160, 40) + new, fail_if_worse=True) == expected


def test_a_miss_sets_the_status_after_the_rows_are_written():
    text = jsonl(predicted(90, 10) + predicted(70, 30, "t1"))
    passed = sh("tadcli eval --fail-under 0.7", stdin=text)
    failed = sh("tadcli eval --fail-under 0.75 --fail-if-worse", stdin=text, status=3)
    assert failed.stdout == passed.stdout and parse(failed.stdout)[1]["accuracy"] == 0.7
    assert "--fail-under 0.75" in failed.stderr and "t1 is 0.7000" in failed.stderr
