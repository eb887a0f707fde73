"""A sheet's labels as a weighted sample, in `eval` and `shares`."""

import csv
from collections import defaultdict
from statistics import fmean

import numpy as np
import pytest
from predicted import claims, findings, of
from shell import jsonl, parse, sh

from benchmarks.sheets import measure
from tadcli.analysis.checks import check
from tadcli.analysis.scores import evaluate
from tadcli.analysis.shares import estimate_shares
from tadcli.analysis.suggest import draw_sample
from tadcli.errors import CheckFailed, TadError

CLASSES = np.array(["a", "b", "rare"])


class Month:
    """Posts of which an overconfident model predicts too many as "a"."""

    def __init__(self, month=5, size=1500, mix=(0.5, 0.47, 0.03)):
        rng = np.random.default_rng(month)
        labels = rng.choice(3, size, p=mix)
        odds = np.exp(3 * np.eye(3)[labels] + rng.normal([1.5, 0, -1], 2, (size, 3)))
        self.probabilities = odds / odds.sum(axis=1, keepdims=True)
        self.gold = [
            {"id": i, "text": f"post {month}:{i}", "created_at": f"2024-{month:02}-{1 + i % 28:02}"}
            | {"label": CLASSES[label], "prediction": CLASSES[row.argmax()]}
            | {"confidence": row.max(), "model": "live"}
            for i, (label, row) in enumerate(zip(labels, self.probabilities, strict=True))
        ]
        self.posts = [post | {"label": None} for post in self.gold]
        self.accuracy = fmean(post["label"] == post["prediction"] for post in self.gold)

    def sheet(self, seed=0, n=100):
        rng = np.random.default_rng(seed)
        chosen, weights = draw_sample(self.probabilities, np.ones(len(self.gold)), n, rng)
        rows = [
            {field: self.gold[place][field] for field in ("id", "text", "label", "created_at")}
            | {"suggestion": self.gold[place]["prediction"], "weight": weight}
            | {"sheet": f"{self.gold[0]['created_at']}.{seed}.csv"}
            for place, weight in zip(chosen, weights.tolist(), strict=True)
        ]
        return rng.permutation(rows).tolist()

    def predict(self, rows):
        return [self.gold[row["id"]] | row for row in rows]


MAY = Month()


def without(rows, *fields):
    return [{name: value for name, value in row.items() if name not in fields} for row in rows]


def filled(rows, count):
    return rows[:count] + [row | {"label": None} for row in rows[count:]]


def test_the_accuracy_is_the_expected_one_plus_the_weighted_residuals():
    sheet = MAY.sheet()
    (score,) = evaluate(MAY.posts, labels=sheet)
    drawn = MAY.predict(sheet)
    residuals = [(row["label"] == row["prediction"]) - row["confidence"] for row in drawn]
    expected = fmean(post["confidence"] for post in MAY.posts)
    expected += np.average(residuals, weights=[row["weight"] for row in sheet])
    assert score["accuracy"] == pytest.approx(expected, abs=1e-4)
    assert (score["slice"], score["n"], score["unlabelled"]) == ("2024-05", 100, 1400)


def test_repeated_draws_are_unbiased_and_their_intervals_cover():
    month = Month(size=600)
    posts = [post | {"slice": "t1"} for post in month.gold]
    found = defaultdict(list)
    measure(posts, month.probabilities, 60, found)
    means = {name: fmean(values) for name, values in found.items()}
    assert abs(means["accuracy bias"]) < 0.012 and abs(means["rare share bias"]) < 0.006
    assert min(value for name, value in means.items() if "coverage" in name) >= 0.92
    assert means["shares error"] < means["shares error, counting predictions"] / 2


@pytest.mark.parametrize("route", ["top rows", "sheet alone", "among the posts"])
def test_a_sheet_is_weighted_by_every_route(route):
    errors, naive = [], []
    for seed in range(25):
        sheet = MAY.sheet(seed)
        if route == "top rows":
            rows = evaluate(MAY.posts, labels=filled(sheet, 50))
        else:
            rows = evaluate(MAY.predict(sheet) + (MAY.posts if route == "among the posts" else []))
        assert rows[0]["weighted"] and ("estimated_accuracy" in rows[0]) == (route != "sheet alone")
        errors.append(rows[0]["accuracy"] - MAY.accuracy)
        naive.append(
            fmean(r["label"] == r["prediction"] for r in MAY.predict(sheet)) - MAY.accuracy
        )
    assert abs(fmean(errors)) < 0.025 and fmean(naive) < -0.08


def test_order_and_a_second_copy_of_a_sheet_change_nothing():
    sheet = MAY.sheet()
    once = evaluate(MAY.posts, labels=sheet)
    assert evaluate(MAY.posts, labels=sorted(sheet, key=lambda row: row["weight"])) == once
    copy = [row | {"sheet": "copy.xlsx"} for row in sheet]
    assert evaluate(MAY.posts, labels=sheet + copy)[0] == pytest.approx(once[0])
    (both,) = evaluate(MAY.posts, labels=sheet + MAY.sheet(1))
    assert both["n"] > 180 and both["accuracy_low"] < MAY.accuracy < both["accuracy_high"]


def test_a_sheet_without_weights_is_never_scored(caplog):
    old = without(MAY.sheet(), "weight")
    with pytest.raises(TadError, match="No sheet"):
        evaluate(MAY.posts, labels=old)
    for records in (MAY.predict(old), MAY.predict(old) + MAY.posts):
        with pytest.raises(TadError, match="None of these labels"):
            evaluate(records)
    assert "suggestions but no weights" in caplog.text


def test_a_users_own_fields_make_no_sheet():
    for own in ({"suggestion": "read it again"}, {"weight": 3}):
        assert evaluate([post | own for post in MAY.gold]) == evaluate(MAY.gold)


def test_doubtful_posts_are_noticed_without_any_mark_of_a_sheet(caplog):
    bare = without(MAY.sheet(), "weight", "suggestion")
    labels = {row["id"]: row["label"] for row in bare}
    merged = [post | {"label": labels.get(post["id"])} for post in MAY.posts]
    by_class = sorted(MAY.sheet(), key=lambda row: row["suggestion"])
    for records, rows in [(MAY.posts, bare), (merged, None), (MAY.posts, filled(by_class, 40))]:
        with pytest.raises(TadError, match="None of these labels"):
            evaluate(records, labels=rows, every="month")
    assert caplog.text.count("no fair sample") == 3
    own_sample = without(MAY.gold[:200], "prediction")
    assert evaluate(MAY.posts, labels=own_sample)[0]["n"] == 200


def second_model(sheet=(), wrong_every=0):
    learned = {row["id"] for row in sheet}
    posts = [post | {"model": "next"} for post in MAY.posts]
    for post in posts:
        post["seen"] = "label" if post["id"] in learned else False
        if wrong_every and post["id"] % wrong_every == 0:
            post["prediction"] = "rare"
    return posts


def test_a_sheet_does_not_measure_a_model_that_learned_it(caplog):
    sheet = MAY.sheet()
    with pytest.raises(TadError, match="has not learned it"):
        evaluate(second_model(sheet), labels=sheet)
    rows = evaluate(MAY.posts + second_model(sheet), labels=sheet)
    assert [(row["model"], row["accuracy"] is None) for row in rows] == [
        ("live", False),
        ("next", True),
    ]
    assert "next has learned the labels of 100 rows" in caplog.text
    with pytest.raises(TadError, match="neither may have learned"):
        check(rows, fail_if_worse=True)
    second = [row for row in MAY.sheet(1) if row["id"] not in {row["id"] for row in sheet}]
    assert evaluate(second_model(sheet), labels=sheet + second)[0]["n"] == len(second)


def test_two_models_are_compared_on_one_sheet():
    rows = evaluate(MAY.posts + second_model(), labels=MAY.sheet())
    assert of("difference", rows)[0]["gain"] == 0
    check(rows, fail_if_worse=True)
    rows = evaluate(MAY.posts + second_model(wrong_every=3), labels=MAY.sheet())
    assert claims(rows)[-1] == "Model “next” is worse than “live” on 2024-05."
    with pytest.raises(CheckFailed, match="Worse than live"):
        check(rows, fail_if_worse=True)


def test_a_row_belongs_to_its_own_post_and_not_to_a_later_copy():
    sheet, june = MAY.sheet(), Month(6)
    copies = [MAY.posts[row["id"]] | {"id": "x", "created_at": "2024-06-09"} for row in sheet]
    scores = of("score", evaluate(MAY.posts + june.posts + copies, labels=sheet))
    assert [score["accuracy"] is None for score in scores] == [False, True]
    (score,) = evaluate(june.posts + copies, labels=sheet + june.sheet())
    assert score["n"] == 100


def test_a_sheet_that_spans_months_measures_one_period():
    posts = [post | {"created_at": f"2024-0{4 + post['id'] % 3}-15"} for post in MAY.posts]
    (score,) = evaluate(posts, labels=MAY.sheet())
    assert (score["slice"], score["n"]) == ("2024-04-15/2024-06-15", 100)
    assert len(of("score", evaluate(posts, labels=MAY.sheet(), every="month"))) == 3


def test_a_year_of_sheets_gives_one_history_at_once_or_month_by_month():
    months = [Month(m, 400, (0.8 - m / 20, 0.17 + m / 20, 0.03)) for m in range(1, 13)]
    posts = [post for month in months for post in month.posts]
    sheets = [row for month in months for row in month.sheet()]
    at_once = evaluate(posts, labels=sheets) + estimate_shares(posts, labels=sheets)
    by_month = []
    for month in months:
        by_month += evaluate(month.posts, labels=sheets)
        by_month += estimate_shares(month.posts, labels=sheets)
    accuracies = [[row["accuracy"] for row in of("score", rows)] for rows in (at_once, by_month)]
    assert len(accuracies[0]) == 12 and accuracies[0] == pytest.approx(accuracies[1])
    for rows in (at_once, by_month):
        assert claims(rows)[-2:] == ["The model has decayed.", "The class shares have shifted."]
        assert "100 of 400 posts labelled" in findings(rows)[-1].evidence


def test_shares_are_corrected_or_say_that_they_are_not():
    true_share = fmean(post["label"] == "a" for post in MAY.gold)
    counted = estimate_shares(MAY.posts, every="month")
    assert not counted[0]["corrected"] and counted[0]["share_low"] is None
    assert counted[0]["share"] > true_share + 0.1 and "no telling" in claims(counted)[0]
    corrected = estimate_shares(MAY.posts, labels=MAY.sheet())
    assert corrected[0]["share_low"] < true_share < corrected[0]["share_high"]
    assert corrected[0]["predicted_share"] == counted[0]["share"]
    assert sum(row["share"] for row in corrected) == pytest.approx(1)
    assert estimate_shares(MAY.gold, every="month")[0]["share"] == pytest.approx(true_share)
    assert not estimate_shares(MAY.posts, labels=filled(MAY.sheet(), 5))[0]["corrected"]


@pytest.mark.parametrize("predicted_as", ["a", "new"])
def test_a_class_that_only_another_month_has_is_not_ruled_out(predicted_as):
    june = Month(6)
    for post, gold in zip(june.posts[:900], june.gold, strict=False):
        gold["label"] = "new"
        post["prediction"] = gold["prediction"] = predicted_as
    rows = estimate_shares(MAY.posts + june.posts, labels=MAY.sheet() + june.sheet())
    (in_may,) = (row for row in rows if (row["slice"], row["label"]) == ("2024-05", "new"))
    assert in_may["share"] == 0 and 0.02 < in_may["share_high"] < 0.08


def test_confusions_are_estimated_for_the_whole_period():
    rows = of("confusion", evaluate(MAY.posts, labels=MAY.sheet(), confusion=True))
    assert sum(row["n"] for row in rows) == pytest.approx(1500, abs=5)
    right = sum(row["n"] for row in rows if row["label"] == row["prediction"])
    assert right / 1500 == pytest.approx(MAY.accuracy, abs=0.08)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([], "have no labels"),
        (filled(MAY.sheet(), 0), "have no labels"),
        (Month(6).sheet(), "No row"),
    ],
)
def test_sheets_that_cannot_serve_are_explained(labels, message):
    with pytest.raises(TadError, match=message):
        evaluate(MAY.posts, labels=labels)


def test_the_loop_on_the_command_line(drifting, linear_folder, tmp_path):
    gold = {post["id"]: post["label"] for post in drifting}
    new = without([post for post in drifting if post["slice"] != "t0"], "label", "slice", "split")
    (tmp_path / "new.jsonl").write_text(jsonl(new))
    (tmp_path / "labels").mkdir()
    predict = f"tadcli predict --model {linear_folder}"
    sh(f"{predict} new.jsonl -o predicted.jsonl", tmp_path)
    sh(f"tadcli suggest --model {linear_folder} new.jsonl -o blank.csv", tmp_path)
    with (tmp_path / "blank.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    with (tmp_path / "labels/new.csv").open("w", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0], delimiter=";")  # as in a German spreadsheet
        writer.writeheader()
        for row in rows:
            label = gold[row["id"].removeprefix("'")]
            writer.writerow(row | {"label": label, "weight": row["weight"].replace(".", ",")})

    predicted = parse((tmp_path / "predicted.jsonl").read_bytes())
    truth = fmean(post["prediction"] == gold[post["id"]] for post in predicted)
    for command in (
        "tadcli eval predicted.jsonl --labels labels",
        f"tadcli collect labels/new.csv | {predict} | tadcli eval",
    ):
        (score,) = parse(sh(command, tmp_path).stdout)
        assert score["weighted"] and score["accuracy_low"] < truth < score["accuracy_high"]
    shares = sh("tadcli shares predicted.jsonl --labels labels/new.csv --format table", tmp_path)
    assert "makes up" in shares.stdout.decode()


@pytest.mark.parametrize("mark", ["?", "N/A", " Skip"])
def test_a_mark_for_no_answer_is_refused_by_either_route(mark):
    sheet = MAY.sheet()
    sheet[7]["label"] = mark
    message = f'"{sheet[7]["text"]}" has the label "{mark.strip()}", which may mean no answer'
    with pytest.raises(TadError) as as_sheet:
        list(evaluate(MAY.posts, labels=sheet))
    with pytest.raises(TadError) as as_records:
        list(evaluate(MAY.predict(sheet)))
    assert message in str(as_sheet.value) and message in str(as_records.value)


def test_such_a_mark_is_a_class_if_the_model_answers_it():
    def renamed(rows):
        return [{name: "n/a" if v == "b" else v for name, v in row.items()} for row in rows]

    (score,) = evaluate(renamed(MAY.posts), labels=renamed(MAY.sheet()))
    (usual,) = evaluate(MAY.posts, labels=MAY.sheet())
    assert score["accuracy"] == usual["accuracy"]


def test_one_sheet_with_other_names_for_the_classes_is_refused_among_good_ones():
    translated = [row | {"label": f"Klasse {row['label']}"} for row in MAY.sheet(seed=1)]
    with pytest.raises(TadError, match=r'1\.csv: none of the labels \("Klasse a", "Klasse b"'):
        list(evaluate(MAY.posts, labels=MAY.sheet() + translated))


@pytest.mark.parametrize("command", ["eval", "shares"])
def test_a_slip_is_refused_unless_it_is_named_as_a_new_class(command, tmp_path):
    sheet = MAY.sheet()
    sheet[7]["label"] = "raer"
    (tmp_path / "posts.jsonl").write_text(jsonl(MAY.posts))
    (tmp_path / "may.jsonl").write_text(jsonl(sheet))
    command = f"tadcli {command} posts.jsonl --labels may.jsonl"
    refused = sh(command, tmp_path, status=1)
    assert 'Did you mean "rare"?' in " ".join(refused.stderr.split())
    assert parse(sh(f"{command} --new-class Raer", tmp_path).stdout)[0]["n"] == 100


@pytest.mark.parametrize("labels", [["spma", "spam", "spam"], ["spam", "spma"]])
def test_a_slip_for_a_new_class_is_refused(labels):
    sheet = MAY.sheet()
    for row, label in zip(sheet, labels, strict=False):
        row["label"] = label
    with pytest.raises(TadError, match=r'"spma", which is no class\. Did you mean "spam"'):
        evaluate(MAY.posts, labels=sheet)


def test_overconfidence_on_the_sheet_counts_against_a_class_that_it_lacks():
    posts = [
        {"text": f"post {i}", "prediction": "a" if i < 900 else "b", "confidence": 0.9}
        for i in range(1000)
    ]
    sheet = [
        {"text": f"post {i}", "label": "b" if i % 2 else "a", "weight": 10} for i in range(100)
    ]
    _, *classes = evaluate(posts, labels=sheet, per_class=True)
    assert [row["precision"] for row in classes] == pytest.approx([0.5, 0.5])
