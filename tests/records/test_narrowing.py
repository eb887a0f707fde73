import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tadcli.records.columns import Columns, Fields, LabelValue, post_times
from tadcli.records.files import Inputs

VALUES = st.sampled_from([{}, *({"label": value} for value in (None, "a", "b", True, 1, ["a"]))])


class Post(Fields):
    label: LabelValue = None


@settings(max_examples=60)
@given(st.lists(st.lists(VALUES, min_size=1, max_size=3), max_size=6))
def test_a_repetitive_field_reads_the_same_whatever_later_blocks_hold(blocks):
    def read(**options):
        batches = Columns(Inputs(*blocks), Post, **options)
        return [repr(batch.column("label")) for batch in batches]

    assert read(repetitive=["label"]) == read()


@pytest.mark.parametrize("time", ["2021-03-04T05:06:07+00:00", "2021-03-04 05:06:07"])
def test_times_as_pandas_writes_them_are_utc(time):
    assert post_times([{"created_at": time}]).tolist() == [1_614_834_367_000_000]
