"""Records with predictions, read into columns for each model."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import compress, repeat
from typing import Annotated, Any

import msgspec
import numpy as np

from tadcli.analysis.copies import Copies
from tadcli.analysis.periods import Periods, Placed
from tadcli.analysis.posts import (
    SEEN_LABEL,
    SEEN_TEXT,
    UNKNOWN,
    UNSEEN,
    Posts,
    hash_ids,
)
from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.codes import NO_LABEL, Classes, Codes
from tadcli.records.columns import Batch, Columns, LabelValue, Scalar
from tadcli.records.operating_point import Target, parse_target
from tadcli.records.record import Record, class_key, label_key
from tadcli.sources.typed_labels import read_list_sheets, read_suggestion

UNNAMED = "model"
_BUFFERED_POSTS = 100_000  # posts are grouped this many at a time, since a group costs memory
_SEEN: dict[Scalar, int] = {
    None: UNKNOWN,
    "": UNKNOWN,
    False: UNSEEN,
    "false": UNSEEN,
    "label": SEEN_LABEL,
}
_Probability = Annotated[float, msgspec.Meta(ge=0, le=1.0001)]


class _Predicted(Placed, kw_only=True):
    id: Any = None
    text: Any = None
    label: LabelValue = None
    split: Scalar = None
    prediction: LabelValue = None
    confidence: _Probability | None = None
    expected_accuracy: _Probability | None = None
    probabilities: Any = None
    operating_point: Any = None
    model: Scalar = None
    model_folder: Scalar = None
    seen: Scalar = None
    suggestion: Any = None
    weight: Any = None


_REPETITIVE = set(_Predicted.__struct_fields__) - {"id", "text", "created_at"}


class PredictionReader:
    """Leaves out every post whose label the model used, and every record with no prediction."""

    def __init__(
        self,
        records: Iterable[Record],
        every: str | None,
        day_first: bool | None,
        sheet_rows: Sequence[Record],
    ) -> None:
        columns = Columns(records, _Predicted, day_first, repetitive=_REPETITIVE)
        self.periods = Periods(columns, every)
        self.classes = Classes()
        self.copies = Copies(exact=bool(sheet_rows))
        self.parts: dict[str, dict[int, list[Posts]]] = {}  # by model, and by place in time
        self.folders: dict[str, str] = {}
        self.targets: dict[str, Target] = {}  # of the models that have an operating point
        self.without_text: set[str] = set()  # models whose records have none
        self.trained_labels: set[int] = set()
        self.predicts_lists = False
        self.sheet_rows = list(sheet_rows)  # with those that come as records
        self.sheet_posts: list[Record] = []  # the records that share an id with a row
        self.learned: dict[str, list[np.ndarray]] = defaultdict(list)  # hashes, if there are rows

        self._sheet_ids = {str(row["id"]) for row in sheet_rows if row.get("id") is not None}
        self._has_sheets = bool(sheet_rows)
        self._splits = Codes(key=class_key)
        self._train, self._val = self._splits(["train", "val"])
        self._models = Codes(name=str)
        self._unnamed_files: set[str] = set()
        self._buffer: list[tuple[np.ndarray, Posts]] = []
        self._tally: Counter[str] = Counter()
        for batch in _each_file_once(columns):
            self._add(batch)
        self._flush()
        self._check()
        read_list_sheets(self.sheet_rows[len(sheet_rows) :])
        self.classes.note_spellings()
        self._join_unnamed_files()

    def _add(self, batch: Batch[_Predicted]) -> None:
        posts = self._to_columns(batch)
        split = self._splits(batch.column("split"))
        used = (split == self._train) | (split == self._val) | (posts.seen == SEEN_LABEL)
        predicted = posts.prediction != NO_LABEL
        keep = predicted & ~used
        self.trained_labels.update(posts.label[split == self._train].tolist())
        self._tally["read"] += len(posts)
        self._tally["used"] += int(np.sum(used & predicted))
        self._tally["unpredicted"] += int(np.sum(~used & ~predicted))
        self._note_sheets(batch, posts, keep)

        models = self._number_models(batch, predicted)
        if self._has_sheets:
            for model in np.unique(models[used & predicted]).tolist():
                self.learned[self._models.names[model]].append(posts.hash[used & (models == model)])
        if keep.any():
            groups = (models.astype(np.int64) << 32) + self.periods.place(batch)
            self._buffer.append((groups[keep], posts if keep.all() else posts.take(keep)))
        if sum(len(groups) for groups, _ in self._buffer) > _BUFFERED_POSTS:
            self._flush()

    def _to_columns(self, batch: Batch[_Predicted]) -> Posts:
        ids = hash_ids(batch.column("id"), batch.column("created_at"))
        texts = batch.column("text")
        if set(map(type, texts)) == {str}:
            hashes = self.copies.hash(texts)
        else:
            hashes = ids.copy()
            present = [str(text) for text in texts if text is not None]
            hashes[[text is not None for text in texts]] = self.copies.hash(present)
        confidence = _to_floats(batch.column("confidence"))
        expected = _to_floats(batch.column("expected_accuracy"))
        seen = map(_SEEN.get, batch.column("seen"), repeat(SEEN_TEXT))
        return Posts(
            hash=hashes,
            id=ids.astype(np.uint32),
            label=self.classes(batch.column("label")),
            prediction=self.classes(batch.column("prediction")),
            confidence=confidence.astype(np.float16),
            expected_accuracy=np.where(np.isnan(expected), confidence, expected),
            target_probability=_read_target_probabilities(batch),
            seen=np.fromiter(seen, np.int8, len(texts)),
            suggested=self._find_suggested(batch),
        )

    def _find_suggested(self, batch: Batch[_Predicted]) -> np.ndarray:
        """A user's own `suggestion`, which names no class and has no weight, marks no sheet."""
        suggested = np.zeros(len(batch.posts), bool)
        candidates = _places_of_values(batch.column("suggestion"))
        classes = set(map(class_key, self.classes.names)) if candidates else set()
        for index in candidates:
            post = batch.posts[index]
            suggested[index] = post.weight is not None or _names_classes(post.suggestion, classes)
        return suggested

    def _note_sheets(self, batch: Batch[_Predicted], posts: Posts, keep: np.ndarray) -> None:
        """The label of a record that is a sheet's row counts only as those of sheets do."""
        for index in np.flatnonzero(posts.suggested & keep).tolist():
            post = batch.posts[index]
            posts.label[index] = NO_LABEL
            if post.text:
                label = list(post.label) if isinstance(post.label, tuple) else post.label
                row = {"text": str(post.text), "label": label, "sheet": batch.block.file}
                self.sheet_rows.append(row | {"weight": post.weight, "suggestion": post.suggestion})
        if self._sheet_ids:
            is_wanted = map(self._sheet_ids.__contains__, map(str, batch.column("id")))
            for post in compress(batch.posts, is_wanted):
                if post.text is not None:
                    found = {"id": post.id, "text": str(post.text), "created_at": post.created_at}
                    self.sheet_posts.append(found)

    def _number_models(self, batch: Batch[_Predicted], predicted: np.ndarray) -> np.ndarray:
        """A model without a name is called by its file."""
        local = Codes(_model_name)
        in_batch = local(batch.column("model"))
        numbers = np.full(len(in_batch), -1)
        for code in _in_order_met(in_batch[predicted]):
            own = predicted & (in_batch == code)
            name = local.names[code] if code >= 0 else batch.block.file
            if code < 0:
                self._unnamed_files.add(name)
            numbers[own] = self._models[name]
            first = batch.posts[own.argmax()]
            if first.model_folder:
                self.folders.setdefault(name, str(first.model_folder))
            if target := _target_of(first):
                self.targets.setdefault(name, target)
            if isinstance(first.prediction, tuple):
                self.predicts_lists = True
            if first.text is None:
                self.without_text.add(name)
        return numbers

    def _flush(self) -> None:
        if not self._buffer:
            return
        groups = np.concatenate([groups for groups, _ in self._buffer])
        posts = Posts.join([posts for _, posts in self._buffer])
        self._buffer = []
        order = np.argsort(groups, kind="stable")
        distinct, starts = np.unique(groups[order], return_index=True)
        for group, members in zip(distinct.tolist(), np.split(order, starts[1:]), strict=True):
            model, place = divmod(group, 2**32)
            places = self.parts.setdefault(self._models.names[model], {})
            places.setdefault(place, []).append(posts.take(members))

    def _join_unnamed_files(self) -> None:
        """Files that hold other days or slices are one model's history. The rest stay apart."""
        files = [name for name in self.parts if name in self._unnamed_files]
        if not files:
            return
        first = self.parts[files[0]]
        for file in files[1:]:
            sizes = {place: sum(map(len, parts)) for place, parts in self.parts[file].items()}
            repeated = sum(size for place, size in sizes.items() if place in first)
            if repeated < sum(sizes.values()) / 2:
                for place, parts in self.parts.pop(file).items():
                    first.setdefault(place, []).extend(parts)
        if sum(name in self.parts for name in files) == 1 and UNNAMED not in self.parts:
            self.parts = {
                UNNAMED if name == files[0] else name: places for name, places in self.parts.items()
            }
            if files[0] in self.without_text:
                self.without_text.add(UNNAMED)

    def _check(self) -> None:
        tally = self._tally
        if not tally["read"]:
            raise TadError("There are no posts to score.")
        if not self.parts and tally["used"]:
            raise TadError(
                "The model learned from the label of every post here, so a score would flatter it. "
                "Give it posts that it was not trained or validated on."
            )
        if not self.parts:
            raise TadError(
                'No post has a "prediction". Pipe the posts through `tadcli predict --model DIR`, '
                "`tadcli train` or `tadcli adapt` first."
            )
        if tally["used"]:
            posts = "prediction of a post" if tally["used"] == 1 else "predictions of posts"
            log.info(f"Left out {tally['used']:,} {posts} whose label the model used.")
        if tally["unpredicted"]:
            log.warning(f'Left out {tally["unpredicted"]:,} posts that have no "prediction".')


def _names_classes(suggestion: object, classes: set[str]) -> bool:
    names = read_suggestion(suggestion)
    return bool(names) and classes.issuperset(label_key(names or ()))


def _in_order_met(codes: np.ndarray) -> list[int]:
    changes = np.flatnonzero(np.diff(codes, prepend=codes[:1] - 1))
    return list(dict.fromkeys(codes[changes].tolist()))


def _to_floats(values: list[float | None]) -> np.ndarray:
    """None becomes NaN, which NumPy is slow to do one value at a time."""
    if values[0] is None and values.count(None) == len(values):
        return np.full(len(values), np.nan, np.float32)
    return np.fromiter(values, np.float32, len(values))


def _places_of_values(values: list[Any]) -> list[int]:
    if values.count(None) == len(values):
        return []
    return [place for place, value in enumerate(values) if value is not None]


def _target_of(post: _Predicted) -> Target | None:
    return parse_target(post.operating_point) if isinstance(post.operating_point, str) else None


def _read_target_probabilities(batch: Batch[_Predicted]) -> np.ndarray:
    posts = batch.posts
    probabilities = np.full(len(posts), np.nan, np.float32)
    for index in _places_of_values(batch.column("operating_point")):
        if target := _target_of(posts[index]):
            with suppress(TypeError, ValueError, KeyError):  # such a post is left off the curve
                probabilities[index] = posts[index].probabilities[target.label]
    return probabilities


def _model_name(value: Scalar) -> str | None:
    if value is None:
        return None
    return str(value).strip() or None


def _each_file_once(batches: Iterable[Batch[_Predicted]]) -> Iterator[Batch[_Predicted]]:
    read: set[tuple[str, int]] = set()
    repeated: set[str] = set()
    for batch in batches:
        start = os.path.realpath(batch.block.file), batch.block.first_line
        if start in read:
            repeated.add(batch.block.file)
        else:
            read.add(start)
            yield batch
    for file in sorted(repeated):
        log.info(f"{file} is named more than once, and counts once.")
