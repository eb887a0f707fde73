"""Bulk prediction on a real local Ray."""

import os
import subprocess
import sys
import time

import psutil
import pytest
from shell import ENV, jsonl, sh
from tiny import ROOT

from tadcli import bulk

# Loaded by every Python process of the run. It records and refuses any address but the loopback.
WATCH = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        where = arguments[1] if event == "socket.connect" else arguments
        if isinstance(where, tuple) and where[0] not in ("127.0.0.1", "localhost", "::1", None):
            with open(os.environ["OUTSIDE"], "a") as log:
                print(where, file=log)
            raise OSError("not the loopback")
sys.addaudithook(watch)
"""


def writer_of_a_draft(run, folder):
    """The worker that is in the middle of a file."""
    while run.poll() is None:
        if any(folder.glob(".*.part")):
            for child in psutil.Process(run.pid).children(recursive=True):
                try:
                    if any(file.path.endswith(".part") for file in child.open_files()):
                        return child
                except psutil.Error:
                    continue
        time.sleep(0.01)
    raise AssertionError(run.stderr.read().decode())


def test_ray_gives_what_plain_predict_does_and_survives_a_killed_worker(
    drifting, linear_folder, tmp_path
):
    for number in range(3):
        (tmp_path / f"{number}.jsonl").write_text(jsonl(drifting[number::3]) * 60)
    (tmp_path / "sitecustomize.py").write_text(WATCH)
    watched = {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)]),
        "OUTSIDE": str(tmp_path / "outside"),
    }
    watched["RAY_DATA_EXECUTION_NO_PROGRESS_TIMEOUT_S"] = "0.1"  # as if a file took half an hour
    (tmp_path / "model").symlink_to(linear_folder)
    plain = "tadcli predict --model model --probabilities --label-map praise=thanks"
    command = f"{plain} --output-dir out 0.jsonl 1.jsonl 2.jsonl"
    pipes = {"stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with subprocess.Popen(command.split(), cwd=tmp_path, env=ENV | watched, **pipes) as run:
        writer_of_a_draft(run, tmp_path / "out").kill()
        errors = run.communicate(timeout=240)[1].decode()
    assert run.returncode == 0, errors
    assert not (tmp_path / "outside").exists() and not list(tmp_path.glob("out/.*.part"))
    for name in ("0.jsonl", "1.jsonl", "2.jsonl"):
        assert (tmp_path / "out" / name).read_bytes() == sh(f"{plain} {name}", tmp_path).stdout

    assert "Predicted 0 files; 3 were done" in sh(command, tmp_path, env=watched).stderr
    (tmp_path / "1.jsonl").write_text("broken\n")
    again = sh(command, tmp_path, status=1, env=watched).stderr
    assert "2 were done" in again and "1.jsonl, line 1" in again


def test_inputs_are_never_overwritten(few_file, linear_folder):
    command = f"tadcli predict --model {linear_folder} --output-dir {few_file.parent} {few_file}"
    assert "not an earlier prediction" in sh(command, status=1).stderr


def test_a_missing_extra_names_its_install_command(few_file, linear_folder, tmp_path):
    code = "import sys; sys.modules['ray'] = None; from tadcli.cli.main import main; main()"
    command = (
        f'{sys.executable} -c "{code}" predict --model {linear_folder} --output-dir o {few_file}'
    )
    assert 'pip install ".[ray]"' in sh(command, tmp_path, status=1).stderr


@pytest.mark.parametrize(
    ("predicts_on_cpu", "files", "pool"),
    [(True, 20, (8, 1, 0)), (True, 2, (2, 4, 0)), (False, 20, (1, 1, 1))],
)
def test_all_cores_work_unless_the_gpu_is_used(predicts_on_cpu, files, pool, monkeypatch):
    monkeypatch.setattr(bulk, "is_cpu", lambda device: predicts_on_cpu)
    assert bulk._plan_pool({"CPU": 8.0, "GPU": 1.0}, files, "auto", local=True) == pool
