import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shell import jsonl, parse, sh

from tadcli.analysis import ordering
from tadcli.analysis.periods import periods_of
from tadcli.analysis.slicing import slice_records
from tadcli.errors import InputError, TadError
from tadcli.models.predictor import Predictor
from tadcli.records.jsonl import Source
from tadcli.records.keys import post_keys


def posts(hours, label="a"):
    start = datetime(2021, 1, 1, tzinfo=UTC)
    times = (f"{start + timedelta(hours=hour):%Y-%m-%dT%H:%M:%SZ}" for hour in hours)
    return [
        {"id": str(i), "text": f"post {i}", "created_at": time, "label": label}
        for i, time in enumerate(times)
    ]


def sizes(records):
    return list(Counter(record["slice"] for record in records).values())


def test_history_and_equal_later_slices():
    sliced = list(slice_records(posts(range(5000))[::-1], ratio=0.4))
    assert sizes(sliced) == [2000, 750, 750, 750, 750]
    splits = Counter((record["slice"], record["split"]) for record in sliced)
    shares = [splits["t0", name] / 2000 for name in ("train", "val", "test")]
    assert shares == pytest.approx([0.8, 0.1, 0.1], abs=0.03)
    assert splits["t1", "trans"] == splits["t3", "trans"] == splits["t4", "test"] == 750


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.integers(0, 12), min_size=2, max_size=80).filter(lambda h: len(set(h)) > 1),
    st.floats(0.01, 0.99),
    st.integers(1, 6),
)
def test_nothing_is_lost_and_no_time_straddles_a_cut(hours, ratio, slices):
    given_posts = posts(hours)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ordering, "CHUNK_BYTES", 300)
        sliced = list(slice_records(given_posts, ratio=ratio, slices=slices))
    plain = [{k: v for k, v in r.items() if k not in ("slice", "split")} for r in sliced]
    assert plain == sorted(given_posts, key=lambda post: post["created_at"])
    assert len({(r["created_at"], r["slice"]) for r in sliced}) == len(set(hours))
    names = list(dict.fromkeys(record["slice"] for record in sliced))
    assert names == [f"t{i}" for i in range(len(names))] and 2 <= len(names) <= slices + 1


def test_many_runs_on_disk_merge_in_order(monkeypatch):
    monkeypatch.setattr(ordering, "RUN_BYTES", 1)
    monkeypatch.setattr(ordering, "CHUNK_BYTES", 50_000)
    shuffled = posts(random.Random(0).choices(range(3000), k=9000))
    expected = sorted(shuffled, key=lambda post: post["created_at"])
    assert [r["id"] for r in slice_records(shuffled)] == [r["id"] for r in expected]


def test_a_post_keeps_its_split_as_the_file_grows_and_the_seed_changes_it():
    def splits(count, seed=0):
        sliced = slice_records(posts(range(count)), ratio=0.5, seed=seed)
        return [record["split"] for record in sliced][:100]

    assert splits(200) == splits(900) != splits(200, seed=1)


@settings(derandomize=True)
@given(st.lists(st.text("abcÉéжЖ🙂#", min_size=1), min_size=1), st.sampled_from("\t\n\xa0\u3000"))
def test_repeats_draw_one_lot(words, space):
    one, other = post_keys([" ".join(words), f" {(space * 2).join(words).upper()}{space}"])
    assert one == other


def test_an_unlabelled_tail_sets_the_cut_but_a_stray_post_does_not():
    records = posts(range(300))
    records[-1]["label"] = None
    assert sizes(slice_records(records))[0] == 120
    for record in [records[5], *records[220:]]:
        record["label"] = ""
    sliced = list(slice_records(records))
    assert sizes(sliced) == [220, 20, 20, 20, 20]
    assert {record["split"] for record in [sliced[5], *sliced[220:]]} == {"trans"}


@pytest.mark.parametrize("label", [0, False, "None"])
def test_a_falsy_label_is_a_label(label):
    assert list(slice_records(posts(range(10), label)))[-1]["split"] == "test"


def test_cut_and_calendar_slices():
    sliced = slice_records(posts(range(0, 24 * 90, 24)), cut="2021-01-21", every="month")
    assert sizes(sliced) == [20, 11, 28, 31]


def test_derived_fields_are_cleared_and_others_kept(linear_model):
    old = {"slice": "t9", "split": "trans", "pseudo_label": None}
    kept = {"big": 10**25, "x": {"slice": 1}}
    predicted = Predictor(linear_model).annotate([post | old | kept for post in posts(range(10))])
    last = list(slice_records(predicted))[-1]
    assert last == posts(range(10))[-1] | kept | {"slice": "t4", "split": "test"}


@pytest.mark.parametrize(
    "own",
    [
        {"topic": "sport", "confidence": 0.9, "model": "Pixel 8", "seen": 12},
        {"topic": 3, "prediction": "b", "confidence": 0.5, "pseudo_label": "a"},
        {"expected_accuracy": "high"},
    ],
)
def test_a_users_own_fields_survive_every_cut(own):
    records = [post | own | {"split": "dev", "slice": "pizza"} for post in posts(range(10))]
    for _ in range(3):
        records = list(slice_records(records))
    aside = {"original_split": "dev", "original_slice": "pizza"}
    assert records[-1] == posts(range(10))[-1] | own | aside | {"slice": "t4", "split": "test"}


def test_controls_in_lines_that_pass_through_are_escaped(tmp_path):
    text = "a\x7f\x85\x9b[2J\u2028\u2029é…"
    lines = [json.dumps(post | {"text": text}, ensure_ascii=False) for post in posts(range(10))]
    (tmp_path / "posts").write_text("\n".join(lines), "utf-8")
    written = b"".join(slice_records(Source(tmp_path / "posts")).jsonl()).decode()
    assert written.replace("\n", "").isprintable()
    assert [json.loads(line)["text"] for line in written.splitlines()] == [text] * 10


@pytest.mark.parametrize(
    ("written", "iso"),
    [
        ("2021-03-04T10:00:00+02:00", "2021-03-04T08:00:00Z"),
        ("2021-03-04T10:00:00.000Z", "2021-03-04T10:00:00Z"),
        ("2021-03-04T10:00:00.250Z", "2021-03-04T10:00:00.250Z"),
        ("March 4, 2021", "2021-03-04T00:00:00Z"),
        (1614852000, "2021-03-04T10:00:00Z"),
        (datetime(2021, 3, 4), "2021-03-04T00:00:00Z"),
    ],
)
def test_times_come_out_as_iso(written, iso):
    sliced = slice_records([{"text": "x", "created_at": written}, *posts([0])], slices=1)
    assert list(sliced)[-1]["created_at"] == iso


def test_a_later_row_settles_day_and_month_for_its_own_file(tmp_path):
    def file(name, *dates):
        records = [{"text": "x" * 600_000, "created_at": date} for date in dates]
        (tmp_path / name).write_text(jsonl(records))
        return tmp_path / name

    british = file("uk", *["03/04/2021"] * 4, "25/04/2021", "04/04/2021")
    american, unclear = file("us", "06/07/2021", "06/30/2021"), file("unclear", "08/09/2021")
    days = [record["created_at"][5:10] for record in slice_records(Source(british, american))]
    assert days == ["04-03"] * 4 + ["04-04", "04-25", "06-07", "06-30"]
    with pytest.raises(InputError, match=r"unclear, line 1: .*`day_first=True`"):
        slice_records(Source(unclear, british))
    assert (
        list(slice_records(Source(unclear, british), day_first=True))[-1]["created_at"] < "2021-10"
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"text":"x"}', 'line 4: the post has no "created_at"'),
        (b'{"text":"x","created_at":"2021-02-30T00:00:00Z"}', "line 4: .*is not a time"),
        (b'{"text":"x","created_at":[1]}', "line 4: .*created_at"),
        (b'{"text":"x","created_at":"May 1, 2021","y":"\xff"}', "line 4: .*UTF-8"),
        (b'{"created_at":"2021-01-01"}', 'line 4: .*no "text"'),
        (b'{"text":"x"}{"text":"y"}', "line 4: not a record"),
        (b'{"_tadcli":"error"}', "line 4: an earlier command"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "posts").write_bytes(jsonl(posts(range(3))).encode() + line)
    with pytest.raises(TadError, match=message):
        slice_records(Source(tmp_path / "posts"))


@pytest.mark.parametrize(
    ("hours", "options", "message"),
    [
        ([], {}, "no posts"),
        ([1, 1, 1], {}, "nowhere to cut"),
        ([1, 2], {"cut": "2030-01-01"}, "within 2021-01-01"),
        ([1, 2], {"cut": "soon"}, "`cut=`"),
    ],
)
def test_a_cut_that_cannot_be_made_is_explained(hours, options, message):
    with pytest.raises(TadError, match=message):
        slice_records(posts(hours), **options)


def test_the_command_reads_an_untidy_file_like_a_clean_one(tmp_path):
    text = jsonl(posts(range(50)))
    clean = sh("tadcli slice --ratio 0.4", stdin=text)
    assert sizes(parse(clean.stdout))[0] == 20 and "a 100%" in clean.stderr
    (tmp_path / "posts").write_bytes(text.replace("\n", " \r\n\r\n").encode("utf-16"))
    sh("tadcli slice --ratio 0.4 posts -o posts", tmp_path)
    assert parse((tmp_path / "posts").read_bytes()) == parse(clean.stdout)


@pytest.mark.parametrize("command", ["slice", "overlap", "eval", "eval | tadcli report"])
def test_no_heavy_library_is_loaded(command):
    text = jsonl(post | {"prediction": "a"} for post in posts(range(500)))
    done = sh(f"tadcli {command}", stdin=text, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded and not loaded & {"torch", "transformers", "gensim", "sklearn"}


def test_periods_are_slices_or_else_the_calendar():
    def names(records, every=None):
        return [period.name for period in periods_of(records, every)[0]]

    mixed = [{"slice": "t10"}, {"slice": "t2"}, *posts([0]), {}]
    assert names(mixed, "quarter") == ["t2", "t10", "2021-Q1", "undated"]
    assert periods_of(mixed, "quarter")[1].tolist() == [1, 0, 2, 3]
    assert names([{"text": "x"}]) == ["all"]
    assert names(posts(range(24 * 90))) == ["2021-01", "2021-02", "2021-03"]
    assert names(posts(range(24 * 10))) == ["2020-W53", "2021-W01"]
