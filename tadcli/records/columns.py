"""Reading a few fields of millions of records, a block at a time, without making dictionaries."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache, cached_property
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from tadcli.errors import InputError
from tadcli.progress import track
from tadcli.records.codec import dump_lines
from tadcli.records.files import BlockFile, blocks_of
from tadcli.records.jsonl import Block
from tadcli.records.narrowing import NarrowDecoder
from tadcli.records.record import Record
from tadcli.records.times import EPOCH, AmbiguousTime, BadTime, DayOrder

Scalar = str | int | float | bool | None
LabelValue = Scalar | tuple[str | int | float | None, ...]
NO_TIME = np.iinfo(np.int64).min
DAY = 86_400_000_000

_MICROSECOND = timedelta(microseconds=1)
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")


class Fields(msgspec.Struct, gc=False, kw_only=True):
    """Subclass it with the fields to read. Others are skipped.

    No value fits `UnsetType`, so a field of that type sends its block to the slower reader,
    which makes dictionaries and stops at an earlier stage's error line.
    """

    _tadcli: msgspec.UnsetType = msgspec.UNSET


@dataclass(frozen=True)
class Batch[F: Fields]:
    block: Block
    data: bytes  # a line for each post, which ends with "}\n"
    posts: list[F]
    constants: dict[str, Any] = field(default_factory=dict)  # fields known to have one value

    def column(self, name: str) -> list[Any]:
        if name in self.constants:
            return [self.constants[name]] * len(self.posts)
        return list(map(attrgetter(name), self.posts))

    @cached_property
    def lines(self) -> list[bytes]:
        return io.BytesIO(self.data).readlines()

    def line(self, index: int) -> int:
        """The number of a post's line in its file."""
        numbers = [number for number, _ in self.block.values()]
        return numbers[index]

    def error(self, index: int, problem: str) -> InputError:
        return InputError(self.block.file, self.line(index), problem)


class Columns[F: Fields]:
    """Batches of typed posts from a `Source` or any iterable of records. It is read once."""

    def __init__(
        self,
        records: Iterable[Record],
        shape: type[F],
        day_first: bool | None = None,
        rewrite: Callable[[Record], Record] | None = None,
        repetitive: Iterable[str] = (),
    ) -> None:
        """`rewrite` is applied to the records of a block that does not fit the shape as it is.

        The fields in `repetitive` usually have few values, and default to None.
        """
        self._narrow = NarrowDecoder(shape, repetitive)
        self._blocks = blocks_of(records)
        self._shape = shape
        self._decode = msgspec.json.Decoder(shape).decode_lines
        fields = msgspec.structs.fields(shape)
        self._require = [one.name for one in fields if one.required]
        self._unset = {one.name for one in fields if one.type is msgspec.UnsetType}
        self._rewrite = rewrite
        self._day_first = day_first
        self._orders: dict[str, DayOrder] = {}

    def __iter__(self) -> Iterator[Batch[F]]:
        with track("Reading posts") as advance:
            while block := next(self._blocks, None):  # `_look_ahead` replaces the iterator
                first_line = block.data[: block.data.find(b"\n")]
                for number, value in replace(block, data=first_line).values():
                    block.refuse_row(number, value)
                if first_line.endswith(b"\r"):
                    block = replace(block, data=block.data.replace(b"\r\n", b"\n"))
                batch = self._decode_directly(block) or self._decode_as_records(block)
                if batch.posts:
                    yield batch
                    advance(len(batch.posts))

    def _decode_directly(self, block: Block) -> Batch[F] | None:
        """None unless every line fits the shape and ends with its closing brace."""
        data = np.frombuffer(block.data, np.uint8)
        line_ends = np.flatnonzero(data == ord("\n"))
        if np.any(data[line_ends - 1] != ord("}")):
            return None
        if posts := self._narrow.decode(block.data):
            batch = Batch(block, block.data, posts, self._narrow.constants)
        else:
            try:
                batch = Batch(block, block.data, self._decode(block.data))
            except ValueError, RecursionError:
                return None
            self._narrow.learn(batch.posts)
        return batch if len(batch.posts) == len(line_ends) else None

    def _decode_as_records(self, block: Block) -> Batch[F]:
        records, posts = [], []
        for number, record in block.numbered(self._require):
            if self._rewrite:
                record = self._rewrite(record)
            wanted = record
            if not self._unset.isdisjoint(record):
                wanted = {name: record[name] for name in record.keys() - self._unset}
            try:
                posts.append(msgspec.convert(wanted, self._shape, strict=False))
            except msgspec.ValidationError as error:
                problem = str(error).replace(" - at `$.", " in the field `")
                raise InputError(block.file, number, f"{problem}. Mend or remove it.") from None
            records.append(record)
        return Batch(block, dump_lines(records), posts)

    def times(self, batch: Batch[F], values: Sequence[Any]) -> np.ndarray:
        """Microseconds since 1970, or NO_TIME. Day and month keep one order through a file."""
        times = plain_times(values)
        if times is None:
            times = plain_times(_with_z(values))
        if times is not None:
            return times
        file = batch.block.file
        order = self._orders.setdefault(file, DayOrder(file, self._day_first))
        order.settle(values)

        @cache
        def parse(value: Any) -> int:
            if value is None or not str(value).strip():
                return NO_TIME
            try:
                return to_microseconds(order.parse(value))
            except AmbiguousTime:
                self._look_ahead(order)
                return to_microseconds(order.parse(value))

        parsed: list[int] = []
        try:
            for value in values:
                parsed.append(parse(value))
        except AmbiguousTime as error:
            raise order.unsettled(batch.line(len(parsed)), error) from None
        except BadTime as error:
            raise batch.error(len(parsed), f'{error}. Mend its "created_at".') from None
        return np.array(parsed, np.int64)

    def _look_ahead(self, order: DayOrder) -> None:
        """Let a later date of the file settle the order. Blocks read on the way are put back."""
        ahead = BlockFile()
        for block in self._blocks:
            ahead.append(block)
            if block.file != order.file:
                break
            order.settle(record.get("created_at") for _, record in block.numbered())
            if order.day_first is not None:
                break
        self._blocks = chain(ahead, self._blocks)


class _Dated(Fields):
    created_at: Scalar = None


def post_times(records: Iterable[Record], day_first: bool | None = None) -> np.ndarray:
    """Each record's time in microseconds since 1970, or NO_TIME, read as `slice` reads it."""
    columns = Columns(records, _Dated, day_first)
    parts = [np.empty(0, np.int64)]
    for batch in columns:
        parts.append(columns.times(batch, [post.created_at for post in batch.posts]))
    return np.concatenate(parts)


def plain_times(values: Sequence[Any]) -> np.ndarray | None:
    """Microseconds since 1970 if every value is spelled as `format_time` would, else None."""
    try:
        # All are checked in one comparison, as one string with every digit turned into a zero.
        joined = ",".join([*values, ""]).encode()
        shapes = joined.translate(_DIGITS_AS_ZEROS)
        if b"." in joined and b"000Z" not in joined:
            shapes = shapes.replace(b".000Z", b"Z").replace(b".000000Z", b"Z")
        if shapes != b"0000-00-00T00:00:00Z," * len(values) or b"0000-" in joined:
            return None
        if len(joined) == len(shapes):  # no fractions, so all are as long
            stamps = np.frombuffer(joined, [("time", "S19"), ("end", "S2")])["time"]
        else:
            stamps = np.array(joined.split(b"Z,")[:-1])
        return stamps.astype("datetime64[us]").view(np.int64)
    except TypeError, ValueError:
        return None


def _with_z(values: Sequence[Any]) -> Sequence[Any]:
    """Times in UTC as pandas and databases write them, in the spelling of `format_time`."""
    if not all(type(value) is str for value in values):
        return values
    return [value.removesuffix("+00:00").replace(" ", "T") + "Z" for value in values]


def to_microseconds(when: datetime) -> int:
    return (when - EPOCH) // _MICROSECOND


def to_datetime(microseconds: int) -> datetime:
    return EPOCH + int(microseconds) * _MICROSECOND
