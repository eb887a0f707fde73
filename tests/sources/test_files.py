import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile
from compression import zstd
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from shell import jsonl, parse, sh

from tadcli.errors import TadError
from tadcli.sources.collect import collect
from tadcli.sources.post import Tally
from tadcli.sources.rules import Rules

POSTS = [{"id": str(i), "text": f"post {random.Random(i).random()} 🙂"} for i in range(3000)]
LINES = jsonl(POSTS).encode()


def wide_zstd(data):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return packer.compress(data) + packer.flush()


def zipped(data, **others):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"posts.jsonl": data, "README.txt": "hello", **others}.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("posts.jsonl")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, wide_zstd, zipped, tarred]
)
def test_a_packed_file_is_read_whole_or_is_an_error(run, pack):
    packed = pack(LINES)
    assert run(packed).records == POSTS
    run(packed[: len(packed) // 2], "--skip-bad", error="cut off or damaged")


def test_no_member_of_an_archive_is_read_on_a_guess(run):
    run(zipped(LINES, **{"messages.json": "[]"}), error="2 data files")


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(POSTS),
        json.dumps(POSTS, indent=1, ensure_ascii=False).encode("utf-16"),
        json.dumps({"count": 3000, "data": POSTS}, indent=2),
        json.dumps({name: dict(enumerate(post[name] for post in POSTS)) for name in POSTS[0]}),
        "".join(json.dumps(post, indent=2) for post in POSTS),
        "\ufeff\r\n" + jsonl(POSTS).replace("\n", "\r\n\r\n"),
    ],
    ids=["array", "utf-16", "wrapped", "pandas", "indented", "windows"],
)
def test_json_in_any_layout(run, content, monkeypatch):
    monkeypatch.setattr("tadcli.records.lines.BLOCK_BYTES", 4099)  # values straddle chunks
    assert run(content).records == POSTS


@pytest.mark.parametrize("layout", ["{}\n", "[{}]"])
def test_json_as_other_programs_write_it(run, layout):
    post = '{"id":1300000000123456789,"text":"nice \\ud83d","label":NaN}'
    assert run(layout.format(post)).records == [
        {"id": "1300000000123456789", "text": "nice \ufffd"}
    ]


@pytest.mark.parametrize("end", ['{"text":"b', '{"text":"b"}', '{"text" "b"}]'])
def test_a_cut_off_array_is_an_error_with_its_line(run, end):
    assert run('[\n{"text":"a"},\n' + end, "--skip-bad", error="line 3").texts[0] == "a"


def test_nesting_past_the_limit_is_refused(run):
    deep = '{"text":"a","x":' + "[" * 100_000 + "]" * 100_000 + "}"
    assert "nested too deeply" in run(deep, error="damaged").said
    run(f"[{deep}]", error="nested too deeply")


def test_falsy_values_and_spellings_of_a_class(run):
    labels = [0, False, 1, 1.0, "1", "Favor", "favor ", "FAVOR", "favor."]
    result = run([{"id": 0, "text": "null", "label": label} for label in labels])
    assert [r["label"] for r in result.records] == ["0", "false", "1", "1", "1", *["Favor"] * 4]
    assert result.records[0]["id"] == "0"
    assert '"FAVOR" as "Favor"' in result.said


def test_labels_that_first_appear_late_are_kept(run):
    result = run([{"text": "x" * 500}] * 3000 + [{"text": "a", "label": "late"}])
    assert result.records[-1]["label"] == "late"


def test_paths_reach_into_objects_and_kept_fields_are_masked(run):
    item = {"doc": {"body": "a"}, "votes": ["x"], "note": ["by @ann"], "text": "other", "user": "b"}
    result = run([item], "--text", "doc.body", "--label", "votes.0", "--keep", "note,text")
    del result.records[0]["id"]
    assert result.records == [
        {"text": "a", "label": "x", "note": ["by @USER"], "source_text": "other"}
    ]
    run([item], "--label", "nowhere", error='no column "nowhere"')


def test_filters_account_for_every_post(run):
    rows = "text,date,lang,label\n" + "\n".join(
        [
            *("kept,2021-03-01,en-GB,0", "KEPT,2021-03-02,en,1", "also,2021-03-02,en,1"),
            *("RT @a: b,2021-03-02,en,1", "late,2021-04-01,en,1", "undated,,en,1"),
            *("hola,2021-03-02,es,1", "hm,2021-03-02,,1", ",2021-03-02,en,1", "so,2021-03-02,en,2"),
        ]
    )
    flags = "--since 2021-03-01 --until 2021-04-01 --lang en,de --no-retweets --no-duplicates"
    result = run(rows, *flags.split(), "--relabel", "0,1,9=false", "--relabel", "2=")
    assert [(r["text"], r.get("label")) for r in result.records] == [
        ("kept", "false"),
        ("also", "false"),
        ("so", None),
    ]
    assert "no post has: 9" in result.said
    assert result.said.strip().endswith(
        "Read 10, wrote 3, dropped 7: 1 repeated, 1 retweets, 1 outside the period, "
        "1 without a time, 1 in other languages, 1 of unstated language, 1 without text."
    )


def test_the_hashtag_task(run):
    texts = ["#Cats purr, all#CATS do", "#dogs bark", "#DOGS  Bark", "RT @a: #owls", "RT @b: #owls"]
    texts += ["#cats and #dogs", "#owls hoot", "#cats", "#ＣＡＴＳ nap #emus"]
    result = run([{"text": text, "label": "old"} for text in texts], "--hashtags", "2")
    assert [(r["text"], r["label"]) for r in result.records] == [
        ("purr, all do", "cats"),
        ("bark", "dogs"),
        ("nap #emus", "cats"),
    ]
    assert "Read 9, wrote 3" in result.said


def test_the_library_reports_damage_after_the_good_rows(tmp_path):
    path, tally = tmp_path / "posts", Tally()
    path.write_text('{"text":"a","date":"2021-01-01"}\n{"date":"2022-01-01"}\n{"text":"b"}')
    records = collect(path, rules=Rules(since=datetime(2020, 1, 1, tzinfo=UTC)), tally=tally)
    assert next(records)["text"] == "a"
    with pytest.raises(TadError, match="1 damaged"):
        next(records)
    assert tally.dropped == {"damaged": 1, "without a time": 1}


def test_damage_fails_a_pipe_but_keeps_the_good_rows(tmp_path):
    content = '{"id":"1","text":"a"}\n\n{"id":"2","te\n{"id":"3","text":"🙂"}\n'
    good = [{"id": "1", "text": "a"}, {"id": "3", "text": "🙂"}]
    done = sh("gzip | tadcli collect", stdin=content, status=1, env={"PYTHONIOENCODING": "cp1252"})
    assert parse(done.stdout) == [*good, {"_tadcli": "error"}]
    assert "standard input, line 3" in done.stderr
    assert "earlier command" in sh("tadcli collect", stdin=done.stdout, status=1).stderr
    (tmp_path / "in").write_text(content, "utf-8")
    sh("tadcli collect in -o out", tmp_path, status=1)
    assert parse((tmp_path / "out").read_bytes()) == good
    sh("tadcli collect in -o in", tmp_path, status=1)
    assert (tmp_path / "in").read_text("utf-8") == content


def test_an_endless_input_ends_with_its_reader():
    done = sh("""{ yes '{"id":1,"text":"a"}' || true; } | tadcli collect | head -1""")
    assert parse(done.stdout) == [{"id": "1", "text": "a"}]
    assert "Error" not in done.stderr


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zipped, tarred])
def test_mangled_files_give_records_or_a_message(tmp_path, pack):
    chance, path = random.Random(0), tmp_path / "mangled"
    samples = [LINES[:300], json.dumps(POSTS[:3]).encode(), b'id,text,date\n1,"a\nb",3/14/21\n']
    for _ in range(100):
        data = bytearray(pack(chance.choice(samples)))
        for _ in range(3):
            data[chance.randrange(len(data))] = chance.choice(b'"{}[],\n\0\xff1')
        path.write_bytes(data)
        with suppress(TadError):
            assert all(
                type(record["text"]) is type(record["id"]) is str for record in collect(path)
            )
