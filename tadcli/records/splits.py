"""What may be learned from each post: its split, and the one rule that holds posts out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tadcli.errors import TadError
from tadcli.records.keys import uniform
from tadcli.records.record import Record, label_of

SPLITS = ("train", "val", "test", "trans")
TRAIN, VAL, TEST, TRANS = range(len(SPLITS))
TRAIN_SHARE, VAL_SHARE = 0.8, 0.1  # of the history; the rest is for testing


@dataclass(frozen=True)
class Window:
    """What is known at one time. Periods are numbered in the order of time, from 0.

    The paper's protocol is one window, and a backtest is a list of them.
    """

    history: range  # periods whose labels are known
    unlabelled: range = range(0)  # periods whose text is known; all others are for testing

    def split(self, period: int) -> int:
        """TRAIN, TRANS or TEST. `history_splits` divides the history further."""
        if period in self.history:
            return TRAIN
        return TRANS if period in self.unlabelled else TEST

    def known_posts(self, periods: Sequence[Sequence[Record]]) -> list[Record]:
        """The text and time of each post that is known, and its label if that is too."""
        known = []
        for number, posts in enumerate(periods):
            if self.split(number) == TEST:
                continue
            fields = ["text", "created_at"]
            if self.split(number) == TRAIN:
                fields.append("label")
            known += [{field: post.get(field) for field in fields} for post in posts]
        return known


def history_splits(keys: np.ndarray, seed: int) -> np.ndarray:
    """TRAIN, VAL or TEST for each post key of the history. Copies of a post get the same."""
    drawn = uniform(keys, seed)
    return np.select([drawn < TRAIN_SHARE, drawn < TRAIN_SHARE + VAL_SHARE], [TRAIN, VAL], TEST)


def split_of(record: Record) -> str:
    """The record's split, or the one it is taken to have. A later slice is never history."""
    split = str(record.get("split") or "").strip().lower()
    if not split:
        in_history = record.get("slice") in (None, "", "t0")
        split = "train" if in_history else "trans"
    if split not in SPLITS:
        raise TadError(
            f"Post {record.get('id', '')} has the split {split!r}, which is none of "
            f"{', '.join(SPLITS)}. Run `tadcli slice`, or remove the field."
        )
    if split == "train" and label_of(record) is None:
        return "trans"
    return split
