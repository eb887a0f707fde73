"""The choices behind a training run."""

from dataclasses import dataclass, replace
from typing import Any

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ALL = -1


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the encoder, or to the model that is being adapted."""

    encoder: str | None = None  # a Hugging Face name or folder, "lstm" or "linear"
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    layers: int | None = None  # how many of the top layers learn; ALL includes the embeddings
    max_tokens: int = 128
    hidden: int = 256  # width of the MLP in Eq. 2
    topics: int = 50
    vectors: str | None = None  # the LSTM's word vectors: a file, or a name that gensim knows
    seed: int = 0
    device: str = "auto"

    @classmethod
    def of(cls, preset: str | None = None, **chosen: Any) -> Settings:
        """A preset's settings, changed by each choice that is not None."""
        given = {name: value for name, value in chosen.items() if value is not None}
        return replace(PRESETS[preset] if preset else cls(), **given)


PRESETS = {
    "paper": Settings(encoder="vinai/bertweet-base", epochs=40, layers=ALL, hidden=2048, topics=50)
}
