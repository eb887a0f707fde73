"""Small posts and a tiny encoder, so that every test runs offline in moments."""

import os

os.environ |= {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

import pytest
from hypothesis import settings
from shell import jsonl
from tiny import EXAMPLE_POSTS, save_encoder

from tadcli.analysis.slicing import slice_records
from tadcli.learning.methods import train
from tadcli.models.settings import Settings
from tadcli.records.jsonl import Source

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def drifting():
    """The synthetic example posts, sliced."""
    return list(slice_records(Source(EXAMPLE_POSTS), ratio=0.4))


@pytest.fixture(scope="session")
def few(drifting):
    return drifting[::5]


@pytest.fixture(scope="session")
def few_file(few, tmp_path_factory):
    path = tmp_path_factory.mktemp("posts") / "sliced.jsonl"
    path.write_text(jsonl(few))
    return path


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return save_encoder("bert", tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def quick(tiny_bert):
    return Settings(tiny_bert, epochs=2, hidden=16, topics=4, learning_rate=3e-3)


@pytest.fixture(scope="session")
def bert_model(few, quick):
    return train(few, quick)


@pytest.fixture(scope="session")
def linear_model(drifting):
    return train(drifting, Settings("linear"))


@pytest.fixture(scope="session")
def linear_folder(linear_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("linear")
    linear_model.save(folder)
    return folder


@pytest.fixture(scope="session")
def listed(drifting):
    """The example posts with lists as labels. A question has no class, unless it says "the"."""
    posts = []
    for post in drifting:
        label = [] if post["label"] == "question" else [post["label"]]
        if "the" in post["text"].lower().split():
            label.append("definite")
        posts.append(post | {"label": label})
    return posts


@pytest.fixture(scope="session")
def lists_model(listed):
    return train(listed, Settings("linear"))
