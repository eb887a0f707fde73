"""Tables and figures for a paper."""

import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import tadcli
from tadcli.study.report.blocks import Table
from tadcli.study.report.paper.markup import latex_text, markdown_table

ODD = r"[a]*b*_c_|$\x$&amp;%#{~^<i>`--\input{x}"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def cells_of(markdown):
    """The text that a reader sees in each row of a table, and the kinds of markup in it."""
    rows, kinds = [], set()
    for token in MARKDOWN.parse(markdown):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "table_close":
            return rows, kinds - {"text"}
        elif token.type == "inline":
            rows[-1].append("".join(child.content for child in token.children))
            kinds |= {child.type for child in token.children}
    raise AssertionError("no table")


def study_row(method, accuracy, macro_f1, **more):
    row = {"kind": "study", "setup": "dynamic", "method": method, "slice": "t4", "n": 900}
    row |= {"start": "2021-03-01", "end": "2021-06-30", "seeds": 3}
    row |= {"accuracy": accuracy, "accuracy_sd": 0.012, "macro_f1": macro_f1, "macro_f1_sd": 0}
    return row | more


def gain(field, value):
    return {field: value, f"{field}_low": value - 0.02, f"{field}_high": value + 0.02}


@pytest.fixture(scope="module")
def folder(rows_with, tmp_path_factory):
    kinds = ("study", "analysis", "backtest", "backtest_summary", "share")
    rows = [row for row in rows_with(ODD) if row["kind"] in kinds]
    folder = tmp_path_factory.mktemp("paper")
    tadcli.report(rows).save_for_paper(folder)
    return folder


def test_the_table_of_a_study(tmp_path):
    rows = [
        study_row("ceiling", 0.9, 0.8, ceiling=True),
        study_row("train", 0.7, 0.6),
        study_row("jpv", 0.75, 0.59, **gain("gain", 0.05), **gain("macro_f1_gain", -0.01)),
    ]
    paths = tadcli.report(rows).save_for_paper(tmp_path)
    table = (tmp_path / "table-study.md").read_text("utf-8")
    assert cells_of(table)[0] == [
        ["Method", "Accuracy", "Gain", "Macro-F1", "Gain"],
        ["Supervised (train)", "70.0 ±1.2", "", "60.0 ±0.0", ""],
        [
            "PL + joint VAE (J-PV)",
            "75.0 ±1.2",
            "+5.0 [+3.0, +7.0]",
            "59.0 ±0.0",
            "−1.0 [−3.0, +1.0]",
        ],
        ["Upper bound", "90.0 ±1.2", "", "80.0 ±0.0", ""],
    ]
    assert re.findall(r"\*\*(.*?)\*\*", table) == ["60.0", "75.0"]
    assert "t4 (2021-03-01 to 2021-06-30, 900 posts)" in table and "over 3 seeds" in table
    assert "+5.0 [+3.0, +7.0]" in table
    assert "J-PV is" in table and "S-PV" not in table

    first = [path.read_bytes() for path in paths]
    assert [path.read_bytes() for path in tadcli.report(rows).save_for_paper(tmp_path)] == first


def test_micro_f1_stands_beside_the_other_scores(tmp_path):
    tadcli.report([study_row("train", 0.1, 0.3, micro_f1=0.5)]).save_for_paper(tmp_path)
    rows, _ = cells_of((tmp_path / "table-study.md").read_text("utf-8"))
    assert rows[0] == ["Method", "Accuracy", "Micro-F1", "Macro-F1"] and rows[1][2] == "50.0"


def test_the_table_of_a_backtest(folder):
    rows, _ = cells_of((folder / "table-backtest.md").read_text("utf-8"))
    assert [row[0] for row in rows[1:]] == [
        "never adapt",
        "adapt without labels",
        f"{ODD} a period",
    ]
    assert rows[2][2:] == ["56.0%", "−4.0 [−6.0, −2.0]", "46.0%", "−4.0 [−6.0, −2.0]"]


def test_figures_are_one_column_wide_with_embedded_truetype_fonts(folder):
    figures = [path.read_bytes() for path in folder.glob("figure-*.pdf")]
    assert len(figures) == 7
    for figure in figures:
        assert b"/FontFile2" in figure and b"/Type3" not in figure and b"/Image " not in figure
        assert b"/MediaBox [ 0 0 237.6 " in figure


def test_rows_with_nothing_for_a_paper(rows_with, tmp_path):
    report = tadcli.report([row for row in rows_with("x") if row["kind"] == "explanation"])
    with pytest.raises(tadcli.TadError, match="no table or figure"):
        report.save_for_paper(tmp_path / "paper")
    assert not (tmp_path / "paper").exists()


@given(st.text("ab \n\\`*_[]()<>|&~#!;:/$", min_size=1).filter(str.strip))
def test_any_name_stays_text_in_markdown(name):
    shown = " ".join(name.split())
    assert cells_of(markdown_table(Table(name, ["x"], [[name]]))) == ([["x"], [shown]], set())


@given(st.text("ab \n\\{}$&#^_%~"))
def test_any_name_stays_text_in_latex(name):
    rest = re.sub(r"\\[{}$&#_%]|\\text(backslash|asciitilde|asciicircum)\{\}", "", latex_text(name))
    assert set(rest) <= set("ab ")


def test_latex_spells_emoji_and_keeps_letters():
    assert latex_text("é 谣 ❤\ufe0f") == "é 谣 {[}heavy black heart{]}"


@pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdftotext"])), reason="needs TeX")
def test_the_latex_compiles_and_shows_names_as_they_are(folder):
    subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=batchmode", "all"], cwd=folder, check=True
    )
    text = subprocess.check_output(["pdftotext", "all.pdf", "-"], cwd=folder, text=True)
    assert f"{ODD} a period" in text
