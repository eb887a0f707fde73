import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shell import jsonl, parse, sh

from tadcli.analysis.scores import evaluate
from tadcli.analysis.slicing import slice_records
from tadcli.errors import InputError, TadError
from tadcli.learning.corpus import gather
from tadcli.records.codec import dump_lines, loads
from tadcli.records.columns import post_times
from tadcli.records.jsonl import Block, Source, split_blocks
from tadcli.records.lines import MAX_LINE_BYTES
from tadcli.records.record import label_of, slice_order, text_hash
from tadcli.records.table import protect, unprotect

LINES = '{"id": 0, "text": "café 🙂"}\r\n\r\n{"id": 1300000000123456789, "text": "null"}'
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_windows_read_like_clean_ones(encoding, linear_folder):
    command = f"tadcli predict --model {linear_folder}"
    done = sh(command, stdin=LINES.encode(encoding), env={"PYTHONIOENCODING": "cp1252"})
    found = [(post["id"], post["text"]) for post in parse(done.stdout)]
    assert found == [(0, "café 🙂"), (1300000000123456789, "null")]


def test_half_an_emoji_and_nan_are_read():
    record = loads(rb'{"text": "nice \ud83d \ud83d\ude42", "label": NaN}')
    assert record["text"] == "nice \ufffd 🙂" and label_of(record) is None
    assert loads(dump_lines([record])) == record


def test_joined_files_may_each_start_with_a_mark():
    block = Block("f", 1, (codecs.BOM_UTF8 + b'{"text": "a"}\n') * 2)
    assert [number for number, _ in block.numbered()] == [1, 2]


@given(st.dictionaries(st.text(), VALUES))
def test_any_field_passes_through(record):
    assert loads(dump_lines([record])) == loads(json.dumps(record).encode()) == record


@given(st.lists(st.binary(max_size=12)))
def test_blocks_keep_lines_whole_and_numbered(chunks):
    blocks, whole = list(split_blocks("f", chunks)), b"".join(chunks)
    assert b"".join(block.data for block in blocks) in (whole, whole + b"\n")
    for number, block in enumerate(blocks):
        assert block.data.endswith(b"\n")
        assert block.first_line == 1 + sum(earlier.data.count(b"\n") for earlier in blocks[:number])


@given(st.binary(max_size=40) | VALUES.map(lambda value: json.dumps({"text": value}).encode()))
def test_any_line_gives_a_record_or_an_error(line):
    try:
        records = [record for _, record in Block("f", 1, line).numbered(["text"])]
    except TadError as error:
        assert str(error).startswith("f, line ")
    else:
        assert all(isinstance(record["text"], str) for record in records)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"[" * 100_000, "nested too deeply"),
        (b"x" * (MAX_LINE_BYTES + 1), "limit of 16 MB"),
        ('{"text": "señor"}'.encode("cp1252"), "not UTF-8"),
        (b'{"text": "a", "label": [["b"], "c"]}', "nor a list of classes"),
    ],
    ids=["deep", "long", "cp1252", "two labels"],
)
def test_a_bad_line_is_named(line, message, tmp_path):
    (tmp_path / "posts.jsonl").write_bytes(b'{"text": "fine"}\n\n' + line)
    with pytest.raises(InputError, match=f"posts.jsonl, line 3: .*{message}"):
        list(Source(tmp_path / "posts.jsonl"))


@given(st.text("=+-@'\t 01eE.a", max_size=14))
def test_a_protected_cell_is_no_formula_and_comes_back(text):
    assert not protect(text).lstrip().startswith(tuple("=+-@"))
    assert unprotect(protect(text)) == text


def test_repeats_share_a_hash_and_slices_sort_by_number():
    assert text_hash("Rain  today\n") == text_hash("rain today") != text_hash("raintoday")
    assert sorted(["t10", "t2", "t0"], key=slice_order) == ["t0", "t2", "t10"]


ODD = [None, True, -1, 1e308, 10**30, "", "\ud83d", "9999-99-99", [], [None], {"a": {}}]


@given(
    st.sampled_from(["id", "text", "created_at", "label", "slice", "split", "prediction", "seen"]),
    st.sampled_from(ODD),
    st.sampled_from(
        [
            lambda posts: list(slice_records(posts)),
            evaluate,
            gather,
            lambda posts: len(post_times(posts)),
        ]
    ),
)
def test_an_odd_value_gets_a_result_or_a_message(few, tmp_path_factory, field, value, job):
    posts = [{**post, "prediction": "praise"} for post in few[::4]]
    path = tmp_path_factory.getbasetemp() / "odd.jsonl"
    path.write_text(jsonl([*posts, posts[0] | {field: value}]))
    try:
        assert job(Source(path))
    except TadError as error:
        assert "line 76" in str(error) or "split" in str(error)
