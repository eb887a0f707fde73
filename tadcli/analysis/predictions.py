"""The predictions that may be scored, as arrays, matched across models."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import compress, repeat
from typing import Annotated, Any

import msgspec
import numpy as np

from tadcli.analysis.periods import Periods, Placed
from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.columns import Classes, Codes, Columns, Scalar
from tadcli.records.record import Record, class_key

UNNAMED = "model"
POST = np.dtype(
    [
        ("key", "i8"),  # a hash of the id, or else of the text
        ("label", "i2"),  # -1 if there is none
        ("prediction", "i2"),
        ("expected", "f4"),  # NaN if there is none
        ("seen", "i1"),  # whether the model learned the text; -1 if the record does not say
    ]
)
_LABEL = 2
_SEEN: dict[Scalar, int] = {None: -1, "": -1, False: 0, "false": 0, "label": _LABEL}
_Probability = Annotated[float, msgspec.Meta(ge=0, le=1.0001)]


class _Predicted(Placed, kw_only=True):
    id: Any = None
    text: Any = None
    label: Scalar = None
    split: Scalar = None
    prediction: Scalar = None
    confidence: _Probability | None = None
    expected_accuracy: _Probability | None = None
    model: Scalar = None
    seen: Scalar = None


@dataclass(frozen=True)
class Period:
    name: str
    posts: dict[str, np.ndarray]  # each model's, of type POST
    paired: bool  # every model has the same posts in the same order


class Predictions:
    """Leaves out every post whose label the model used, and every record with no prediction."""

    def __init__(
        self, records: Iterable[Record], every: str | None = None, day_first: bool | None = None
    ) -> None:
        columns = Columns(records, _Predicted, day_first)
        periods, classes = Periods(columns, every), Classes()
        models = Codes(lambda name: UNNAMED if name is None else str(name).strip() or UNNAMED)
        splits = Codes(key=class_key)
        splits(["train", "val"])
        tally: Counter[str] = Counter()
        trained: set[int] = set()
        parts: dict[tuple[int, int], bytearray] = {}
        for batch in columns:
            posts = _arrays(batch.posts, classes)
            split = splits([post.split for post in batch.posts])
            used = (split == 0) | (split == 1) | (posts["seen"] == _LABEL)
            trained.update(posts["label"][split == 0].tolist())
            predicted = posts["prediction"] >= 0
            tally.update(
                read=len(posts), used=np.sum(used & predicted), bare=np.sum(~(used | predicted))
            )
            keep = predicted & ~used
            if keep.any():
                named = models([post.model for post in compress(batch.posts, keep.tolist())])
                groups = named.astype(np.int64) << 32 | periods.place(batch)[keep]
                for group, members in _groups(groups, posts.compress(keep)):
                    parts.setdefault(divmod(group, 2**32), bytearray()).extend(members.tobytes())
        _check(tally, bool(parts))
        classes.note_spellings()
        self.classes, self.models = classes.names, models.names
        self._periods, period_of = periods.resolve()
        self._parts: list[dict[str, list[bytearray]]] = [{} for _ in self._periods]
        for (model, place), part in sorted(parts.items()):
            self._parts[period_of[place]].setdefault(self.models[model], []).append(part)
        self._warn_of_strange_labels(parts.values(), trained - {-1})

    def __iter__(self) -> Iterator[Period]:
        left_out, apart = 0, []
        for name, parts in zip(self._periods, self._parts, strict=True):
            posts = {model: np.frombuffer(b"".join(part), POST) for model, part in parts.items()}
            shared = _same_posts(posts) if len(posts) > 1 else None
            if shared:
                left_out += sum(len(posts[model]) - len(shared[model]) for model in posts)
            elif len(posts) > 1:
                apart.append(name)
            if posts:
                yield Period(name, shared or posts, bool(shared))
        if left_out:
            log.info(f"Left out {left_out:,} predictions, to score every model on the same posts.")
        if apart:
            log.warning(
                f"The models share no posts in {', '.join(apart[:8])}, so each is scored on its "
                'own there and they are not compared. Posts match by "id", or else by "text".'
            )

    def _warn_of_strange_labels(self, parts: Iterable[bytearray], trained: set[int]) -> None:
        labels, predicted = set(), set()
        for posts in (np.frombuffer(part, POST) for part in parts):
            labels.update(np.unique(posts["label"]).tolist())
            predicted.update(np.unique(posts["prediction"]).tolist())
        strange = sorted(labels - predicted - trained - {-1})
        names = ", ".join(f'"{self.classes[i]:.40}"' for i in strange[:5]) + ", ..." * (
            len(strange) > 5
        )
        if strange and trained:
            log.warning(f"Training never saw {names}. Posts with such a label count as wrong.")
        elif strange and not labels & predicted:
            log.warning(f"No prediction is one of the labels ({names}). Are they spelled alike?")


def _arrays(posts: list[_Predicted], classes: Classes) -> np.ndarray:
    table = np.empty(len(posts), POST)
    names = [post.id or (0 if post.id == 0 else post.text) for post in posts]
    table["key"] = np.fromiter(map(hash, map(str, names)), np.int64)
    table["label"] = classes([post.label for post in posts])
    table["prediction"] = classes([post.prediction for post in posts])
    table["expected"] = [
        post.confidence if post.expected_accuracy is None else post.expected_accuracy
        for post in posts
    ]
    table["seen"] = np.fromiter(map(_SEEN.get, [post.seen for post in posts], repeat(1)), np.int8)
    return table


def _groups(keys: np.ndarray, posts: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    if keys.min() == keys.max():
        return iter([(int(keys[0]), posts)])
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(posts.take(order), starts[1:]), strict=True)


def _check(tally: Counter[str], any_kept: bool) -> None:
    if not tally["read"]:
        raise TadError("There are no posts to score.")
    if not any_kept and tally["used"]:
        raise TadError(
            "The model learned from the label of every post here, so a score would flatter it. "
            "Give it posts that it was not trained or validated on."
        )
    if not any_kept:
        raise TadError(
            'No post has a "prediction". Pipe the posts through `tadcli predict --model DIR`, '
            "`tadcli train` or `tadcli adapt` first."
        )
    if tally["used"]:
        log.info(f"Left out {tally['used']:,} predictions for posts whose label the model used.")
    if tally["bare"]:
        log.warning(f'Left out {tally["bare"]:,} posts that have no "prediction".')


def _same_posts(posts: dict[str, np.ndarray]) -> dict[str, np.ndarray] | None:
    """Each model's predictions for the posts that all have, or None if there are none."""
    keys = {model: _distinct_keys(table) for model, table in posts.items()}
    shared = reduce(lambda a, b: np.intersect1d(a, b, assume_unique=True), keys.values())
    if not len(shared):
        return None
    first = next(iter(keys.values()))
    wanted = first[np.isin(first, shared, assume_unique=True)]  # the input's order, not the hashes'
    matched = {}
    for model, key in keys.items():
        order = np.argsort(key)
        matched[model] = posts[model][order[np.searchsorted(key[order], wanted)]]
    return matched


def _distinct_keys(posts: np.ndarray) -> np.ndarray:
    """A repeated id stands for several posts: its nth with a label matches the other's nth."""
    keys = posts["key"] + (posts["label"].astype(np.int64) << 32)
    order = np.argsort(keys, kind="stable")
    ranked = keys[order]
    keys[order] += np.arange(len(keys)) - np.searchsorted(ranked, ranked)
    return keys
