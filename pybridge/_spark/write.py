"""The write behind ``sources.spark``."""

import base64
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._data.field import Field, members
from .._errors import BridgeError, BridgeTypeError, BridgeValueError, DataError, StorageError
from .._files import folders
from . import session

#: As ``Errors.java`` starts its messages.
_TAGGED = re.compile(r"\[PYBRIDGE_(DATA|STORAGE)\] (.*)")
_FOR_URL = (
    "Pass the path at which executors and trainers both mount that store. Or write there with "
    "df.write.format('pybridge'), and pass a mount or a copy to sources.arrow()."
)


def write(df: Any, path: object, fields: Mapping[str, Field] | None) -> tuple[Path, object]:
    """Returns the folder, once it is complete, and what to hold for as long as it is needed."""
    _check_frame(df)
    spark = df.sparkSession
    if path is None and not session.is_local(spark):
        raise BridgeValueError(
            "This Spark session is not in local mode on this machine, so sources.spark() needs a "
            "path. Pass a new folder on a disk that the executors and the trainers all see there."
        )
    folder, temporary = folders.chosen(path, "spark", _FOR_URL)
    writer = df.write.format("pybridge")
    if fields is not None:
        writer = writer.option("pybridge.fields", _as_json(fields))
    if session.is_connect(spark):
        try:  # The server may run as another user, so it makes the folder.
            _save(writer.mode("error"), folder)
        except BaseException:
            with suppress(OSError):
                folder.rmdir()
            raise
    else:
        session.add_format(spark)
        with folders.claimed(folder):
            _save(writer.mode("append"), folder)
    if not folder.is_dir():
        raise StorageError(
            f"The Spark server wrote {folder}, and this machine has no such folder. Pass a path on "
            "a disk that both see there."
        )
    return folder, temporary


def _check_frame(df: Any) -> None:
    kinds = [(kind.__module__, kind.__name__) for kind in type(df).__mro__]
    if not any(module.startswith("pyspark.sql.") and name == "DataFrame" for module, name in kinds):
        raise BridgeTypeError(
            f"df must be a pyspark.sql.DataFrame, not a {'.'.join(kinds[0])}. Make one with "
            "spark.sql(), spark.createDataFrame() or to_spark()."
        )
    if df.isStreaming:
        raise BridgeValueError(
            "df is a streaming DataFrame, which has no end. Append each of its batches with "
            "foreachBatch() and df.write.format('pybridge'), and read those with sources.arrow()."
        )


def _save(writer: Any, folder: Path) -> None:
    try:
        # With the scheme, since a cluster's default file system is another.
        writer.save(f"file:{folder}")
    except Exception as failure:
        if error := _own_error(str(failure)):
            raise error from failure
        raise


def _own_error(text: str) -> BridgeError | None:
    """None for a failure that is Spark's or the query's, which the caller gets as it is."""
    if tagged := _TAGGED.search(text):
        return (DataError if tagged[1] == "DATA" else StorageError)(f"sources.spark: {tagged[2]}")
    if re.search(r"DATA_SOURCE_NOT_FOUND.*\bpybridge\b", text):
        return BridgeValueError(session.how_to_add())
    return None


def _as_json(fields: Mapping[str, Field]) -> str:
    """As ``FieldsOption.java`` reads it."""
    plain = [members(*pair) for pair in fields.items()]
    return json.dumps(plain, default=lambda packed: base64.b64encode(packed).decode())
