"""The dynamic setup: history (t0) and later slices, and what may be learned from each post."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from tadcli.analysis.ordering import SortedLines
from tadcli.analysis.periods import calendar_name
from tadcli.errors import TadError
from tadcli.progress import log, track
from tadcli.records import columns
from tadcli.records.codec import dump_lines, escape_controls
from tadcli.records.codes import NO_CLASS, NO_LABEL, Classes
from tadcli.records.columns import DAY, NO_TIME, Batch, Columns, Fields, LabelValue, Scalar
from tadcli.records.jsonl import Block
from tadcli.records.keys import post_keys
from tadcli.records.record import PREDICTION_FIELDS, Record, predicted_by_tadcli, set_aside
from tadcli.records.splits import SPLITS, TRAIN, TRANS, Window, history_splits
from tadcli.records.times import BadTime, format_time, parse_time

DEFAULT_RATIO = 0.4

_SLICE_NAME = re.compile(r"t\d+")


class _Post(Fields, kw_only=True):
    text: str
    created_at: Scalar = None
    label: LabelValue = None
    # A line with one of these cannot be passed on as it is.
    slice: msgspec.UnsetType = msgspec.UNSET
    split: msgspec.UnsetType = msgspec.UNSET
    expected_accuracy: msgspec.UnsetType = msgspec.UNSET


class _Text(Fields):
    text: str


@dataclass(frozen=True)
class Sliced:
    """Records in time order with their `slice` and `split`. It can be read again and again."""

    _lines: SortedLines
    _labelled: np.ndarray
    _edges: list[int]
    _seed: int

    def __len__(self) -> int:
        return self._edges[-1]

    def __iter__(self) -> Iterator[Record]:
        line = 1
        for chunk in self.jsonl():
            yield from (record for _, record in Block("the slices", line, chunk).numbered())
            line += chunk.count(b"\n")

    def jsonl(self) -> Iterator[bytes]:
        """The same records as chunks of JSONL. Each line is the input's, with two fields added."""
        with track("Writing slices", len(self)) as advance:
            for number, (start, stop) in enumerate(pairwise(self._edges)):
                tails = [f',"slice":"t{number}","split":"{name}"}}\n'.encode() for name in SPLITS]
                for lines in self._lines.read(np.arange(start, stop), trim=len(b"}\n")):
                    labelled = self._labelled[start : start + len(lines)]
                    splits = np.where(labelled, self._labelled_splits(number, lines), TRANS)
                    parts = [b""] * (2 * len(lines))  # each line, then its tail
                    parts[::2] = lines
                    parts[1::2] = [tails[split] for split in splits.tolist()]
                    yield escape_controls(b"".join(parts))
                    start += len(lines)
                    advance(len(lines))

    def _labelled_splits(self, number: int, lines: list[bytes]) -> np.ndarray | int:
        """The splits of these lines of a slice, if they have labels."""
        last = len(self._edges) - 2
        split = Window(history=range(1), unlabelled=range(1, last)).split(number)
        if split != TRAIN:
            return split
        posts = msgspec.json.Decoder(_Text).decode_lines(b"}\n".join([*lines, b""]))
        return history_splits(post_keys(post.text for post in posts), self._seed)


def slice_if_needed(
    records: Iterable[Record],
    ratio: float | None,
    cut: str | None,
    every: str | None,
    seed: int,
    day_first: bool | None,
) -> list[Record]:
    """Posts keep their slices if they all have one and no others are asked for.

    The records are read twice.
    """
    if not (ratio or cut or every) and all(record.get("slice") for record in records):
        return list(records)
    sliced = slice_records(
        records, ratio=ratio, cut=cut, every=every, seed=seed, day_first=day_first
    )
    return list(sliced)


def slice_records(
    records: Iterable[Record],
    *,
    ratio: float | None = None,
    cut: str | date | datetime | None = None,
    slices: int = 4,
    every: str | None = None,
    seed: int = 0,
    day_first: bool | None = None,
) -> Sliced:
    """History is the first `ratio` of the posts, or those before `cut`.

    The rest makes `slices` equal parts, or one part for `every` calendar period. Posts with one
    time stamp stay together. Given no cut, history ends where the labels end, else at 0.4.
    """
    if ratio is not None and cut is not None:
        raise TadError("Give `ratio=` or `cut=`, not both.")
    if ratio is not None and not 0 < ratio < 1:
        raise TadError("`ratio=` must lie between 0 and 1.")
    if slices < 1:
        raise TadError("`slices=` must be at least 1.")
    try:
        cut_time = None if cut is None else parse_time(str(cut), day_first)
    except BadTime as error:
        raise TadError(f"`cut=`: {error}. Write it like 2021-03-04.") from None

    reader = Columns(records, _Post, day_first, rewrite=_clear_derived_fields)
    classes, lines = Classes(), SortedLines()
    for batch in reader:
        lines.add(*_read_times(reader, batch), classes([post.label for post in batch.posts]))
    times, labels = lines.finish()
    if not len(times):
        raise TadError("There are no posts to slice.")
    classes.note_spellings()
    if not classes.several:
        labels[labels == NO_CLASS] = NO_LABEL

    history = _history_size(times, labels >= 0, ratio, cut_time)
    if every:
        later = _calendar_starts(times, history, every)
    else:
        later = _equal_starts(times, history, slices)
    edges = [0, *later, len(times)]
    _summarise(times, labels, classes, edges)
    return Sliced(lines, labels >= 0, edges, seed)


def _clear_derived_fields(record: Record) -> Record:
    """What tadcli derived from an earlier cut goes. A user's fields of the same names stay."""
    if predicted_by_tadcli(record):
        for field in (*PREDICTION_FIELDS, "pseudo_label"):
            record.pop(field, None)
    if record.get("split") in SPLITS and _SLICE_NAME.fullmatch(str(record.get("slice"))):
        del record["slice"], record["split"]
        return record
    return set_aside(record, ("slice", "split"))


def _read_times(reader: Columns[Any], batch: Batch[Any]) -> tuple[list[bytes], np.ndarray]:
    """The lines with their times in ISO form, and those times."""
    stamps = [post.created_at for post in batch.posts]
    times = columns.plain_times(stamps)
    if times is not None:
        return batch.lines, times
    times = reader.times(batch, stamps)
    if times.min() == NO_TIME:
        raise batch.error(
            int(times.argmin()),
            'the post has no "created_at", so it has no place in time. '
            "`tadcli collect` finds times in other fields and in tweet ids.",
        )
    records = [record for _, record in replace(batch.block, data=batch.data).numbered()]
    for record, time in zip(records, times.tolist(), strict=True):
        record["created_at"] = format_time(columns.to_datetime(time))
    return io.BytesIO(dump_lines(records)).readlines(), times


def _history_size(
    times: np.ndarray, labelled: np.ndarray, ratio: float | None, cut: datetime | None
) -> int:
    span = f"{_stamp(times[0])} to {_stamp(times[-1])}"
    if times[0] == times[-1]:
        raise TadError(f"Every post is dated {_stamp(times[0])}, so there is nowhere to cut.")
    if cut is not None:
        size = int(np.searchsorted(times, columns.to_microseconds(cut)))
        if not 0 < size < len(times):
            side = "before" if size == 0 else "from"
            raise TadError(f"No post dates {side} the cut. Choose a `cut=` within {span}.")
        return size
    if ratio is None:
        if end := _end_of_labels(times, labelled):
            log.info("The newest posts have no labels, so history ends with the last labelled one.")
            return end
        ratio = DEFAULT_RATIO
    return _nearest_edge(times, ratio * len(times), 0)


def _end_of_labels(times: np.ndarray, labelled: np.ndarray) -> int | None:
    """Where an unlabelled tail begins. A few stray posts without a label make no tail."""
    places = np.flatnonzero(labelled)
    if not len(places):
        return None
    end = int(np.searchsorted(times, times[places[-1]], "right"))
    tail = len(times) - end
    longest_gap = int(np.diff(places).max(initial=1)) - 1
    stands_out = tail > min(longest_gap, len(times) // 10)
    large_enough = tail >= min(len(times) / 100, 100)
    return end if stands_out and large_enough else None


def _nearest_edge(times: np.ndarray, place: float, after: int) -> int:
    """The change of time stamp nearest to `place`, with posts on both sides; else the end."""
    time = times[min(max(round(place), after), len(times) - 1)]
    edges = int(np.searchsorted(times, time)), int(np.searchsorted(times, time, "right"))
    inside = [edge for edge in edges if after < edge < len(times)]
    return min(inside, key=lambda edge: abs(edge - place), default=len(times))


def _equal_starts(times: np.ndarray, start: int, slices: int) -> list[int]:
    starts = [start]
    for left in range(min(slices, len(times) - start), 1, -1):
        size = (len(times) - starts[-1]) / left
        edge = _nearest_edge(times, starts[-1] + size, after=starts[-1])
        if edge == len(times):
            break
        starts.append(edge)
    if len(starts) < slices:
        log.warning(f"The later posts' time stamps allow only {len(starts)} of {slices} slices.")
    return starts


def _calendar_starts(times: np.ndarray, start: int, every: str) -> list[int]:
    days = times[start:] // DAY
    starts: dict[str, int] = {}
    new_days = np.flatnonzero(days[1:] != days[:-1]) + 1
    for place in [0, *new_days.tolist()]:
        starts.setdefault(calendar_name(int(days[place]), every), start + place)
    return list(starts.values())


def _stamp(time: int) -> str:
    return columns.to_datetime(time).strftime("%Y-%m-%d %H:%M")


def _summarise(times: np.ndarray, labels: np.ndarray, classes: Classes, edges: list[int]) -> None:
    names = classes.names
    lines = [f"{'slice':<6}{'posts':>10}  {'from (UTC)':<18}{'to':<18}labels"]
    for number, (start, stop) in enumerate(pairwise(edges)):
        counts = classes.count(labels[start:stop]).tolist()
        unlabelled = int(np.sum(labels[start:stop] == NO_LABEL))
        ranked = sorted(np.flatnonzero(counts).tolist(), key=lambda i: -counts[i])
        shares = [f"{names[i]:.40} {counts[i] / (stop - start):.0%}" for i in ranked[:3]]
        if len(ranked) > 3:
            shares.append(f"{len(ranked) - 3} more")
        if unlabelled:
            shares.append(f"unlabelled {unlabelled / (stop - start):.0%}")
        span = f"{_stamp(times[start]):<18}{_stamp(times[stop - 1]):<18}"
        lines.append(f"t{number:<5}{stop - start:>10,}  {span}{', '.join(shares)}")
    log.info("\n".join(lines))
    if names and labels[: edges[1]].max() < 0:
        log.warning("No post of t0 has a label, so nothing can be trained. Choose a later cut.")
