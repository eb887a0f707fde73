"""What counts as a word of a post, in any script."""

import unicodedata
from importlib.resources import files

import regex
from icu4py.breakers import WordBreaker

from tadcli.text.patterns import LINK, MASKED_LINK

STOP_WORDS = frozenset(files(__package__).joinpath("stop_words.txt").read_text("utf-8").split())

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}_]--[{_UNSPACED}]]"
_WORD = rf"{_LETTER}[{_LETTER}\p{{M}}\u200c]*"
_TOKEN = regex.compile(
    rf"{LINK}|www\.[!-~]+|httpurl|@[a-z0-9_.@-]*[a-z0-9_]|&(?:amp|lt|gt);"  # no words
    rf"|(?P<run>[{_UNSPACED}]+)"
    rf"|(?P<word>#?{_WORD}(?:'{_WORD})*|(?=[\p{{Extended_Pictographic}}\p{{RI}}])\X)",
    regex.V1,
)
_PIECE = regex.compile(rf"([{_UNSPACED}]+)|(\s+|[^\s{_UNSPACED}]+)")


def words(text: str) -> list[str]:
    """Case-folded words, hashtags and emoji, without links and mentions.

    No word spans white space, so a post's words are those of its `split()` pieces.
    """
    if text.isascii() and text.isalnum() and text != MASKED_LINK:
        return [text.lower()]
    plain = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("\ufe0f", "")
    found: list[str] = []
    for run, word in _TOKEN.findall(plain):
        if word:
            found.append(word.removesuffix("'s"))
        elif run:  # NFKC takes a vowel of Thai and Lao apart, but their dictionaries have it whole
            whole = run.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
            found.extend(WordBreaker(whole, ""))
    return found


def is_content(word: str) -> bool:
    """Whether a word says what a post is about: no stop word, bare number or lone letter.

    A lone Chinese character counts as a letter: most are particles, or pieces of unknown words.
    """
    lone = len(word) == 1 and (word.isalpha() or word in "_©®")
    return not (word in STOP_WORDS or word.isdigit() or lone)


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if is_content(word)]


def pieces(text: str) -> list[str]:
    """The text cut between words, with nothing changed or lost."""
    found: list[str] = []
    for run, other in _PIECE.findall(text):
        found.extend(WordBreaker(run, "") if run else [other])
    return found
