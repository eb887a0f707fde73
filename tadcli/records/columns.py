"""Reading a few fields of millions of records, a block at a time, without making dictionaries."""

import io
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from itertools import chain
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from tadcli.errors import InputError, TadError
from tadcli.progress import log, track
from tadcli.records.jsonl import Block, Source, batched
from tadcli.records.record import Record, class_key, clean_label
from tadcli.records.times import EPOCH, AmbiguousTime, BadTime, day_order, parse_time

Scalar = str | int | float | bool | None
NO_TIME = np.iinfo(np.int64).min
DAY = 86_400_000_000

_MICROSECOND = timedelta(microseconds=1)
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
# numpy's and pandas' values come along when a notebook passes a frame's rows.
_encode = msgspec.json.Encoder(
    enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else _spelled(value)
).encode_lines


def _spelled(value: object) -> str | None:
    return None if str(value) in ("NaT", "<NA>") else str(value)


class Fields(msgspec.Struct, gc=False, kw_only=True):
    """Subclass it with the fields to read. Others are skipped.

    No value fits `UnsetType`, so such a field sends its block to the careful reader, which
    stops at an earlier stage's error line and removes any other such field from the lines.
    """

    _tadcli: msgspec.UnsetType = msgspec.UNSET


F = TypeVar("F", bound=Fields)


@dataclass(frozen=True)
class Batch(Generic[F]):
    block: Block
    lines: list[bytes]  # each ends with "}\n"
    posts: list[F]

    def error(self, index: int, problem: str) -> InputError:
        numbers = [number for number, _ in self.block.numbered()]
        return InputError(self.block.file, numbers[index], problem)


class Columns(Generic[F]):
    """Batches of typed posts from a `Source` or any iterable of records. It is read once."""

    def __init__(
        self, records: Iterable[Record], shape: type[F], day_first: bool | None = None
    ) -> None:
        self._blocks = _blocks(records)
        self._shape, self._decode = shape, msgspec.json.Decoder(shape).decode
        fields = msgspec.structs.fields(shape)
        self._require = [field.name for field in fields if field.required]
        self._remove = {field.name for field in fields if field.type is msgspec.UnsetType}
        self._given_order = day_first
        self._orders: dict[str, bool | None] = {}

    def __iter__(self) -> Iterator[Batch[F]]:
        with track("Reading posts") as advance:
            while block := next(self._blocks, None):
                batch = self._batch(block)
                if batch.posts:
                    yield batch
                    advance(len(batch.posts))

    def _batch(self, block: Block) -> Batch[F]:
        lines = io.BytesIO(block.data).readlines()
        ends = np.cumsum(np.fromiter(map(len, lines), np.int64, len(lines)))
        if np.all(np.frombuffer(block.data, "S1").take(ends - 2, mode="clip") == b"}"):
            try:
                return Batch(block, lines, list(map(self._decode, lines)))
            except (ValueError, RecursionError):
                pass
        records, posts = [], []
        for number, record in block.numbered(self._require):
            for field in self._remove.intersection(record):
                del record[field]
            try:
                posts.append(msgspec.convert(record, self._shape, strict=False))
            except msgspec.ValidationError as error:
                problem = str(error).replace(" - at `$.", " in the field `")
                raise InputError(block.file, number, f"{problem}. Mend or remove it.") from None
            records.append(record)
        return Batch(block, io.BytesIO(_encode(records)).readlines(), posts)

    def times(self, batch: Batch[F], values: Sequence[Any]) -> np.ndarray:
        """Microseconds since 1970, or NO_TIME. Day and month keep one order through a file."""
        times = plain_times(values)
        if times is not None:
            return times
        file = batch.block.file
        order = self._orders.setdefault(file, self._given_order)

        @cache
        def parse(value: Any) -> int:
            nonlocal order
            if value is None or value == "":
                return NO_TIME
            if order is None:
                order = self._orders[file] = day_order(value)
            try:
                when = parse_time(value, order)
            except AmbiguousTime:
                order = self._orders[file] = self._look_ahead(batch.block)
                when = parse_time(value, order)
            return to_microseconds(when)

        parsed: list[int] = []
        try:
            parsed.extend(map(parse, values))
        except AmbiguousTime as error:
            problem = f"{error}, and no other row settles it. Pass --day-first or --month-first."
            raise batch.error(len(parsed), problem) from None
        except BadTime as error:
            raise batch.error(len(parsed), f'{error}. Mend its "created_at".') from None
        return np.array(parsed, np.int64)

    def _look_ahead(self, current: Block) -> bool | None:
        """The order that a later date of the file settles. Blocks read on the way are put back."""
        ahead, count, order = tempfile.TemporaryFile(), 0, None  # noqa: SIM115
        for block in chain([current], self._blocks):
            if block is not current:
                pickle.dump(block, ahead)
                count += 1
            if block.file != current.file:
                break
            orders = (day_order(record.get("created_at")) for _, record in block.numbered())
            if (order := next((found for found in orders if found is not None), None)) is not None:
                break

        def replay() -> Iterator[Block]:
            with ahead:
                ahead.seek(0)
                yield from (pickle.load(ahead) for _ in range(count))

        self._blocks = chain(replay(), self._blocks)
        return order


def _blocks(records: Iterable[Record]) -> Iterator[Block]:
    if isinstance(records, Source):
        yield from records.blocks()
        return
    line = 1
    for batch in batched(records):
        yield Block("the records", line, _encode(batch))
        line += len(batch)


def plain_times(values: Sequence[Any]) -> np.ndarray | None:
    """Microseconds since 1970 if every value is spelled as `format_time` would, else None."""
    try:
        joined = ",".join([*values, ""]).encode()
        shapes = joined.translate(_ZEROS)
        if b"." in joined and b"000Z" not in joined:
            shapes = shapes.replace(b".000Z", b"Z").replace(b".000000Z", b"Z")
        if shapes != b"0000-00-00T00:00:00Z," * len(values) or b"0000-" in joined:
            return None
        return np.array(joined.split(b"Z,")[:-1]).astype("datetime64[us]").view(np.int64)
    except (TypeError, ValueError):
        return None


def to_microseconds(when: datetime) -> int:
    return (when - EPOCH) // _MICROSECOND


def to_datetime(microseconds: int) -> datetime:
    return EPOCH + int(microseconds) * _MICROSECOND


class Codes(dict[Any, int]):
    """Numbers values by their `name`, in the order met. One without a name gets -1."""

    def __init__(
        self,
        name: Callable[[Any], str | None] = clean_label,
        key: Callable[[str], str] = lambda name: name,
    ) -> None:
        self._name, self._key = name, key
        self._numbers: dict[str, int] = {}
        self.names: list[str] = []

    def __missing__(self, value: Any) -> int:
        name = self._name(value)
        number = -1 if name is None else self._numbers.setdefault(self._key(name), len(self.names))
        if name is not None and number == len(self.names):
            self.names.append(name)
        if type(value) is not bool:  # as keys, True and 1 are one
            self[value] = number
        return number

    def __call__(self, values: Sequence[Any]) -> np.ndarray:
        if isinstance(values[0], str | None) and values.count(values[0]) == len(values):
            return np.full(len(values), self[values[0]], np.int32)
        numbers = np.fromiter(map(self.__getitem__, values), np.int32, len(values))
        if (0 in self or 1 in self) and not {bool}.isdisjoint(map(type, values)):
            return self([self._name(value) for value in values])
        return numbers


class Classes(Codes):
    """Numbers labels, so that the spellings of one class share a number."""

    LIMIT = 10_000

    def __init__(self) -> None:
        super().__init__(clean_label, class_key)

    def __missing__(self, value: Any) -> int:
        if len(self.names) > self.LIMIT:
            raise TadError(
                f"There are more than {self.LIMIT:,} different labels. "
                'Check that "label" holds a class, not an id or a text.'
            )
        return super().__missing__(value)

    def note_spellings(self) -> None:
        spellings = {clean_label(value): number for value, number in self.items() if number >= 0}
        merged = [(name, self.names[i]) for name, i in spellings.items() if name != self.names[i]]
        if merged:
            pairs = ", ".join(f'"{name}" as "{first}"' for name, first in merged[:5])
            log.info(f"Labels that differ only in letter case are one class: {pairs}.")
