"""`import tadcli`, as a notebook uses it."""

import re

import numpy as np
import pandas as pd
import pytest
from shell import in_process, parse, sh
from tiny import EXAMPLE_POSTS, ROOT

import tadcli
from tadcli.cli.main import COMMANDS


@pytest.fixture(scope="module")
def frame():
    return pd.read_json(EXAMPLE_POSTS, lines=True)


@pytest.fixture(scope="module")
def model(frame):
    return tadcli.train(frame[:600], encoder="linear")


def test_each_command_has_a_function():
    from tadcli.study.report.page import Report  # noqa: F401, as it must not hide the function

    assert all(callable(getattr(tadcli, name.replace("-", "_"))) for name in COMMANDS)


def test_the_import_loads_nothing_heavy():
    loaded = sh("python -c 'import sys, tadcli; print(*sys.modules)'").stdout.decode().split()
    assert "tadcli" in loaded and not {"numpy", "click", "pandas", "msgspec"} & set(loaded)


def test_a_frame_dicts_and_a_path_give_the_model_that_the_command_does(frame, tmp_path):
    posts = parse(EXAMPLE_POSTS.read_bytes())
    in_process(f"tadcli train --encoder linear --epochs 2 --save m {EXAMPLE_POSTS}", tmp_path)
    for given in (frame, posts, iter(posts), EXAMPLE_POSTS, [frame[:9], posts[9:]]):
        trained = tadcli.train(given, encoder="linear", epochs=2)
        assert trained.files() == tadcli.load(tmp_path / "m").files()


def test_a_model_has_the_verbs_of_scikit_learn(model, frame, tmp_path):
    texts = frame["text"][600:700]
    probabilities = model.predict_proba(texts)
    assert probabilities.shape == (100, 3) and np.allclose(probabilities.sum(axis=1), 1)
    assert (
        np.mean(np.array(model.labels)[probabilities.argmax(axis=1)] == model.predict(texts)) > 0.9
    )
    assert model.predict([]) == [] and model.predict_proba([]).shape == (0, 3)
    model.save(tmp_path)
    assert np.array_equal(tadcli.load(tmp_path).predict_proba(texts), probabilities)


def test_a_month_goes_round_from_frames(model, frame, tmp_path):
    history, new = frame[:600], frame[1200:].assign(label=np.nan)
    sheet = pd.DataFrame(tadcli.suggest(new, model, n=100))
    sheet["label"] = sheet["id"].map(frame.set_index("id")["label"])
    sheet.to_csv(tmp_path / "may.csv", index=False)
    adapted = tadcli.adapt([history, new], model=model, labels=tmp_path / "may.csv")
    assert adapted.card.name == tadcli.adapt([history, new], model=model, labels=sheet).card.name

    rows = tadcli.eval([tadcli.predict(frame[1200:], one) for one in (model, adapted)])
    assert pd.DataFrame(rows).query("kind == 'difference'")["gain"].mean() > 0.1
    assert adapted.card.name in tadcli.report(pd.DataFrame(rows)).html()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f, m: tadcli.train("absent.jsonl"), 'no file "absent.jsonl"'),
        (lambda f, m: tadcli.train(ROOT), "Is a directory"),
        (lambda f, m: tadcli.train(f.rename(columns={"text": "body"})), 'no column "text".*body'),
        (lambda f, m: tadcli.train(f.assign(text=np.nan)), 'line 1.*no "text"'),
        (lambda f, m: tadcli.train({"text": "one post"}), "a list of dicts"),
        (lambda f, m: tadcli.train(7), "a list of dicts"),
        (lambda f, m: tadcli.train([]), "no posts"),
        (lambda f, m: tadcli.train(f, epoch=2), "no option `epoch=`"),
        (lambda f, m: tadcli.train(f, epochs=0), "at least 1"),
        (lambda f, m: tadcli.train(f, learning_rate="fast"), "above 0"),
        (lambda f, m: tadcli.adapt(f, method="best"), "Choose from"),
        (lambda f, m: tadcli.adapt(f, model=object()), "a tadcli model"),
        (lambda f, m: tadcli.adapt(f, model=m, labels="absent.csv"), "absent.csv"),
        (lambda f, m: tadcli.predict(["a post " * 99], m), "dicts such as"),
        (lambda f, m: tadcli.slice(f, ratio="half"), "from 0 to 1"),
        (lambda f, m: tadcli.study(f, method="best"), "Choose from"),
        (lambda f, m: tadcli.load("absent"), "does not exist"),
        (lambda f, m: m.predict("one post"), "a list of texts"),
        (lambda f, m: m.predict(f), "a list of texts"),
        (lambda f, m: m.predict(["fine", None]), "Text 1 is None"),
    ],
)
def test_wrong_input_gets_a_clear_error_that_names_no_flag(call, message, frame, model):
    with pytest.raises(tadcli.TadError, match=message) as caught:
        call(frame, model)
    assert "--" not in str(caught.value)


def test_the_code_of_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S)
    exec("".join(blocks), {})
    assert "Accuracy" in (tmp_path / "report.html").read_text("utf-8")
    assert tadcli.load("next").card.method == "auto"
