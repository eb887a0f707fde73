import csv
import io
import os
import sys
from datetime import date, datetime, time

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from shell import parse, sh
from spreadsheets import saved, workbook

from tadcli.records.table import csv_chunks
from tadcli.sources.collect import collect
from tadcli.sources.rules import Rules

ROWS = [
    ["Post ID", "Full Text", "Date", "Stance", "Author"],
    ["a1", "Café très bon – señor’s", "03/04/2021", "favor", "ann"],
    ["a2", 'He said "no"; then,\nhe left', "25/04/2021", "None", "bob"],
    ["a3", "null", "26/04/2021", "", "cat"],
]
RECORDS = [
    {"id": "a1", "text": ROWS[1][1], "created_at": "2021-04-03T00:00:00Z", "label": "favor"},
    {"id": "a2", "text": ROWS[2][1], "created_at": "2021-04-25T00:00:00Z", "label": "None"},
    {"id": "a3", "text": "null", "created_at": "2021-04-26T00:00:00Z"},
]
TWEET_ID = 1050118621198921728


def column(result, field):
    return [record.get(field) for record in result.records]


SAVED_AGAIN = {
    **{separator: saved(ROWS, delimiter=separator) for separator in ",;\t|"},
    **{codec: saved(ROWS).encode(codec) for codec in ("utf-8-sig", "utf-16", "cp1252")},
    "big-endian": ("\ufeff" + saved(ROWS, delimiter="\t")).encode("utf-16-be"),
    "old mac": saved(ROWS, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "hint": "sep=;\r\n" + saved(ROWS, delimiter=";"),
    "title": saved([["My posts, coded"], ["Date:", "2021-05-01"], [], *ROWS, [""] * 5]),
    "margins": saved([["", *row, ""] for row in ROWS]),
    "joined": saved(ROWS[:2]) + "\ufeff" + saved([ROWS[0], *ROWS[2:]]),
    "padded": saved(ROWS, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "xlsx": workbook(Notes=[["Coded in May"]], Posts=[["Posts"], [], *ROWS]),
}


@pytest.mark.parametrize("way", SAVED_AGAIN)
def test_a_table_saved_any_way_gives_the_same_records(run, way):
    result = run(SAVED_AGAIN[way])
    assert result.records == RECORDS
    assert 'text is "Full Text", label is "Stance", time is "Date", id is "Post ID"' in result.said


def test_the_encoding_is_found_far_into_a_file_or_given(run):
    assert (
        run(b"text\n" + b"x" * 900_000 + b"\n" + b"y" * 900_000 + b"\nna\xefve\n").texts[2]
        == "naïve"
    )
    run("text\nпривет\n".encode("cp1251"), error="Pass --encoding")
    assert run("text\nпривет\n".encode("cp1251"), "--encoding", "cp1251").texts == ["привет"]


def test_one_bad_byte_does_not_garble_the_file(run):
    result = run("text\né\n".encode() + b"cut \xf0\x9f\n" + "ü\n".encode(), error="1 damaged")
    assert result.texts == ["é", "ü"]
    assert "line 3" in result.said


def test_without_a_header_columns_are_known_by_their_cells(run):
    rows = [
        f'{TWEET_ID + i}|Wed Oct 10 20:19:24 +0000 2018|"Eat" less &amp; move|claim' for i in (0, 1)
    ]
    assert run("\n".join(rows), "--label", "4").records[0] == {
        "id": str(TWEET_ID),
        "text": '"Eat" less & move',
        "created_at": "2018-10-10T20:19:24Z",
        "label": "claim",
    }


@pytest.mark.parametrize("second", ["fine", 'fine"'])
def test_an_unclosed_quote_swallows_no_rows_of_a_tsv(run, second):
    assert run(f'1\t"oh no\tx\n2\t{second}\ty\n', "--text", "2").texts == ['"oh no', second]


def test_damaged_rows_are_named_and_the_rest_written(run):
    content = 'id,text,label\n1,"oh no,a\n2,fine,b\n3,too,many,cells\n4,#NAME?,a\n5,"ok",a\n6,cut'
    result = run(content, error="4 damaged rows")
    assert result.texts == ["fine", "ok"]
    assert all(f"in, line {line}:" in result.said for line in (2, 4, 5, 7))
    assert "Read 6, wrote 2, dropped 4: 4 damaged." in run(content, "--skip-bad").said


def test_unclear_columns_are_listed_with_the_flag_to_pass(run):
    run("tweet,body\na,b\n", error='may be "tweet" or "body". The columns are: 1 tweet, 2 body.')
    run("Inhalt,Klasse\nein Satz,a\n", error="Pass --text")
    run("Tweets\nInhalt,Klasse\nein Satz,a\nnoch einer,b\n", error="1 Inhalt, 2 Klasse")
    run("text,x\na,b\n", "--label", "y", error='no column "y"')
    assert run("Inhalt,Klasse\nein Satz,a\n", "--text", "inhalt").texts == ["ein Satz"]


def test_a_header_may_hold_a_question(run):
    assert run("Tweet,Is it rude?\nyou are all wrong,1\n").texts == ["you are all wrong"]


def test_lines_are_posts_only_on_request(run):
    content = 'Rain, again\nSun at last\n"Snow" now\n'
    run(content, error="`none` if each line is one post")
    assert run(content, "--separator", "none").texts == content.splitlines()


def test_the_whole_text_wins_and_a_clock_column_joins_its_date(run):
    result = run(
        "text,full_text,date,time\none…,one two,2021-03-04,10:30\nshort,,2021-03-05,9:00\n"
    )
    assert result.texts == ["one two", "short"]
    assert column(result, "created_at") == ["2021-03-04T10:30:00Z", "2021-03-05T09:00:00Z"]


def test_day_order_is_settled_once_a_file_or_asked(run):
    unsettled = "text,date\n" + "a,03/04/2021\n" * 3000
    run(unsettled, error='line 2: "03/04/2021" may be 3 April or 4 March')
    assert set(column(run(unsettled, "--month-first"), "created_at")) == {"2021-03-04T00:00:00Z"}
    assert column(run(unsettled + "b,25/04/2021"), "created_at")[0] == "2021-04-03T00:00:00Z"
    mixed = run("text,date\na,25/04/2021\nb,04/25/2021\nc,7\n", error="2 damaged")
    assert 'line 4: "7" is not a time' in mixed.said


def test_columns_mark_retweets_and_protected_accounts(run):
    result = run("text,is_retweet,protected\na,TRUE,0\nb,no,True\nc,False,False", "--no-retweets")
    assert result.texts == ["c"]


def test_a_long_post_is_read_and_a_huge_one_refused(run):
    assert run("id,text\n1," + '"' + "a " * 100_000 + '"').texts == ["a " * 100_000]
    assert "limit of 1,000,000" in run("id,text\n1," + "a" * 1_000_001, error="damaged").said
    run("id,text\n1," + "a" * 17 * 2**20, error="limit of 16 MB")


def test_times_come_only_from_real_tweet_ids(run):
    def time_of(header, id, *flags):
        return column(run(f"{header}\n{id},a\n,b\n", *flags), "created_at")[0]

    assert time_of("Tweet ID,text", TWEET_ID) == "2018-10-10T20:19:24.211Z"
    assert time_of("id,text", TWEET_ID, "--tweet-ids") == "2018-10-10T20:19:24.211Z"
    assert time_of("id,text", f"https://x.com/ann/status/{TWEET_ID}") == "2018-10-10T20:19:24.211Z"
    assert time_of("tweet_id,text", "1.05012E+18").startswith("2018-10-10T2")
    assert time_of("tweet_id,text", "1.05E+18") is None
    assert time_of("tweet_id,text", 419) is None
    assert time_of("tweet_id,text", 7 * 10**18 + 1) is None
    assert time_of("id,text", 109372818240651234) is None  # Mastodon's
    minted = run("id,text\n" + "".join(f"{TWEET_ID + (i << 22)},a\n" for i in range(3)))
    assert all(column(minted, "created_at"))


def test_tweets_are_unescaped_unless_the_file_is_our_own(run):
    row = f"{TWEET_ID},a &amp; b,2018-10-10T20:19:24Z"
    assert run(f"id,text,created_at,user\n{row},ann").texts == ["a & b"]
    assert run(f"id,text,created_at,slice\n{row},t0").texts == ["a &amp; b"]


def test_rounded_ids_are_reported_and_never_merge_posts(run):
    rounded = "tweet_id,text\n" + "1300000000123450000,a\n1300000000123450000,b\n"
    result = run(rounded, "--no-duplicates")
    assert result.texts == ["a", "b"]
    assert "look rounded" in result.said
    assert column(result, "created_at")[0].startswith("2020-08-30")
    exact = run("id,text\n1300000000123456789,a\n,b\n")
    assert exact.records[0]["id"] == "1300000000123456789"
    assert "rounded" not in exact.said


def test_made_up_ids_are_unique_and_survive_sorting(run):
    one, other = (column(run(f"text\n{rows}"), "id") for rows in ("a\nb\na", "b\na\na"))
    assert len(set(one)) == 3
    assert one == [other[1], other[0], other[2]]


def test_spreadsheet_cells_and_sheets(run):
    rows = [["id", "text", "label", "date", "time"], [7, 42, 1.0, date(2021, 3, 4), time(10)]]
    expected = {"id": "7", "text": "42", "created_at": "2021-03-04T10:00:00Z", "label": "1"}
    assert run(workbook(May=rows)).records == [expected]
    run(workbook(May=rows, June=rows), error="Pass --sheet")
    assert run(workbook(May=rows, June=rows), "--sheet", "June").records == [expected]
    run(workbook(May=rows)[:-99], error="cut off")


def test_parquet(run):
    times = pa.array([1614852000 * 10**9 + 1], pa.timestamp("ns", "Asia/Tokyo"))
    table = {"id": [TWEET_ID], "text": ["a"], "date": times, "day": [datetime(2021, 1, 1)]}
    parquet.write_table(pa.table(table), file := io.BytesIO())
    expected = {"id": str(TWEET_ID), "text": "a", "created_at": "2021-03-04T10:00:00Z"}
    assert run(file.getvalue(), "--keep", "day").records == [
        expected | {"day": "2021-01-01T00:00:00"}
    ]
    run(file.getvalue()[:-20], error="cut off")


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text("a1 '\"=@-,;|\t\n{}é🙂&").filter(str.strip), min_size=1, max_size=6))
def test_our_own_csv_reads_back(tmp_path, texts):
    records = [
        {"id": f"{TWEET_ID + i}", "text": text, "created_at": "2018-10-10T20:19:24.211Z"}
        | {"label": ["-1", "007"][i % 2]}
        for i, text in enumerate([*texts, "a &amp; b"])
    ]
    (tmp_path / "own.csv").write_bytes(b"".join(csv_chunks(records)))
    assert list(collect(tmp_path / "own.csv", rules=Rules(anonymise=False))) == records


def test_parquet_with_nested_nanoseconds_needs_no_pandas(tmp_path):
    nested = pa.list_(pa.struct([("at", pa.timestamp("ns")), ("took", pa.duration("ns"))]))
    table = {"text": ["a"], "edits": pa.array([[{"at": 10**18 + 1, "took": 1}]], nested)}
    parquet.write_table(pa.table(table), tmp_path / "posts")
    (tmp_path / "pandas.py").write_text("raise ImportError")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    assert (
        parse(sh("tadcli collect posts", tmp_path, env={"PYTHONPATH": path}).stdout)[0]["text"]
        == "a"
    )
