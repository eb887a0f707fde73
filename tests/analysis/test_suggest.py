from statistics import mean

from tadcli.analysis.suggest import suggest
from tadcli.models.predictor import Predictor


def test_suggestions_are_recent_doubtful_and_unlabelled(drifting, linear_model):
    predictor = Predictor(linear_model)
    chosen = suggest(drifting, predictor, 20)
    assert len({post["text"] for post in chosen}) == 20
    assert {(post["slice"], post["label"]) for post in chosen} == {("t3", None)}
    recent = predictor.annotate([r for r in drifting if r["slice"] == "t3"])
    doubted = predictor.annotate(chosen)
    assert mean(p["confidence"] for p in doubted) < mean(p["confidence"] for p in recent) - 0.1
    relabelled = [{**r, "label": "other"} for r in drifting]
    assert suggest(relabelled, predictor, 20) == chosen


def test_repeats_test_posts_and_known_posts_are_never_suggested(drifting, linear_model):
    texts = [f"RT @user{i}: the river taxi https://a.example/{i}" for i in range(9)]
    texts += ["held out", drifting[0]["text"], "something else"]
    records = [{"text": text} for text in texts] + [{"text": "Held out", "split": "test"}]
    chosen = suggest(records, Predictor(linear_model), 10)
    assert {post["text"] for post in chosen} == {texts[0], "something else"}


def test_suggestions_cover_every_subject(linear_model):
    subjects = [
        "чайник греет воду",
        "скрипка играет вальс",
        "ракета летит домой",
    ]  # equally strange
    records = [{"text": f"{subject} x{i}"} for subject in subjects for i in range(5)]
    chosen = suggest(records, Predictor(linear_model), 3)
    assert sorted(post["text"].rpartition(" ")[0] for post in chosen) == sorted(subjects)
