"""Each function but ``env`` returns a ``Source``, which is a ``Loader``'s first argument."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from ._data.field import Fields, parse_fields
from ._delta import delta
from ._errors import BridgeTypeError
from ._files import frames as _frames
from ._files.partitions import Where
from ._files.paths import Paths
from ._jvm.classpath.entries import ClassPath
from ._jvm.secrets import Absent
from ._kafka import kafka
from ._loader import arguments
from ._loader import files as _files
from ._loader.source import Source
from ._loader.source import in_splits as _in_splits
from ._loader.source import of as _of
from ._loader.source import of_files as _of_files
from ._spark.write import write as _write

__all__ = ["Source", "arrow", "delta", "env", "frame", "java", "kafka", "parquet", "spark", "sql"]

_FETCH_ROWS = 4096


def arrow(
    paths: Paths,
    *,
    where: Where | None = None,
    storage_options: Mapping[str, Any] | None = None,
    cache: str | os.PathLike[str] | None = None,
) -> Source:
    """The rows of Arrow IPC files, such as Feather's or those of Hugging Face's ``datasets``.

    They are mapped and shuffled whole. If any is compressed, all are read as Parquet is.

    Args:
        paths: As for ``parquet``, like the other arguments.
        cache: Uncompressed files in a bucket need it.
    """
    return _of_files("sources.arrow(…)", _files.ARROW, paths, where, storage_options, cache)


def env(name: str) -> Absent:
    """Stands for an environment variable's value, which is read where the source opens.

    It may take the place of any string in a source's or a method's ``args``, or in the
    arguments of ``sql``, in ``kafka``'s servers and properties, or in ``storage_options``.
    Pickles hold only the name, and errors mask the value.
    """
    if not (isinstance(name, str) and name and "=" not in name):
        raise BridgeTypeError("env() takes an environment variable's name, such as 'DB_PASSWORD'.")
    return Absent("env", name)


def frame(data: Any, path: str | os.PathLike[str] | None = None) -> Source:
    """The rows of a table or a stream of them, which this call writes once, as an Arrow file.

    It needs pyarrow, and holds only a few record batches at a time.

    Args:
        data: Anything with ``__arrow_c_stream__``: a frame of polars or pandas, a DuckDB relation,
            or a pyarrow table or reader.
        path: A new folder; ``arrow(path)`` reads it again. None is a temporary one, as for
            ``spark``.
    """
    folder, keeper = _frames.write(data, path)
    return _of_files("sources.frame(…)", _files.ARROW, folder, keeper=keeper)


def java(
    source: Any,
    args: Iterable[Any] = (),
    *,
    classpath: ClassPath = (),
    splits: Iterable[Any] | None = None,
) -> Source:
    """Any source that a ``Loader`` takes by name, so that it can be mapped, filtered or sliced.

    Args:
        source: A class name or the path of a ``.java`` file, either with or without ``::method``;
            or a live Java object.
        args: For the source's constructor, or for its static method.
        classpath: Jars, folders, ``"lib/*"`` or Maven coordinates.
        splits: Parts of the data, such as files, which the loader deals to ranks and workers. The
            method's first parameter gets one of them, and ``args`` follow.
    """
    whole = _of(source, args, classpath)
    return whole if splits is None else _in_splits(whole, splits)


def parquet(
    paths: Paths,
    *,
    where: Where | None = None,
    storage_options: Mapping[str, Any] | None = None,
    cache: str | os.PathLike[str] | None = None,
) -> Source:
    """The rows of Parquet files, with a column for each of theirs and each ``name=value`` folder.

    Args:
        paths: A file, a folder, a glob or a list of those, here or at ``s3://``, ``gs://`` or
            ``az://`` URLs. The files are fixed by this call.
        where: Gets a dict of each folder's partition values, during this call, and returns whether
            to read its files. A value is an int, a str or None, as its column has it.
        storage_options: For URLs, the options of obstore's ``from_url``, such as a region or keys.
        cache: A folder in which to keep a whole copy of each object, and read that.
    """
    return _of_files("sources.parquet(…)", _files.PARQUET, paths, where, storage_options, cache)


def spark(
    df: Any, path: str | os.PathLike[str] | None = None, *, fields: Fields | None = None
) -> Source:
    """The rows of a PySpark DataFrame, which its executors write as Arrow files during this call.

    Args:
        df: From Spark 3.5 or later. Its session needs no setting, unless it uses Spark Connect.
        path: A new folder that executors and trainers both see; ``arrow(path)`` reads it again.
            In local mode it may be None, for a temporary one. That is removed when the result and
            its loaders are dropped, or at exit if one was pickled or the process has forked.
        fields: As the ``Loader``'s, but they shape the files, and so ``pad`` needs ``shape``.
    """
    folder, keeper = _write(df, path, None if fields is None else parse_fields(fields))
    return _of_files("sources.spark(…)", _files.ARROW, folder, keeper=keeper)


def sql(
    url: str | Absent,
    query: str | Absent,
    *,
    properties: Mapping[str, Any] | None = None,
    partitions: Iterable[Any] | None = None,
    classpath: ClassPath = (),
) -> Source:
    """The rows of a SQL query, with a column for each of its own.

    Args:
        url: A JDBC URL.
        query: Runs anew each epoch, once for each partition.
        properties: For the driver, such as ``user`` and ``password``.
        partitions: Each is a value for the query's ``?``, or a list with a value for each ``?``.
            Workers and ranks split them, and ``shuffle=True`` deals them anew each epoch.
        classpath: Has the driver. The ``Loader``'s will do, but ``schema()`` has only this one.
    """
    if not (isinstance(url, str | Absent) and isinstance(query, str | Absent)):
        raise BridgeTypeError("url and query must be strings: a JDBC URL, and then the SQL.")
    if not isinstance(properties, Mapping | None):
        raise BridgeTypeError("properties must be a dict, such as {'user': 'me'}.")
    is_one_value = isinstance(partitions, str | bytes | Mapping | Absent)
    if is_one_value or not isinstance(partitions, Iterable | None):
        raise BridgeTypeError("partitions must be a list, with the values for ? in each partition.")
    args: list[Any] = [url, query, _FETCH_ROWS, properties or {}]
    if partitions is not None:
        args.append(list(partitions))
    values = arguments.snapshot(args)
    source = Source("sources.sql(…)", "org.pybridge.JdbcSource", values, ready_made=True)
    return source._with_classpath(classpath)
