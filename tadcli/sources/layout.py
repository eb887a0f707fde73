"""What the user says about a file. Whatever is left unsaid is found from the file itself."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """A column is a name, a position from "1" or a path like "meta.label". "" means none."""

    text: str | None = None
    label: str | None = None
    time: str | None = None
    id: str | None = None
    keep: Sequence[str] = ()
    day_first: bool | None = None
    tweet_ids: bool | None = None
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    sheets: Sequence[str] = ()
    label_separator: str | None = None
    # In a log of a model's answers:
    prediction: str | None = None
    score: str | None = None
    score_of: str | None = None  # the class whose probability the score is, or "prediction"

    def named(self) -> list[str]:
        names = (self.text, self.label, self.time, self.id, self.prediction, self.score)
        return [name for name in (*names, *self.keep) if name]
