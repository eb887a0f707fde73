"""Running tadcli as users do, through a real shell."""

import json
import os
import subprocess
import sys
from pathlib import Path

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


def parse(data):
    return [json.loads(line) for line in data.splitlines()]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)
