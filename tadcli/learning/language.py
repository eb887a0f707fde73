"""Whether an encoder can read the posts."""

import math
from collections.abc import Sequence

import numpy as np

from tadcli.models.encoders import BUILT_IN
from tadcli.models.member import Member
from tadcli.models.settings import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from tadcli.progress import log
from tadcli.text.words import words

SAMPLE = 500
MIN_WORDS = 5  # a shorter post says too little about its language
MIN_ENGLISH = 0.4  # of the posts. Even among headlines, more than half hold one of these words:
_ENGLISH_WORDS = frozenset(
    "the and of to for with that this you your are it on at from be have has not by they she his "
    "what how why who when will can may after about just out up our its than but new".split()
)
MAX_TOKENS_PER_WORD = 3  # an encoder spells out the words of a script that it has not learned
MAX_UNKNOWN = 0.2  # of the tokens
_UNKNOWN_CHARACTER = "\U00013000"  # a hieroglyph


def choose_encoder(texts: Sequence[str]) -> str:
    if is_english(texts):
        return DEFAULT_ENCODER
    log.info(f"Most posts are not in English, so the encoder is {MULTILINGUAL_ENCODER}.")
    return MULTILINGUAL_ENCODER


def is_english(texts: Sequence[str]) -> bool:
    long_enough = [post for post in _sample_words(texts) if len(post) >= MIN_WORDS]
    english = sum(not _ENGLISH_WORDS.isdisjoint(post) for post in long_enough)
    return english >= MIN_ENGLISH * len(long_enough)


def warn_if_unreadable(member: Member, texts: Sequence[str]) -> None:
    if member.card.architecture in BUILT_IN or is_english(texts):
        return
    if member.card.encoder == DEFAULT_ENCODER or not _knows_the_script(member, texts):
        log.warning(
            f"The encoder {member.card.encoder} cannot read these posts, which are not in English. "
            f'Train a model with `encoder="{MULTILINGUAL_ENCODER}"` or `encoder="linear"`.'
        )


def _knows_the_script(member: Member, texts: Sequence[str]) -> bool:
    plain = [word for post in _sample_words(texts) for word in post if word.isalpha()]
    special = member.tokenizer([""]).ids
    ids = member.tokenizer(plain).ids
    ids = ids[~np.isin(ids, special)]
    unknown = member.tokenizer([_UNKNOWN_CHARACTER]).ids
    unknown = unknown[~np.isin(unknown, special)][-1:]
    too_fine = len(ids) > MAX_TOKENS_PER_WORD * len(plain)
    unknown_tokens = int(np.isin(ids, unknown).sum())
    return not too_fine and unknown_tokens <= MAX_UNKNOWN * len(ids)


def _sample_words(texts: Sequence[str]) -> list[list[str]]:
    step = max(1, math.ceil(len(texts) / SAMPLE))
    return [words(text[:1000]) for text in texts[::step]]
