import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tadcli.errors import TadError
from tadcli.records.codec import dump_lines, loads
from tadcli.records.jsonl import Block
from tadcli.records.times import parse_time


@given(st.sampled_from([2**63, 2**64, 10**19, 10**40]), st.integers(-2, 2), st.booleans())
def test_integers_of_any_size_pass_through(edge, step, negative):
    number = -(edge + step) if negative else edge + step
    data = b'{"id":1}\n{"id":%d,"in":[{"n":%d}]}\n' % (number, number)
    assert dump_lines([record for _, record in Block("f", 1, data).numbered()]) == data


@given(st.text(st.characters(max_codepoint=0xFF) | st.sampled_from("\u2028\u2029…🙂")))
def test_control_characters_are_written_as_escapes(text):
    line = dump_lines([{text: text}]).decode()
    assert line.replace("\xa0", "").replace("\xad", "")[:-1].isprintable()
    assert json.loads(line) == {text: text}


def test_what_json_cannot_hold_is_mended():
    record = {"text": "half \ud83d", 7: float("nan"), "far": float("inf"), "n": np.int8(2)}
    assert loads(dump_lines([record])) == {"text": "half \ufffd", "7": None, "far": None, "n": 2}


def test_deep_nesting_is_written_or_explained():
    line = b'{"a":' + b"[" * 300 + b"]" * 300 + b"}\n"
    assert dump_lines([loads(line)]) == line
    endless = {}
    endless["self"] = endless
    with pytest.raises(TadError, match="too deeply"):
        dump_lines([endless])


@pytest.mark.parametrize("long_integer", [0, 10**30])
def test_values_of_a_data_frame(long_integer):
    record = {
        "missing": [pd.NA, pd.NaT, np.nan, np.float32("nan"), np.datetime64("NaT", "s")],
        "numbers": [np.int64(2**62), np.float64(0.1), np.bool_(True), np.arange(2), long_integer],
        "times": [pd.Timestamp("2021-03-04T12:00+02:00"), np.datetime64("2021-03-04T10:00", "ns")],
        "text": np.str_("a"),
    }
    back = loads(dump_lines([record]))
    assert back["missing"] == [None] * 5 and back["text"] == "a"
    assert back["numbers"] == [2**62, 0.1, True, [0, 1], long_integer]
    assert set(map(parse_time, back["times"])) == {datetime(2021, 3, 4, 10, tzinfo=UTC)}
