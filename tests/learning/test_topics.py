import random

import numpy as np
import pytest

from tadcli.analysis.topic_trends import track_topics
from tadcli.errors import TadError
from tadcli.learning.vae_training import fit_topics
from tadcli.models.settings import Settings

FRUIT = "apple pear plum peach mango lemon grape melon cherry fig lime kiwi".split()
TOOLS = "hammer saw drill wrench chisel pliers clamp file lathe vice rasp awl".split()


def two_subjects(share_of_tools=(0.5, 0.5)):
    rng = random.Random(0)
    return [
        {
            "slice": f"t{period}",
            "text": " ".join(rng.sample(TOOLS if rng.random() < share else FRUIT, 5)),
        }
        for period, share in enumerate(share_of_tools)
        for _ in range(100)
    ]


def of_kind(rows, kind):
    return [row for row in rows if row["kind"] == kind]


def test_topics_separate_two_word_lists_and_show_their_course():
    rows = track_topics(two_subjects((0.1, 0.9)), settings=Settings(topics=2))
    topics = {topic["trend"]: topic for topic in of_kind(rows, "topic")}
    assert set(topics["emerging"]["words"]) < set(TOOLS) and len(topics["fading"]["words"]) == 10
    assert set(topics["fading"]["words"]) < set(FRUIT)
    assert all(set(text.split()) < set(TOOLS) for text in topics["emerging"]["examples"])
    course = [r for r in of_kind(rows, "topic_slice") if r["topic"] == topics["emerging"]["topic"]]
    assert [row["share"] for row in course] == pytest.approx([0.1, 0.9], abs=0.08)
    assert course[1]["words"] and set(course[1]["words"]) < set(TOOLS)
    (quality,) = of_kind(rows, "topic_quality")
    assert quality["coherence"] > 0.1 and quality["diversity"] == 1 and not quality["collapsed"]


def test_steady_topics_have_no_trend():
    rows = track_topics(two_subjects(), settings=Settings(topics=2))
    assert [topic["trend"] for topic in of_kind(rows, "topic")] == [None, None]


def test_a_stub_of_a_period_starts_no_trend():
    stub = [{"slice": "t0", "text": " ".join(TOOLS)}] * 9
    rows = track_topics(stub + two_subjects((0, 0.1, 0.1))[100:], settings=Settings(topics=2))
    assert [topic["trend"] for topic in of_kind(rows, "topic")] == [None, None]
    assert {row["slice"] for row in of_kind(rows, "topic_slice")} == {"t1", "t2"}


def test_collapsed_topics_get_a_warning(caplog):
    rows = track_topics(two_subjects(), settings=Settings(topics=12))
    assert of_kind(rows, "topic_quality")[0]["collapsed"] and "collapsed" in caplog.text


def test_empty_and_chanted_posts_do_no_harm():
    odd = ["", "the", "@USER", "🙂", "apple " * 5000]
    topics = fit_topics([post["text"] for post in two_subjects()] + odd, Settings(topics=2))
    mixtures = topics.mixtures(topics.bags(odd))
    assert all(np.isfinite(weight).all() for weight in topics.weights.values())
    assert mixtures.sum(axis=1) == pytest.approx([0, 0, 0, 0, 1])


def test_posts_without_words_are_refused():
    with pytest.raises(TadError, match="too few words"):
        fit_topics(["@USER", "the", "https://a.example"], Settings())
