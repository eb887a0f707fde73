"""Running tadcli as users do: through a real shell, or with a shell's words in this process."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import chdir
from io import BufferedReader, BytesIO
from pathlib import Path

from click.testing import CliRunner

from tadcli.cli.main import cli
from tadcli.errors import CheckFailed

ENV = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def sh(command, cwd=None, stdin=b"", status=0, env=None):
    """Run a pipeline and check its exit status. Standard error comes back as text."""
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=cwd,
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        env=ENV | (env or {}),
        timeout=300,
    )
    done.stderr = done.stderr.decode(errors="replace")
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr and "a fault of its own" not in done.stderr
    return done


def in_process(pipeline, cwd=".", stdin="", check_may_fail=False):
    """Run a pipeline's commands one after another, which saves importing torch for each."""
    output = stdin.encode()
    for command in pipeline.split("|"):
        program, *arguments = shlex.split(command)
        assert program == "tadcli"
        with chdir(cwd):
            done = CliRunner().invoke(cli, arguments, input=BufferedReader(BytesIO(output)))
        if not (check_may_fail and isinstance(done.exception, CheckFailed)):
            assert done.exit_code == 0, (command, done.exception, done.stderr)
        assert "Traceback" not in done.stderr
        output = done.stdout_bytes
    return done


def parse(data):
    return [json.loads(line) for line in data.splitlines()]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)
