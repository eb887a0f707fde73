"""Chains of training and adapting, as the owner of a model runs them month after month."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shell import in_process, jsonl, parse, sh

from tadcli.analysis.slicing import slice_records
from tadcli.errors import TadError
from tadcli.learning import finalise, loop, methods, paper
from tadcli.learning.corpus import texts_of
from tadcli.learning.methods import adapt, train
from tadcli.learning.run import Run
from tadcli.models.model import Model
from tadcli.models.predictor import Predictor
from tadcli.models.runtime import open_runtime
from tadcli.models.settings import Settings
from tadcli.records.keys import post_key

FORMAT_1 = Path(__file__).parent.parent / "models" / "format-1"
LINEAR = Settings("linear", epochs=2, topics=4)


def unsliced(posts):
    return [
        {"text": post["text"], "created_at": post["created_at"]}
        | ({"label": post["label"]} if post["slice"] == "t0" else {})
        for post in posts
    ]


def keys(posts):
    return set(map(post_key, texts_of(posts)))


def adapt_and_watch(*arguments, **options):
    """The adapted model, and the run that its method was given."""
    with pytest.MonkeyPatch.context() as patch:
        runs, run_method = [], methods.run_method
        patch.setattr(
            methods, "run_method", lambda name, run: runs.append(run) or run_method(name, run)
        )
        return adapt(*arguments, **options), runs[0]


STEPS = st.tuples(
    st.sampled_from(["auto", "pl"]), st.integers(0, 3), st.sampled_from([0, 0.4, 0.7])
)


@given(st.lists(STEPS, min_size=2, max_size=4))
@settings(max_examples=8)
def test_no_post_that_an_ancestor_trained_on_validates_or_is_scored(few, steps):
    model = train(few, LINEAR)
    trained = {post_key(post["text"]) for post in few if post["split"] == "train"}
    labelled = set(trained)
    for method, seed, ratio in steps:
        posts = list(slice_records(few, ratio=ratio, seed=seed)) if ratio else unsliced(few)
        model, run = adapt_and_watch(posts, method, replace(LINEAR, seed=seed), model=model)
        trained |= keys(run.corpus.gold + run.corpus.newer)
        labelled |= keys(run.corpus.gold + run.corpus.val)
        assert run.corpus.val and not keys(run.corpus.val) & trained
        scored = [post for post in Predictor(model).annotate(few) if post["seen"] != "label"]
        assert not {post_key(post["text"]) for post in scored} & labelled
    assert len(model.card.lineage) == 1 + len(steps)
    assert model.card.lineage[-1].parent == model.card.lineage[-2].name


@pytest.mark.parametrize("kind", ["auto", "bert", "jpv", "linear", "lstm", "transformer"])
def test_a_model_of_format_1_is_adapted_further(kind, drifting, tmp_path):
    old = Model.load(FORMAT_1 / kind)
    texts = [post["text"] for post in drifting]
    before = old.seen.marks(texts)
    learned = [post for post, mark in zip(drifting, before, strict=True) if mark == "label"]
    assert len(learned) > 10
    history = [{"text": post["text"], "label": post["label"]} for post in learned]
    newer = [{"text": text} for text in texts[-40:]]
    model, run = adapt_and_watch(history + newer, settings=Settings(epochs=1), model=old)
    assert not run.corpus.val and model.card.validation is None
    model.save(tmp_path)
    after = Model.load(tmp_path).seen.marks(texts)
    assert all(new == mark for mark, new in zip(before, after, strict=True) if mark)
    assert model.card.lineage[0].name == old.card.name


def test_twelve_rounds_leave_a_multi_label_model_its_thresholds_and_score(listed, tmp_path):
    posts = listed[::5]
    history = [post for post in posts if post["slice"] == "t0"]
    newer = [{"text": post["text"]} for post in posts[len(history) :]]
    model = first = train(history, LINEAR)
    for number in range(12):
        adapt(history + newer[number::12], settings=LINEAR, model=model).save(tmp_path)
        model = Model.load(tmp_path)
    assert model.card.multi_label and len(model.card.lineage) == 13
    assert model.supervised.card.offsets == first.card.offsets
    assert model.card.validation.micro_f1 > first.card.validation.micro_f1 - 0.05


def test_the_scores_before_adapting_are_those_of_the_given_model(few, linear_model, caplog):
    caplog.set_level("INFO", "tadcli")
    sheet = [post | {"label": "zebra"} for post in few[-60:]]
    adapt(few, "pl", LINEAR, model=linear_model, labels=sheet)
    assert "zebra 0% to" in caplog.text and "zebra 0% to 0%" not in caplog.text


WORDS = st.text("火车晚了好坏дождьßab", min_size=2, max_size=5)


@given(st.lists(WORDS, min_size=16, max_size=24, unique_by=post_key), st.randoms())
@settings(max_examples=20)
def test_no_label_is_lost_or_misplaced_in_any_script(texts, random):
    history = [{"id": i, "text": text, "label": "xy"[i % 2]} for i, text in enumerate(texts[:12])]
    newer = [{"id": i, "text": text} for i, text in enumerate(texts[12:])]
    sheet = [post | {"label": random.choice("xy")} for post in random.sample(newer, 3)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(methods, "run_method", lambda name, run: run)
        corpus = adapt(history + newer, labels=sheet).corpus
    learned = sorted((post.text, post.label) for post in corpus.gold + corpus.val)
    assert learned == sorted((post["text"], post["label"]) for post in history + sheet)


def test_every_sheet_is_learned_and_counted(few, tmp_path):
    posts = unsliced(few)
    (tmp_path / "posts.jsonl").write_text(jsonl(posts))
    (tmp_path / "sheets").mkdir()
    for name, part in (("a.jsonl", few[-5:]), ("sheets/b.jsonl", few[-9:-5])):
        (tmp_path / name).write_text(jsonl({"text": p["text"], "label": p["label"]} for p in part))
    done = in_process(
        "tadcli adapt --encoder linear --labels a.jsonl --labels sheets posts.jsonl", tmp_path
    )
    assert "9 fresh labels from 2 sheets" in done.stderr
    assert [post["label"] for post in parse(done.stdout)[-9:]] == [p["label"] for p in few[-9:]]
    (origin,) = Model.load(tmp_path / "models/auto-1").card.lineage
    assert [(sheet.name, sheet.labels) for sheet in origin.sheets] == [
        ("a.jsonl", 5),
        ("b.jsonl", 4),
    ]


@pytest.mark.parametrize("slip", ["priase", "complaints", "quest"])
def test_a_slip_on_a_sheet_is_refused_with_the_likely_class(slip, few):
    sheet = [{"text": "what a day", "label": slip}]
    with pytest.raises(TadError, match=f'Did you mean "{slip[:2]}'):
        adapt(few, settings=LINEAR, labels=sheet)
    assert slip in adapt(few, settings=LINEAR, labels=sheet, new_classes=[slip]).labels


def test_a_mark_for_no_answer_is_not_learned_as_a_class(few):
    sheet = [{"text": "what a day", "label": "?"}]
    with pytest.raises(TadError, match="may mean no answer"):
        adapt(few, settings=LINEAR, labels=sheet)
    assert "?" in adapt(few, settings=LINEAR, labels=sheet, new_classes=["?"]).labels


def test_a_sheet_with_other_names_for_the_classes_is_not_learned(few):
    sheet = [{"text": f"post {i}", "label": "xy"[i % 2], "suggestion": "praise"} for i in range(10)]
    with pytest.raises(TadError, match="none of the labels"):
        adapt(few, settings=LINEAR, labels=sheet)
    model = adapt(few, settings=LINEAR, labels=sheet, new_classes=["x", "y"])
    assert {"x", "y"} < set(model.labels)


def test_a_new_class_is_announced(few, caplog):
    model = adapt(few, settings=LINEAR, labels=[{"text": "win a prize", "label": "spam"}])
    assert "spam" in model.labels and '"spam" is a new class' in caplog.text


@pytest.mark.parametrize("method", ["auto", "pl"])
def test_pseudo_labels_make_no_classes(method, few, caplog):
    posts = [post | {"pseudo_label": "Sorry, I cannot tell"} for post in few]
    assert adapt(posts, method, LINEAR).labels == ["complaint", "praise", "question"]
    assert "name no class" in caplog.text


def test_max_tokens_beside_a_model_is_not_ignored_in_silence(few, linear_model, caplog):
    with caplog.at_level("INFO", "tadcli"):
        adapt(few, "pl", Settings(epochs=1, max_tokens=16), model=linear_model)
    assert "goes on reading 128 tokens" in caplog.text


@pytest.mark.parametrize("method", ["auto", "jpv"])
def test_naming_the_defaults_changes_nothing(method, drifting):
    usual = Settings("linear", batch_size=32, topics=4)
    named = replace(usual, epochs=8, learning_rate=1.0)
    assert adapt(drifting, method, named).files() == adapt(drifting, method, usual).files()


def test_the_classifiers_rate_is_not_the_vaes(few, quick):
    corpus = methods.gather(few)
    fast, slow = (Run(corpus, replace(quick, learning_rate=rate)) for rate in (1e-1, 2e-5))
    assert paper.topic_model(fast).files() == paper.topic_model(slow).files()


def test_tokens_are_dropped_before_the_encoder_however_long_the_stage(few, quick, bert_model):
    run = Run(methods.gather(few), replace(quick, epochs=3))
    for dropout, cached in ((0, True), (0.2, False)):
        trainer = loop._Trainer(
            bert_model.members[0], run.gold, loop.Stage(token_dropout=dropout), run
        )
        assert (trainer.inputs.states is not None) == cached


def test_the_recheck_margin_is_measured_wherever_the_model_was_trained(few, quick, monkeypatch):
    def without_int8_on_a_gpu(member, device):
        runtime = open_runtime(member, "cpu")
        return runtime if device == "cpu" else runtime._replace(int8=None)

    monkeypatch.setattr("tadcli.models.runtime.ensemble.open_runtime", without_int8_on_a_gpu)
    member = train(few, replace(quick, epochs=1)).members[0]
    on_gpu = Run(methods.gather(few), replace(quick, device="cuda"))
    assert finalise.finalise([member], "train", on_gpu).card.calibration.recheck_margin > 0


@pytest.mark.parametrize("save", ["--save model", ""])
def test_an_interrupted_run_resumes_and_leaves_nothing_behind(save, few_file, tmp_path):
    (tmp_path / "stop.py").write_text(
        "import os, signal\n"
        "from tadcli.cli.main import main\n"
        "from tadcli.learning.checkpoints import Checkpoints\n"
        "save = Checkpoints.save\n"
        "def save_and_stop(self, *arguments):\n"
        "    self.every_seconds = 0\n"
        "    save(self, *arguments)\n"
        "    os.kill(os.getpid(), signal.SIGTERM)\n"
        "Checkpoints.save = save_and_stop\n"
        "main()\n"
    )
    command = f"train --encoder linear {save} {few_file}"
    sh(f"python stop.py {command}", tmp_path, status=143)
    assert "resumes after epoch 1" in in_process(f"tadcli {command}", tmp_path).stderr
    assert len(list(tmp_path.rglob("model.json"))) == 1 and not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("harm", ["cut", "gone"])
def test_a_damaged_model_is_replaced_whole(harm, linear_folder, bert_model, tmp_path):
    folder = shutil.copytree(linear_folder, tmp_path / "model")
    if harm == "cut":
        (folder / "model.json").write_text('{"tadcli_for')
    else:
        (folder / "model.json").unlink()
    bert_model.save(folder)
    assert len(list(folder.iterdir())) == 1 + len(Model.load(folder).files())


def test_a_users_own_fields_survive_a_prediction(linear_model):
    predictor = Predictor(linear_model)
    twice = predictor.annotate(predictor.annotate([{"text": "late", "model": "pixel"}]))
    assert twice[0]["original_model"] == "pixel" and "original_original_model" not in twice[0]


@pytest.mark.parametrize("encoder", ["bert", "linear"])
@pytest.mark.parametrize("method", ["auto", "pl"])
def test_earlier_rounds_without_labels_leave_no_trace(method, encoder, few, quick, tmp_path):
    chosen = replace(quick, epochs=1) if encoder == "bert" else LINEAR
    history = [post for post in few if post["slice"] == "t0"]
    months = [[{"text": post["text"]} for post in few[-12 * n :][:12]] for n in range(12, 0, -1)]
    model = first = train(history, chosen)
    for month in months if encoder == "linear" else months[-2:]:
        adapt(history + month, method, chosen, model=model).save(tmp_path)
        model = Model.load(tmp_path)
    assert model.supervised.files() == first.files()
    assert model.card.name == adapt(history + months[-1], method, chosen, model=first).card.name


def test_labels_of_a_missing_sheet_stay_learned_and_the_sheet_is_named(few, linear_model, caplog):
    spam = [
        {"text": f"win a free prize {i}", "label": "spam", "sheet": "may.csv"} for i in range(9)
    ]
    may = adapt(few, model=linear_model, labels=spam)
    adapt(few, model=may, labels=spam)
    assert "missing" not in caplog.text
    assert adapt(few, model=may).predict(["win a free prize"]) == ["spam"]
    assert "missing now: may.csv" in caplog.text


@pytest.mark.parametrize(("first", "part"), [("auto", "a linear member"), ("jpv", "a VAE")])
def test_a_part_that_a_method_does_not_keep_is_named(first, part, few, quick, bert_model, caplog):
    parent = adapt(few, first, quick, model=bert_model)
    with caplog.at_level("INFO", "tadcli"):
        adapt(few, "pl", quick, model=parent)
    assert f"has {part}, which this method does not keep" in caplog.text
