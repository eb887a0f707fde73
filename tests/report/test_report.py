import contextlib
import io
import json
import shutil
from itertools import pairwise
from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from predicted import predicted
from rich.cells import cell_len
from rich.console import Console
from shell import jsonl, sh

import tadcli
from tadcli.analysis.checks import check
from tadcli.analysis.results import KINDS
from tadcli.analysis.scores import evaluate
from tadcli.analysis.shares import estimate_shares
from tadcli.cli.draw import draw_rows
from tadcli.cli.draw.tables import draw_records, draw_table
from tadcli.errors import TadError
from tadcli.study.report.blocks import ticks
from tadcli.study.report.page import Report

HOSTILE = '$\\x$"><img src=x>\x1b[2J[red]</svg></style><script>document.title=1</script>{{7*7}}'
BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)


def drawn(rows, width=100, **options):
    console = Console(file=io.StringIO(), width=width, **options)
    draw_rows(console, rows)
    return console.file.getvalue()


def test_the_sample_holds_every_kind(rows_with):
    assert {row["kind"] for row in rows_with("x")} == set(KINDS)


@pytest.mark.parametrize("width", [40, 80, 160])
def test_a_terminal_gets_every_figure_within_its_width(rows_with, width):
    text = drawn(rows_with("x"), width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert width < 80 or all(part in text for part in ("50.0%", "−30.0", "口罩", "60.0†", "chosen"))


def test_text_cannot_steer_a_terminal(rows_with):
    text = drawn(rows_with(HOSTILE), 400, force_terminal=True)
    assert "\x1b[2J" not in text and "[2J[red]" in text


def test_a_class_without_posts_gets_a_dash():
    rows = evaluate([{"label": "a", "prediction": guess} for guess in "aaab"], per_class=True)
    stored = rows[-1] | {"recall": 0.0, "f1": 0.0}  # as release 0.1.0 wrote it
    for shown in (rows, [stored]):
        (line,) = (line for line in drawn(shown).splitlines() if line.startswith("b "))
        assert line.split().count("–") == 2


def test_slices_are_shown_with_their_dates():
    rows = evaluate(predicted(30, 10, created_at="2021-03-04"))
    assert "t0 2021-03-04 2021-03-04" in " ".join(drawn(rows, 80).split())


def test_rows_that_went_through_a_data_frame_give_the_same_page(rows_with):
    rows = [row for row in rows_with("x") if row["kind"] in ("score", "share", "topic")]
    assert tadcli.report(pd.DataFrame(rows)).sections == Report(rows).sections


def test_records_are_drawn_as_text():
    console = Console(file=io.StringIO(), width=60)
    draw_records(console, [{"id": 1, "label": None}, {"text": "[red]\x1b[2J"}])
    header, _, _, last = console.file.getvalue().splitlines()
    assert header.split() == ["id", "label", "text"] and last.strip() == "[red]�[2J"


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 20), st.integers(52, 120))
def test_a_wide_table_is_split_with_its_names_and_figures_whole(periods, width):
    name = "rescue_volunteering_or_donation_effort"
    figures = [f"{n}.5–99.9" for n in range(periods)]
    console = Console(file=io.StringIO(), width=width)
    draw_table(console, ["label", *(f">t{n}" for n in range(periods))], [[name, *figures]])
    lines = console.file.getvalue().splitlines()
    assert max(map(cell_len, lines)) <= width
    assert [word for line in lines if name in line for word in line.split()[1:]] == figures


@settings(derandomize=True)
@given(st.integers(1, 200), st.integers(2, 20))
def test_ticks_are_a_fixed_step_apart_and_end_at_the_newest_period(periods, most):
    shown = ticks(range(periods), most)
    assert min(periods, most) / 2 <= len(shown) <= most and shown[-1] == periods - 1
    assert len({later - earlier for earlier, later in pairwise(shown)}) <= 1


def test_any_mix_of_rows_can_be_drawn(rows_with):
    rows = rows_with("x")

    @settings(derandomize=True, deadline=None, max_examples=40)
    @given(st.sets(st.sampled_from(range(len(rows))), min_size=1, max_size=12))
    def draw(chosen):
        assert drawn([rows[i] for i in sorted(chosen)]).strip()

    draw()


GROUPS = st.fixed_dictionaries(
    {
        "model": st.sampled_from(["m", "n", None]),
        "slice": st.sampled_from(["t0", "t1", None]),
        "created_at": st.sampled_from(["2024-01-31", "2024-02-01", None]),
        "label": st.sampled_from(["a", "b", None]),
        "prediction": st.sampled_from("abc"),
        "confidence": st.sampled_from([0, 0.6, 1, None]),
        "seen": st.sampled_from([False, False, "text", "label"]),
        "suggestion": st.sampled_from([None, None, "a"]),
        "weight": st.sampled_from([None, 1, 500]),
    }
)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(GROUPS, st.sampled_from([1, 12, 40])), min_size=1, max_size=8),
    st.sampled_from(["accuracy", "macro-f1", "recall:a", "precision:b"]),
    st.sampled_from([None, 1, 35]),
)
@pytest.mark.filterwarnings("error")
def test_any_predictions_give_rows_that_can_be_drawn_and_checked(groups, metric, sheet_size):
    records = [fields | {"text": f"post {i}"} for fields, size in groups for i in range(size)]
    labels = None
    if sheet_size:
        labels = [
            {"text": f"post {i}", "label": "ab"[i % 2], "weight": 1 + i} for i in range(sheet_size)
        ]
    try:
        rows = evaluate(records, labels=labels, metric=metric, per_class=True, confusion=True)
        rows += estimate_shares(records, labels=labels)
    except TadError:
        return
    assert "Verdict" in drawn(json.loads(json.dumps(rows, allow_nan=False)))
    with contextlib.suppress(TadError):
        check(rows, fail_under=0.5, fail_if_worse=True)


def test_the_least_that_a_row_may_hold_is_enough(caplog):
    page = Report(
        [
            {"kind": "score", "model": "m", "slice": "t0", "n": 90, "accuracy": 1, "macro_f1": 1},
            {"kind": "score", "model": "m", "slice": "t1", "n": 90, "estimated_accuracy": 0.5},
            {"kind": "overlap", "a": "t0", "b": "t1", "overlap": 0.25},
            {"kind": "topic", "topic": 0, "words": ["rain"]},
            {"kind": "weather"},
            {"text": "a post"},
        ]
    ).html()
    assert page.count("<svg") == 2 and all(part in page for part in ("~50.0%", "25.0", "rain"))
    assert 'kind "weather"' in caplog.text and 'no "kind"' in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no rows"),
        ([{"text": "a post"}], "tadcli eval"),
        ([{"kind": "topic", "topic": 1}], "line 1: .*`words`"),
        ([{"kind": "overlap", "a": "x", "b": "y", "overlap": 45}], "`overlap`.*fractions"),
    ],
)
def test_bad_rows_are_explained(rows, message):
    with pytest.raises(TadError, match=message):
        Report(rows)


def test_charts_are_saved_with_labels_as_text(rows_with, tmp_path):
    rows = [r for r in rows_with("../" + HOSTILE) if r["kind"] in ("word", "analysis")]
    sh("tadcli report -o page.html --charts out", tmp_path, jsonl(rows))
    words = ElementTree.parse(tmp_path / "out" / "words.svg").getroot()
    assert "口罩" in words.itertext() and any('$\\x$"><img src=x>' in t for t in words.itertext())
    pictures = Report(rows).save_charts(tmp_path / "out", "png")
    assert [path.read_bytes()[:4] for path in pictures] == [b"\x89PNG"] * 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "page.html"]


@pytest.mark.parametrize(("classes", "panels"), [(3, 1), (5, 5)])
def test_many_classes_get_a_panel_each_on_one_scale(classes, panels, tmp_path):
    shares = {"t1": [0.01, 0.02, 0.03, 0.04, 0.05], "t2": [0.2, 0.1, 0.03, 0.04, 0.05]}
    shares["t3"] = [0.4, 0.1, 0.03, 0.04, 0.05]
    rows = [
        {"kind": "share", "slice": period, "label": f"class {number}", "share": share}
        | {"corrected": False, "n": 0, "posts": 1000}
        for period, own in shares.items()
        for number, share in enumerate(own[:classes])
    ]
    (path,) = Report(rows).save_charts(tmp_path, "svg")
    texts = list(ElementTree.parse(path).getroot().itertext())
    assert texts.count("t2") == panels
    assert texts.count("40%") == (panels + 1) // 2  # only the left column has the scale's labels
    assert all(f"class {number}" in texts for number in range(classes))


def test_the_same_rows_give_the_same_page(rows_with):
    rows = jsonl(row for row in rows_with("x") if row["kind"] == "overlap")
    assert sh("tadcli report", stdin=rows).stdout == sh("tadcli report", stdin=rows).stdout


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome")
def test_the_page_in_a_browser(rows_with, tmp_path):
    from playwright.sync_api import sync_playwright

    path = tmp_path / "report.html"
    path.write_text(Report(rows_with(HOSTILE), title=HOSTILE).html(), "utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        # Without the page's own policy, so that escaping alone has to hold.
        page = browser.new_page(offline=True, bypass_csp=True)
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        assert (requests, complaints) == ([path.as_uri()], [])
        assert page.locator("script, img").count() == 0 and "<script>" in page.title()
        assert page.locator("h1").inner_text().endswith("has decayed.")
        assert page.locator(".case .post").first.text_content() == f"{HOSTILE} 😷"
        charts = [chart.bounding_box() for chart in page.locator("svg").all()]
        assert len(charts) == 17 and all(box["height"] > 100 for box in charts)
        example = page.locator("details p").last
        assert not example.is_visible()
        page.locator("summary").click()
        assert example.is_visible()
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

        report = Report([row for row in rows_with(HOSTILE) if row["kind"] == "score"], HOSTILE)
        page.set_content(f"<h1>Notebook</h1>{report._repr_html_()}")
        assert page.locator("style, script, img").count() == 0
        assert page.frame_locator("iframe").locator("h1").inner_text().endswith("has decayed.")
