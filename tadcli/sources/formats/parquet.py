"""Parquet."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from tadcli.errors import TadError, require_extra
from tadcli.sources.post import Items

_BATCH_ROWS = 4096


def read_parquet(name: str, file: BinaryIO) -> Iterator[Items]:
    require_extra("pyarrow", "parquet")
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    row = 1
    try:
        table = ParquetFile(file, pre_buffer=False)
        for batch in table.iter_batches(_BATCH_ROWS, use_threads=False):
            columns = [
                column.cast(_for_python(column.type), safe=False) for column in batch.columns
            ]
            yield list(enumerate(pa.record_batch(columns, batch.schema.names).to_pylist(), row))
            row += len(batch)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise TadError(f"{name} is damaged or cut off ({error}). Get it again.") from None


def _for_python(kind: Any) -> Any:
    """The Arrow type without nanoseconds, which Python lacks. Without a zone, times are UTC."""
    import pyarrow as pa

    def convert(field: Any) -> Any:
        return field.with_type(_for_python(field.type))

    if pa.types.is_timestamp(kind):
        return pa.timestamp("us")
    if pa.types.is_duration(kind):
        return pa.duration("us")
    if pa.types.is_time64(kind):
        return pa.time64("us")
    if pa.types.is_struct(kind):
        return pa.struct([convert(field) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(convert(kind.key_field), convert(kind.item_field))
    if pa.types.is_list(kind):
        return pa.list_(convert(kind.value_field))
    if pa.types.is_large_list(kind):
        return pa.large_list(convert(kind.value_field))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(convert(kind.value_field), kind.list_size)
    return kind
