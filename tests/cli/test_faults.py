"""Bad input and bad luck: a clear message, and nothing lost."""

import shutil
import signal
import subprocess
import sys
import time

import pytest
from shell import ENV, in_process, jsonl, parse, sh

from tadcli.models.model import Model

GOOD = jsonl([{"text": f"post {i}", "label": "ab"[i % 2]} for i in range(20)])


@pytest.mark.parametrize(
    ("posts", "message"),
    [
        (GOOD + '{"text": "cut o', "standard input, line 21"),
        (GOOD + '{"body": "x"}', 'line 21: not a record (no "text" field)'),
        ("id,text\n1,hello\n", "tadcli collect"),
        (GOOD.replace('"b"', '"a"'), "two classes"),
        ("".join(GOOD.splitlines(True)[:3]), "at least 10"),
    ],
)
def test_bad_data_is_refused_before_torch_is_loaded(posts, message, tmp_path):
    done = sh("python -X importtime -m tadcli adapt", tmp_path, posts, status=1)
    assert message in done.stderr and " torch\n" not in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("train --encoder no/such-model", 1, "--encoder linear, which needs no download"),
        ("train --encoder linear --device cuda:7", 1, "no device cuda:7"),
        ("train --encoder lstm --vectors absent.txt", 1, "absent.txt"),
        ("train --layers some", 2, '"all"'),
        ("predict --model absent", 1, "absent does not exist"),
        ("pseudolabel", 1, "no newer posts"),
        ("adapt --encoder linear", 1, "no newer posts"),
        ("adapt --model m --save ./m", 2, "the model it starts from"),
        ("adapt --method pl --vae v", 2, "uses no VAE"),
    ],
)
def test_a_wrong_request_names_its_remedy(command, status, message, tmp_path):
    assert message in sh(f"tadcli {command}", tmp_path, GOOD, status=status).stderr


def test_a_failure_travels_down_the_pipe(linear_folder, tmp_path):
    predict = f"tadcli predict --model {linear_folder}"
    first = sh(predict, stdin=GOOD + "broken\n", status=1)
    assert len(parse(first.stdout)) == 21 and parse(first.stdout)[-1] == {"_tadcli": "error"}
    second = sh("tadcli train --encoder linear", tmp_path, first.stdout, status=1)
    assert "earlier command" in second.stderr and not list(tmp_path.iterdir())


def test_a_closed_pipe_is_quiet(linear_folder, tmp_path):
    (tmp_path / "many.jsonl").write_text(GOOD * 5000)
    done = sh(f"tadcli predict --model {linear_folder} many.jsonl | head -1", tmp_path)
    assert len(parse(done.stdout)) == 1 and done.stderr == ""


def test_the_output_may_be_the_input_and_changes_only_on_success(linear_folder, tmp_path):
    posts, command = (
        tmp_path / "p.jsonl",
        f"tadcli predict --model {linear_folder} p.jsonl -o p.jsonl",
    )
    posts.write_text(GOOD + "broken")
    sh(command, tmp_path, status=1)
    assert posts.read_text() == GOOD + "broken" and list(tmp_path.iterdir()) == [posts]
    posts.write_text(GOOD)
    sh(command, tmp_path)
    assert ["prediction" in post for post in parse(posts.read_bytes())] == [True] * 20


def test_a_full_disk_leaves_the_earlier_model_and_output(few_file, linear_folder, tmp_path):
    shutil.copytree(linear_folder, tmp_path / "model")
    (tmp_path / "out.jsonl").write_text("earlier")
    before = sorted(tmp_path.rglob("*"))
    (posts := tmp_path.with_suffix(".jsonl")).write_text(GOOD)
    for command in (f"train --encoder lstm --save model {posts}", f"slice {few_file} -o out.jsonl"):
        done = sh(f"ulimit -f 16; tadcli {command}", tmp_path, status=1)
        assert "File too large" in done.stderr
    assert (
        sorted(tmp_path.rglob("*")) == before and (tmp_path / "out.jsonl").read_text() == "earlier"
    )
    assert Model.load(tmp_path / "model").encoder == "linear"


def test_a_folder_that_cannot_be_written_is_refused_before_training(tmp_path):
    (tmp_path / "shut").mkdir(0o555)
    as_user = '$([ "$(id -u)" = 0 ] && echo setpriv --bounding-set -dac_override)'
    command = f"{as_user} python -X importtime -m tadcli train --save shut/model"
    done = sh(command, tmp_path, GOOD, status=1)
    assert "shut/model: Permission denied" in done.stderr and " torch\n" not in done.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_the_earlier_model(how, few_file, linear_folder, tmp_path):
    folder = shutil.copytree(linear_folder, tmp_path / "model")
    before = Model.load(folder).card.name
    command = ["tadcli", "train", "--encoder", "lstm", "--save", folder, few_file]
    with subprocess.Popen(command, env=ENV, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        while not (folder / ".tadcli-lock").exists() and run.poll() is None:
            time.sleep(0.01)
        time.sleep(0.3)
        run.send_signal(how)
        out, errors = run.communicate(timeout=60)
    assert run.returncode in (128 + how, -how) and errors == b""
    assert out == (b"" if how == signal.SIGKILL else b'{"_tadcli":"error"}\n')
    assert Model.load(folder).card.name == before
    in_process(f"tadcli train --encoder linear --seed 1 --save {folder} {few_file}")
    assert Model.load(folder).card.name != before


def test_control_characters_never_reach_the_terminal(tmp_path):
    posts = jsonl({"text": f"post {i}", "label": "\x1b[2Jred"} for i in range(20))
    assert "\x1b" not in sh("tadcli train", tmp_path, posts, status=1).stderr
    named = jsonl([{"text": "a", "split": "x", "id": "\x1b]0;title\x07"}])
    assert "\x1b" not in sh("tadcli train", tmp_path, named, status=1).stderr


def test_what_needs_gensim_says_so(few_file, tmp_path):
    code = "import sys; sys.modules['gensim'] = None; from tadcli.cli.main import main; main()"
    command = f'{sys.executable} -c "{code}" train --encoder lstm {few_file}'
    assert "needs gensim" in sh(command, tmp_path, status=1).stderr
