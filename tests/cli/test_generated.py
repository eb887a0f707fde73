"""The command reference and the completions follow from the commands, and work in real shells."""

import os
import pty
import select
import shutil
import subprocess
import time

import click
import pytest
from shell import ENV, sh
from tiny import ROOT

from tadcli.cli.main import COMMANDS, cli
from tadcli.version import __version__

SHELLS = {  # how to start one without the user's own settings, and load the completions
    "bash": (["bash", "--norc", "--noprofile"], "source {}/tadcli.bash"),
    "zsh": (["zsh", "-f"], "autoload -U compinit; compinit -u -D; source {}/tadcli.zsh"),
    "fish": (["fish", "--no-config"], "source {}/tadcli.fish"),
}


def test_nothing_is_stale(tmp_path):
    # In a process of its own, since click keeps the help option of a command's first run.
    sh(f"python {ROOT}/docs/generate.py {tmp_path}")
    fresh = {path.relative_to(tmp_path): path.read_bytes() for path in tmp_path.glob("*/*")}
    assert len(fresh) == 1 + len(SHELLS)
    stale = [name for name, content in fresh.items() if (ROOT / name).read_bytes() != content]
    assert not stale, "Run `make generated`."


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_has_an_example(name):
    assert f"tadcli {name}" in cli.get_command(click.Context(cli), name).help.split("Examples:")[1]


def test_both_ways_to_start_give_the_version():
    for program in ("tadcli", "python -m tadcli"):
        assert sh(f"{program} --version").stdout.split()[-1].decode() == __version__


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_methods_encoders_and_paths(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (tmp_path / "posts-of-may.jsonl").touch()
    (tmp_path / "saved-model").mkdir()
    start, load = SHELLS[shell]
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    env = ENV | {"TERM": "xterm", "HOME": str(tmp_path)}
    with subprocess.Popen(["setsid", "-c", *start], cwd=tmp_path, env=env, **streams) as process:
        os.write(keyboard, f"{load.format(ROOT / 'completions')}\n".encode())
        # Ctrl-A goes to the start of the completed line, to echo it instead of running it.
        typed = "tadcli ada\t--method jp\t--encoder lin\tposts-\t--model sav\t"
        os.write(keyboard, f"{typed}\x01echo > line \n".encode())
        line, deadline = tmp_path / "line", time.monotonic() + 60
        while not (line.exists() and line.read_text()) and time.monotonic() < deadline:
            if select.select([keyboard], [], [], 0.1)[0]:
                os.read(keyboard, 65536)
        process.kill()
    expected = "tadcli adapt --method jpv --encoder linear posts-of-may.jsonl --model saved-model"
    assert line.read_text().strip().rstrip("/") == expected
