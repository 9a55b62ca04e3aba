"""Writes a stream of Arrow record batches as one file, for ``sources.frame``.

The same rows give the same file, however the stream was cut into batches, and the file's name has
a checksum of all of it. So ranks that each write their own copy, and a job that writes it again
before a resume, agree on the files exactly if they agree on the rows and their order.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._errors import BridgeTypeError, BridgeValueError, StorageError, imported
from . import folders

#: A record batch has about this many bytes, going by the one before it.
_BATCH_BYTES = 16 << 20
_FIRST_ROWS = 16
_MOST_ROWS = 1 << 16
_GROWTH = 8

_FOR_URL = "Pass a folder on a local or mounted disk."
_HOW = {
    "polars": "For a LazyFrame, pass its collect_batches().",
    "pyarrow": "For a Dataset or a Scanner, pass a reader, as from scanner().to_reader().",
    "pyspark": "For Spark, use sources.spark().",
}


def write(data: Any, path: object) -> tuple[Path, object]:
    """Returns the folder, once it is complete, and what to hold for as long as it is needed."""
    if not hasattr(type(data), "__arrow_c_stream__"):
        usual = "Pass a frame of polars or pandas, a DuckDB relation, or a pyarrow table or reader."
        if isinstance(data, str | os.PathLike):
            usual = "For a CSV or JSON Lines file, pass a reader of it: see docs/frames.md."
        raise BridgeTypeError(
            f"data must have __arrow_c_stream__, and a {type(data).__name__} has none. "
            + _HOW.get(type(data).__module__.partition(".")[0], usual)
        )
    pa = imported("pyarrow", "pyarrow")
    folder, temporary = folders.chosen(path, "frame", _FOR_URL)
    with folders.claimed(folder), _reader(pa, data) as reader:
        # No listing takes this name, so a process that is killed leaves nothing that looks whole.
        unfinished = folder / "_unfinished"
        schema = _schema(pa, reader.schema)
        with _created(unfinished) as file, pa.ipc.new_file(file, schema) as writer:
            for table in _recut(pa, reader, schema):
                writer.write_table(table)
            if isinstance(data, Iterator) and not writer.stats.num_record_batches:
                raise BridgeValueError(
                    "This reader has no rows. If it has been read before, open it again: a reader "
                    "gives its rows only once. For an empty source, pass an empty table."
                )
        unfinished.rename(folder / f"rows-{file.checksum:08x}.arrow")
    return folder, temporary


def _reader(pa: Any, data: Any) -> Any:
    if isinstance(data, pa.RecordBatchReader):
        return data  # Through the C interface, its errors would lose their class.
    try:
        return pa.RecordBatchReader.from_stream(data)
    except pa.ArrowInvalid as error:
        if "non-struct" not in str(error):
            raise
        raise BridgeTypeError(
            f"data must be a table, and this {type(data).__name__} is one column. Make a frame of "
            "it, as with to_frame()."
        ) from error


def _plain(pa: Any, field: Any, decoded: bool) -> Any:
    """Without views, of which each slice would be written with the bytes of the whole.

    It is also ``decoded``, since a file's dictionaries cannot change between its batches.
    """
    kind, types, plain = field.type, pa.types, partial(_plain, pa, decoded=decoded)
    if types.is_dictionary(kind):
        values = plain(field.with_type(kind.value_type)).type
        kind = values if decoded else pa.dictionary(kind.index_type, values)
    elif types.is_string_view(kind):
        kind = pa.large_string()
    elif types.is_binary_view(kind):
        kind = pa.large_binary()
    elif types.is_struct(kind):
        kind = pa.struct(map(plain, kind))
    elif types.is_map(kind):
        kind = pa.map_(plain(kind.key_field), plain(kind.item_field))
    elif types.is_fixed_size_list(kind):
        kind = pa.list_(plain(kind.value_field), kind.list_size)
    elif types.is_list(kind) or types.is_large_list(kind):
        kind = (pa.list_ if types.is_list(kind) else pa.large_list)(plain(kind.value_field))
    return field.with_type(kind)


def _schema(pa: Any, fields: Any, decoded: bool = True) -> Any:
    return pa.schema(_plain(pa, field, decoded) for field in fields)


def _recut(pa: Any, reader: Any, schema: Any) -> Iterator[Any]:
    """Cuts the rows at places that depend on them alone."""
    parts: list[Any] = []
    rows = missing = _FIRST_ROWS
    for batch in reader:
        while batch.num_rows:
            part, batch = batch[:missing], batch[missing:]
            parts.append(part)
            if missing := missing - part.num_rows:
                break
            table = _joined(pa, parts, schema)
            parts.clear()
            yield table
            fitting = rows * _BATCH_BYTES // max(table.nbytes, 1)
            rows = missing = max(1, min(fitting, rows * _GROWTH, _MOST_ROWS))
    if parts:
        yield _joined(pa, parts, schema)


def _joined(pa: Any, parts: list[Any], schema: Any) -> Any:
    table = pa.Table.from_batches(parts)
    # pyarrow cannot decode a dictionary of views.
    table = table.cast(_schema(pa, table.schema, decoded=False)).cast(schema)
    rows = np.arange(table.num_rows)

    def copied(column: Any) -> Any:
        """``take`` leaves no stray bytes under a null or after the last row."""
        try:
            return column.take(rows)
        except pa.ArrowNotImplementedError:
            return column

    return pa.Table.from_arrays([*map(copied, table.columns)], schema=schema).combine_chunks()


class _File:
    """What pyarrow writes to. It sums the bytes, and tells a full disk from the stream's errors."""

    closed = False

    def __init__(self, file: BinaryIO) -> None:
        self.checksum = 0
        self._file = file

    def write(self, data: bytes) -> None:
        self.checksum = zlib.crc32(data, self.checksum)
        with _storing(self._file.name):
            self._file.write(data)


@contextmanager
def _created(path: Path) -> Iterator[_File]:
    """The bytes are on the disk by the end."""
    with _storing(path):
        file = path.open("xb")
    try:
        yield _File(file)
        with _storing(path):
            file.flush()
            os.fsync(file.fileno())
    finally:
        with suppress(OSError):  # Only bytes that have failed to be written once are left.
            file.close()


@contextmanager
def _storing(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"sources.frame() cannot write to {Path(path).parent}: {error.strerror}. Make room "
            "there, or pass a path on another disk."
        ) from error
