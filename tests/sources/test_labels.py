import pytest
from spreadsheets import saved, workbook

from tadcli.errors import TadError
from tadcli.sources.labels import read_labels

ID = "1050118621198921728"
SHEET = [
    ["ID", "Text", "Label", "suggestion", "Created At", "Weight", "notes"],
    [f"'{ID}", "'@ann wrote to a@b.org &amp; me", " Favor", "'-1", "03/04/21", "12,5", "hm"],
    ["2", "=1 ??", 0, "none", "#####", 3, ""],
    ["3", "#NAME?", "", "favor", "25/04/21 10:00", "1,5E+01", ""],
    ["Total", "", "", "", "", 30.5, ""],
]


def read(tmp_path, content):
    path = tmp_path / "sheet"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    rows = read_labels(path)
    assert all(row.pop("sheet") == str(path) for row in rows)
    return rows


@pytest.mark.parametrize(
    "content",
    [
        saved(SHEET, delimiter=";").encode("cp1252"),
        saved([["To label"], *SHEET], delimiter="\t").encode("utf-16"),
        workbook(Posts=[[f"'{c}" if c == "=1 ??" else c for c in row] for row in SHEET]),
    ],
    ids=["semicolons", "utf-16", "xlsx"],
)
def test_every_row_comes_back_with_its_text_unchanged(tmp_path, content):
    assert read(tmp_path, content) == [
        {"id": ID, "text": "@ann wrote to a@b.org &amp; me", "label": "Favor", "suggestion": "-1"}
        | {"created_at": "2021-04-03T00:00:00Z", "weight": 12.5},
        {"id": "2", "text": "=1 ??", "label": "0", "suggestion": "none", "weight": 3.0},
        {"id": "3", "text": "", "label": None, "suggestion": "favor"}
        | {"created_at": "2021-04-25T10:00:00Z", "weight": 15.0},
    ]


def test_a_sheet_needs_only_text_and_label(tmp_path):
    assert read(tmp_path, '{"text":"a","label":null}\n{"text":"b","label":false}') == [
        {"text": "a", "label": None},
        {"text": "b", "label": "false"},
    ]
    assert len(read(tmp_path, '{"text":"a","label":"x"}\n{"limit":{"track":1}}')) == 1
    spoiled = "id,text,label,created_at\n1.05012E+18,a,x,03/04/2021\n"
    assert read(tmp_path, spoiled) == [{"text": "a", "label": "x"}]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("text,suggestion\na,x", "no column"),
        ("text,label\na,b,c", "damaged"),
        ("text,label\n#NAME?,x", "lost its text"),
        ("text,label,weight\na,x,12. Mai", 'weight "12. Mai"'),
    ],
)
def test_a_spoiled_sheet_is_refused(tmp_path, content, problem):
    with pytest.raises(TadError, match=problem):
        read(tmp_path, content)


def test_a_folder_gives_each_of_its_sheets_once_in_name_order(tmp_path):
    for month in reversed(range(1, 13)):
        (tmp_path / f"{month:02}.csv").write_text(f"text,label\n{month},x\n")
    (tmp_path / "13.csv").write_text("text,label\nnot done,\n")
    for name in (".~lock.01.csv#", "~$01.xlsx", ".hidden.csv", "01.csv~", "notes.md"):
        (tmp_path / name).write_text("text,label\nstray,x\n")
    rows = read_labels(tmp_path, tmp_path / "." / "03.csv")
    assert [row["text"] for row in rows] == [str(month) for month in range(1, 13)]
    assert rows[0]["sheet"] == str(tmp_path / "01.csv")


def test_a_cell_with_two_of_the_classes_is_refused_and_a_class_with_a_comma_is_not(tmp_path):
    with pytest.raises(TadError, match='the post "c" has several labels'):
        read(tmp_path, 'text,label,suggestion\na,x,x\nb,y,x\nc,"x, y",y\n')
    rows = read(tmp_path, 'text,label\na,"Yes, fully"\nb,"Yes, partly"\n')
    assert [row["label"] for row in rows] == ["Yes, fully", "Yes, partly"]
