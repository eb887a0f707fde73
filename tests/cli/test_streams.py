"""Pipes, terminals and output files, when something around the command is amiss."""

import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress

import pytest
from shell import ENV, in_process, jsonl, parse, sh

from tadcli.cli.main import COMMANDS
from tadcli.records.files import atomic_write

POSTS = jsonl(
    {"text": f"post {i}", "label": "ab"[i % 2], "created_at": f"2021-01-{i + 1:02}"}
    for i in range(20)
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "posts.jsonl").write_text(POSTS)
    (tmp_path / "out.jsonl").write_text("earlier")
    return tmp_path


def on_a_terminal(command, cwd):
    """The exit status, and everything that reached the screen."""
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    env = ENV | {"TERM": "xterm"}
    shown = b""
    with subprocess.Popen(
        ["timeout", "60", "bash", "-c", command], cwd=cwd, env=env, **streams
    ) as run:
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the command has ended
            while data := os.read(screen, 65536):
                shown += data
    os.close(screen)
    return run.returncode, shown.decode()


@pytest.mark.parametrize(
    "first",
    [
        "tadcli collect nosuch.csv",
        "tadcli slice --no-such-flag",
        "tadcli no-such-command",
        "tadcli slice --cut 2030-01-01 posts.jsonl",
        "tadcli slice --cut 2030-01-01 posts.jsonl | tadcli collect",
    ],
)
def test_a_stage_that_fails_before_its_first_record_stops_the_next(first, folder):
    done = sh(f"{first} | tadcli predict --model absent -o new.jsonl", folder, status=1)
    assert done.stderr.count("Error") == 1 and "tadcli predict: stopped" in done.stderr
    assert not (folder / "new.jsonl").exists()


@pytest.mark.parametrize("last", ["predict --model absent", "collect"])
def test_no_input_never_empties_an_earlier_output(last, folder):
    done = sh(f"false | tadcli {last} -o out.jsonl", folder, status=1)
    assert "left as it was" in done.stderr and (folder / "out.jsonl").read_text() == "earlier"
    sh(f"true | tadcli {last} -o new.jsonl", folder)
    assert (folder / "new.jsonl").read_text() == ""


def test_piped_input_replaces_an_earlier_output(folder):
    sh("tadcli slice -o out.jsonl", folder, POSTS * 1000)
    assert len(parse((folder / "out.jsonl").read_bytes())) == 20_000


def test_a_missed_check_lets_the_next_stage_go_on(folder):
    wrong = jsonl(
        {"text": f"post {i}", "label": "ab"[i % 2], "prediction": "a"} for i in range(500)
    )
    sh("tadcli eval --fail-under 0.9 | tadcli report -o page.html", folder, wrong, status=3)
    assert (folder / "page.html").exists()


def test_an_early_failure_adds_nothing_to_an_archive(folder):
    sh("tadcli slice nosuch >> out.jsonl", folder, status=2)
    assert (folder / "out.jsonl").read_text() == "earlier"


@pytest.mark.parametrize("after", ["slice | tadcli eval", "eval", "train | tadcli eval"])
def test_rows_in_the_middle_of_a_pipe_give_one_error(after, folder):
    rows = jsonl([{"kind": "overlap", "slice": "t1"}])
    errors = sh(f"tadcli {after}", folder, rows, status=1).stderr
    assert errors.count("Error") == 1 and "row of results, not a post" in errors
    assert errors.startswith(f"tadcli {after.split()[0]}: Error: ")


@pytest.mark.parametrize("name", ["collect", "slice", "adapt --method jpv", "eval", "report"])
def test_a_bare_command_on_a_terminal_shows_how_to_give_it_input(name, tmp_path):
    status, shown = on_a_terminal(f"tadcli {name}", tmp_path)
    assert status == 2 and "There is no input" in shown
    assert f"tadcli {name.split()[0]}" in shown.split("For example:")[1]


def test_slice_shows_a_terminal_its_summary(folder):
    status, shown = on_a_terminal("tadcli slice posts.jsonl", folder)
    assert status == 0 and "2021-01-20" in shown and "-o FILE" in shown and "post 1" not in shown


@pytest.mark.parametrize("format", ["csv", "jsonl", "table"])
def test_control_characters_stay_text_on_a_terminal(format, folder):
    hostile = "\x1b]0;title\x07\x9b2J\x7f\rover"
    post = {"text": hostile, hostile: [hostile], "created_at": "2021-02-01T00:00:00Z"}
    (folder / "posts.jsonl").write_text(POSTS + jsonl([post]))
    _, shown = on_a_terminal(f"COLUMNS=200 tadcli slice --format {format} posts.jsonl", folder)
    assert "title" in shown
    assert not any(control in shown for control in ("\x1b]", "\x07", "\x9b", "\x7f", "\rover"))


def test_a_terminal_shows_one_progress_bar_at_a_time(tmp_path):
    script = """
from tadcli.cli.terminal import speak_on_stderr
from tadcli.progress import track
import subprocess, sys
speak_on_stderr()
with track(sys.argv[1], 2) as advance:
    advance(1)
    if sys.argv[1] == "First":
        subprocess.run([sys.executable, sys.argv[0], "Second"], check=True)
"""
    (tmp_path / "bar.py").write_text(script)
    status, shown = on_a_terminal("python bar.py First && python bar.py Third", tmp_path)
    assert status == 0 and "First" in shown and "Second" not in shown and "Third" in shown


def test_every_command_checks_its_output_before_any_work(folder):
    for name in COMMANDS.keys() - {"threshold", "export"}:  # these two write only a folder
        model = "--model absent" if name in ("predict", "suggest", "explain") else ""
        done = sh(f"tadcli {name} {model} -o nowhere/out", folder, "not JSON", status=1)
        assert "nowhere/out: No such file" in done.stderr, name


def test_no_output_is_written_under_another_formats_name(folder):
    done = sh("tadcli slice posts.jsonl -o May.XLSX", folder, status=1)
    assert "Name a .jsonl file, a .csv file" in done.stderr
    assert not (folder / "May.XLSX").exists()


def test_the_output_may_lie_in_a_folder_that_the_run_makes(folder):
    in_process(
        "tadcli train --encoder linear --save new/model -o new/out.jsonl posts.jsonl", folder
    )
    assert len(parse((folder / "new/out.jsonl").read_bytes())) == 20


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("tadcli slice posts.jsonl >&-", 1, "Standard output is closed"),
        ("tadcli slice <&-", 1, "no posts"),
        ("tadcli slice posts.jsonl -o out.jsonl <&- >&- 2>&-", 0, ""),
        ("tadcli slice posts.jsonl > /dev/full", 1, "standard output: No space left"),
        ("tadcli slice posts.jsonl -o /dev/full", 1, "/dev/full: No space left"),
        ("ulimit -f 1; tadcli collect posts.jsonl -o out.jsonl", 1, "out.jsonl: File too large"),
        ("ulimit -f 1; TMPDIR=$PWD tadcli slice posts.jsonl", 1, "a temporary file in "),
        ("ulimit -f 1; TMPDIR=$PWD tadcli train posts.jsonl", 1, "a temporary file in "),
    ],
)
def test_closed_streams_and_full_disks_are_named(command, status, message, folder):
    assert message in sh(command, folder, status=status).stderr


def test_the_next_run_removes_a_killed_runs_draft_but_no_live_one(folder):
    killed = "with atomic_write('out.jsonl'): os.kill(os.getpid(), 9)"
    imports = "import os\nfrom tadcli.records.files import atomic_write\n"
    subprocess.run([sys.executable, "-c", imports + killed], cwd=folder)
    (orphan,) = folder.glob(".*.part")
    with atomic_write(folder / "out.jsonl") as stream:
        stream.write(b"last")
        assert not orphan.exists()
        sh("tadcli slice posts.jsonl -o out.jsonl", folder)
    assert (folder / "out.jsonl").read_text() == "last" and not list(folder.glob(".*"))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("RuntimeError('MPS backend out of memory')", "Error: Out of memory."),
        ("RuntimeError('an illegal memory access')", "illegal memory access). Run it again"),
    ],
)
def test_only_debug_shows_a_traceback(fault, message, folder):
    code = f"""
from tadcli.analysis import slicing
from tadcli.cli.main import main
def fail(*args, **options): raise {fault}
slicing.slice_records = fail
main()
"""
    for arguments in ("slice", "--debug slice", "slice --debug"):
        command = [sys.executable, "-c", code, *shlex.split(arguments), "posts.jsonl"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 1 and message in done.stderr
        assert ("Traceback" in done.stderr) == ("--debug" in arguments)
