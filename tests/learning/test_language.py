import shutil
from dataclasses import replace

import pytest

from tadcli.learning.language import is_english
from tadcli.learning.methods import train
from tadcli.models.settings import MULTILINGUAL_ENCODER

RUSSIAN = [
    {"text": f"поезд опять опоздал на {i} минут сегодня утром", "label": "ab"[i % 2]}
    for i in range(20)
]


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("the train was late again today", True),
        ("Study links coffee to longer life", True),
        ("el tren llegó tarde a la estación", False),
        ("der Zug kam heute wieder zu spät in Bonn an", False),
        ("تأخر القطار مرة أخرى هذا الصباح", False),
        ("今天早上的火车又晚点了十分钟", False),
    ],
)
def test_english_is_told_from_other_languages(text, english):
    assert is_english([text]) == english


def test_other_languages_get_the_multilingual_encoder(quick, tmp_path, monkeypatch, caplog):
    shutil.copytree(quick.encoder, tmp_path / MULTILINGUAL_ENCODER)
    monkeypatch.chdir(tmp_path)
    with caplog.at_level("INFO", "tadcli"):
        assert train(RUSSIAN, replace(quick, encoder=None)).encoder == MULTILINGUAL_ENCODER
    assert "not in English" in caplog.text


def test_a_named_encoder_that_cannot_read_the_posts_gets_a_warning(few, quick, caplog):
    train(few, replace(quick, epochs=1))
    train(RUSSIAN, replace(quick, encoder="linear"))
    assert "cannot read" not in caplog.text
    train(RUSSIAN, quick)
    assert "cannot read these posts" in caplog.text
