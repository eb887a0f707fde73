"""Text to token ids, for each kind of encoder. None of them needs torch."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol

import msgspec
import numpy as np

from tadcli.models.store import Files
from tadcli.text.normalise import NORMALISATIONS
from tadcli.text.tokens import PieceCache, Tokens
from tadcli.text.words import words

CHARACTERS_PER_TOKEN = 40  # more than any text needs; cutting there bounds the work on a huge post
_TEXTS_AT_ONCE = 4096


class TokenizerConfig(msgspec.Struct, frozen=True):
    """How a model reads a post."""

    tokenizer: str
    max_tokens: int
    normalisation: str = "short"
    keeps_end: bool = False  # of a long post, and not its start
    reads_special_tokens: bool = False  # otherwise "[SEP]" in a post is just text


class Tokenizer(Protocol):
    def __call__(self, texts: Sequence[str]) -> Tokens: ...

    def files(self) -> Files: ...


def clipped(texts: Iterable[str], tokenizer_config: TokenizerConfig) -> list[str]:
    length = tokenizer_config.max_tokens * CHARACTERS_PER_TOKEN
    if tokenizer_config.keeps_end:
        return [text[-length:] for text in texts]
    return [text[:length] for text in texts]


def normalised(texts: Iterable[str], tokenizer_config: TokenizerConfig) -> list[str]:
    normalise = NORMALISATIONS[tokenizer_config.normalisation]
    return [normalise(text) for text in clipped(texts, tokenizer_config)]


class Subwords:
    """A pretrained encoder's `tokenizer.json`."""

    def __init__(self, tokenizer_config: TokenizerConfig, files: Files) -> None:
        import tokenizers

        self.tokenizer_config, self._files = tokenizer_config, files
        self.backend = tokenizers.Tokenizer.from_buffer(files["tokenizer.json"])
        self.backend.no_padding()
        cut_side = "left" if tokenizer_config.keeps_end else "right"
        self.backend.enable_truncation(tokenizer_config.max_tokens, direction=cut_side)
        self.backend.encode_special_tokens = not tokenizer_config.reads_special_tokens

    def __call__(self, texts: Sequence[str]) -> Tokens:
        plain = normalised(texts, self.tokenizer_config)
        posts = []
        for start in range(0, len(plain), _TEXTS_AT_ONCE):
            for post in self.backend.encode_batch_fast(plain[start : start + _TEXTS_AT_ONCE]):
                posts.append(post.ids or [0])  # without special tokens, a post may be empty
        return Tokens.of(posts)

    def vocabulary_size(self) -> int:
        """Without added tokens, for some of which published models have no embedding."""
        return self.backend.get_vocab_size(with_added_tokens=False)

    def files(self) -> Files:
        return self._files


class PythonSubwords:
    """A tokenizer that exists only as a class of transformers, as BERTweet's does."""

    def __init__(self, tokenizer_config: TokenizerConfig, files: Files) -> None:
        from transformers import AutoTokenizer

        self.tokenizer_config, self._files = tokenizer_config, files
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, Path(name).name).write_bytes(content)
            self.backend = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        if tokenizer_config.normalisation.startswith("bertweet"):
            self.backend.normalization = True
        if tokenizer_config.normalisation == "bertweet-2020":
            from tadcli.text.emoji_names import bertweet_emoji_name

            self.backend.demojizer = bertweet_emoji_name

    def __call__(self, texts: Sequence[str]) -> Tokens:
        limit = self.tokenizer_config.max_tokens
        return Tokens.of(
            [
                self.backend.encode(text, truncation=True, max_length=limit) or [0]
                for text in normalised(texts, self.tokenizer_config)
            ]
        )

    def vocabulary_size(self) -> int:
        return self.backend.vocab_size

    def files(self) -> Files:
        return self._files


class _Listed:
    """A tokenizer whose vocabulary is a list of names. Number 0 stands for all unknown words."""

    def __init__(self, tokenizer_config: TokenizerConfig, files: Files) -> None:
        self.tokenizer_config, self._files = tokenizer_config, files
        self.names = msgspec.json.decode(files["vocabulary.json"], type=list[str])
        self.index = {name: number for number, name in enumerate(self.names)}
        self._encode = PieceCache(self._piece)

    @staticmethod
    def listing(names: Iterable[str]) -> Files:
        return {"vocabulary.json": msgspec.json.encode(list(dict.fromkeys(["", *names])))}

    def _piece(self, piece: str) -> list[int]:
        return [self.index.get(word, 0) for word in words(piece)]

    def files(self) -> Files:
        return self._files


class Words(_Listed):
    def __call__(self, texts: Sequence[str]) -> Tokens:
        tokens = self._encode(clipped(texts, self.tokenizer_config))
        return tokens.keep(tokens.positions < self.tokenizer_config.max_tokens)


def letter_grams(word: str) -> list[str]:
    """Runs of four letters, which reach inside hashtags and across inflections."""
    marked = f"<{word}>"
    return [f"~{marked[start : start + 4]}" for start in range(len(marked) - 3)]


class Ngrams(_Listed):
    """Words, their letter grams (`~name`), and pairs of neighbouring words (`one two`)."""

    def __init__(self, tokenizer_config: TokenizerConfig, files: Files) -> None:
        super().__init__(tokenizer_config, files)
        self._is_word = np.array([not name.startswith("~") for name in self.names])
        pairs = [(2**62, 0)]  # above every key, so that each search ends on an entry
        for number, name in enumerate(self.names):
            if " " in name:
                first, second = name.split(" ")
                pairs.append((self.index[first] << 32 | self.index[second], number))
        self._pair_keys, self._pair_ids = np.array(sorted(pairs)).T.copy()

    def _piece(self, piece: str) -> list[int]:
        index, ids = self.index, []
        for word in words(piece):
            ids.append(index.get(word, 0))
            ids.extend(index[gram] for gram in letter_grams(word) if gram in index)
        return ids

    def __call__(self, texts: Sequence[str]) -> Tokens:
        tokens = self._encode(clipped(texts, self.tokenizer_config))
        # Look up each word with the next, and put the known pairs between their two words.
        places = np.flatnonzero(self._is_word[tokens.ids])
        posts = np.searchsorted(tokens.offsets, places, "right") - 1
        sequence = tokens.ids[places].astype(np.int64)
        keys = sequence[:-1] << 32 | sequence[1:]
        slots = np.searchsorted(self._pair_keys, keys)
        known = np.flatnonzero((self._pair_keys[slots] == keys) & (posts[:-1] == posts[1:]))
        ids = np.insert(tokens.ids, places[known + 1], self._pair_ids[slots[known]])
        return Tokens.packed(ids, tokens.lengths + np.bincount(posts[known], minlength=len(tokens)))


TOKENIZERS: dict[str, Callable[[TokenizerConfig, Files], Tokenizer]] = {
    "subwords": Subwords,
    "python-subwords": PythonSubwords,
    "words": Words,
    "ngrams": Ngrams,
}


def open_tokenizer(tokenizer_config: TokenizerConfig, files: Files) -> Tokenizer:
    return TOKENIZERS[tokenizer_config.tokenizer](tokenizer_config, files)


def vocabulary_of(tokenizer: Tokenizer | None) -> list[str]:
    return tokenizer.names if isinstance(tokenizer, _Listed) else []
