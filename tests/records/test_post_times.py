import pytest
from shell import jsonl

from tadcli.errors import InputError
from tadcli.records.columns import NO_TIME, post_times, to_datetime
from tadcli.records.files import Spool
from tadcli.records.jsonl import Source


def dated(*dates):
    return [{"text": "x" * 400_000, "created_at": date} for date in dates]


def days(times):
    return [None if time == NO_TIME else f"{to_datetime(time):%m-%d}" for time in times]


BRITISH = dated("03/04/2021", None, "03/04/2021", " ", "2021-01-02", "25/04/2021")
AMERICAN = dated("06/07/2021", "06/30/2021")
DAYS = ["04-03", None, "04-03", None, "01-02", "04-25", "06-07", "06-30"]


@pytest.mark.parametrize(
    "keep", [lambda source: source, Spool, lambda source: Spool(Spool(source))]
)
def test_each_file_has_its_own_order(keep, tmp_path):
    (tmp_path / "uk").write_text(jsonl(BRITISH))
    (tmp_path / "us").write_text(jsonl(AMERICAN))
    (tmp_path / "unclear").write_text("\n" + jsonl(dated("2021-01-01", "08/09/2021")))
    records = keep(Source(tmp_path / "uk", tmp_path / "us"))
    assert days(post_times(records)) == DAYS
    assert list(records) == BRITISH + AMERICAN
    unclear = keep(Source(tmp_path / "unclear", tmp_path / "uk"))
    with pytest.raises(InputError, match=r"unclear, line 3: .*`day_first=True`"):
        post_times(unclear)
    assert days(post_times(unclear, day_first=True))[1] == "09-08"


def test_lists_of_records():
    assert days(post_times([*BRITISH, {"text": "undated"}])) == [*DAYS[:6], None]
    assert days(post_times(Spool(BRITISH, AMERICAN))) == DAYS
    assert post_times([]).dtype == "int64" and Spool([]).empty
    with pytest.raises(InputError, match=r'input 2, line 1: .*no "text"'):
        Spool(BRITISH, [{"text": float("nan")}], require=["text"])


def test_two_passes_over_a_spool_may_overlap():
    spool = Spool(*([record] for record in BRITISH))
    assert list(zip(spool, spool, strict=True)) == list(zip(BRITISH, BRITISH, strict=True))
