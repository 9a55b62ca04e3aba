"""Describes one version of a Delta table. deltalake reads the log, and Java the Parquet files."""

import concurrent.futures
import json
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from ._errors import (
    BridgeError,
    BridgeFileError,
    BridgeTypeError,
    BridgeValueError,
    StorageError,
    imported,
)
from ._files.partitions import ask
from ._files.snapshot import Snapshot
from ._files.tree import with_urls
from ._loader import arguments, files
from ._loader.source import Source
from ._stores.client import Client, client_for
from ._stores.listing import file_at, scheme_of
from ._stores.objects import Objects

Where = Callable[[dict[str, Any]], object]

#: The reader features that leave the files' rows as they are. A variant is refused as a column.
_HARMLESS = {
    "timestampNtz",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    "variantType-preview",
}
#: Those that deltalake's ``scan()`` applies. A table may list them and not use them.
_SCANNED = {"columnMapping", "deletionVectors"}
_OTHER_READER = (
    "Read it with a library that applies that, and pass the rows to sources.frame(), or with Spark "
    "and sources.spark()."
)

#: deltalake's options for commits and retries, which obstore would refuse.
_ONLY_FOR_THE_LOG = re.compile(
    r"\w*allow_unsafe_rename|\w*locking_provider|\w*dynamo\w*|max_retries|retry_timeout"
    r"|backoff_config\.\w+"
)
_ABSOLUTE = re.compile(r"(\w[\w+.-]*):(?://([^/]*))?(/.*)", re.DOTALL)
_ZONE = re.compile(r"(Z|[+-]\d\d:?\d\d)$")
_UNSUPPORTED = re.compile(
    r"Feature '|[Uu]nsupported.* (features?|version|table type)\b|Invalid protocol"
)
_COLOURED_ARROW = re.compile(r" ?\x1b\[\d+m↳\x1b\[0m:?")
_EPOCH = datetime(1970, 1, 1)


class _Added(NamedTuple):
    #: With escapes, as the log has it.
    url: str
    size: int
    partition: dict[str, Any]


class _Version(NamedTuple):
    #: Names it in errors.
    title: str
    columns: list[dict[str, Any]]
    files: list[_Added]


def delta(
    table: Any,
    *,
    where: Where | None = None,
    storage_options: Mapping[str, Any] | None = None,
    cache: str | os.PathLike[str] | None = None,
) -> Source:
    """The rows of one version of a Delta table, from its Parquet files in order of name.

    It needs deltalake. A table that uses deletion vectors or column mapping is refused.

    Args:
        table: A path or a URL, for its latest version at this call; or a ``deltalake.DeltaTable``,
            for its version and with its storage options.
        where: Gets a dict of each partition's values, during this call, and returns whether to read
            its files. A value has its column's type, such as ``datetime.date``, or is None.
        storage_options: As for ``parquet``, like ``cache``.
    """
    deltalake = imported("deltalake", "'pybridge-jvm[delta]'")
    if not isinstance(table, str | os.PathLike | deltalake.DeltaTable):
        raise BridgeTypeError(
            f"table must be a path, a URL or a deltalake.DeltaTable, not a {type(table).__name__}."
        )
    objects = Objects.reached_by(storage_options, cache)
    given = objects.options[0]
    if isinstance(table, deltalake.DeltaTable):
        name, opened = table.table_uri, table
        given = _joined(table._storage_options or {}, given)
    else:
        name, opened = os.fsdecode(table), None
    for_files = {key: one for key, one in given.items() if not _is_only_for_the_log(key)}
    objects.options[0] = for_files
    if scheme_of(name):
        objects.tree.path_of(name)  # It refuses other stores, and a URL that has a secret.
    else:
        name, objects.cache = str(Path(name).expanduser().absolute()), None

    def read(client: Client) -> _Version:
        if opened is not None:
            return _version_of(opened)
        return _version_of(deltalake.DeltaTable(name, storage_options=_for_log(name, client)))

    version = _from_log(read, name, client_for(given))
    picked = _picked(version, where)
    snapshot = _snapshot(picked, objects, version.title)
    partitions = [{key: _text(one) for key, one in file.partition.items()} for file in picked]
    # As bytes, since a pickle leaves out any text that seems to have a password.
    log = json.dumps({"columns": version.columns, "partitions": partitions}).encode()
    args = arguments.snapshot([snapshot.paths(), [], log])
    return Source("sources.delta(…)", files.PARQUET, args, files=snapshot, ready_made=True)


def _is_only_for_the_log(option: str) -> bool:
    return bool(_ONLY_FOR_THE_LOG.fullmatch(option.lower()))


def _plain_name(option: str) -> str:
    """Both libraries know an option by several."""
    return re.sub(r"^(aws|azure|google)_|(?<=endpoint)_url$", "", option.lower())


def _joined(own: Mapping[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    replaced = set(map(_plain_name, given))
    return {key: one for key, one in own.items() if _plain_name(key) not in replaced} | given


def _for_log(name: str, client: Client) -> dict[str, str] | None:
    """obstore's options as deltalake takes them: flat, and as text."""
    if scheme_of(name) in (None, "file"):
        return None
    options = client.options | client.options.get("client_options", {})
    if options.get("credential_provider"):
        raise BridgeValueError(
            "deltalake, which reads the log, takes no credential_provider. Open a DeltaTable, and "
            "pass that as table."
        )
    texts = {}
    for key, value in options.items():
        if isinstance(value, timedelta):
            value = f"{value // timedelta(milliseconds=1)}ms"
        if scheme_of(name) in ("s3", "s3a") and not _is_only_for_the_log(key):
            # By any other spelling of an endpoint or a region, it would ask Amazon for them.
            key = f"aws_{_plain_name(key)}".replace("endpoint", "endpoint_url").upper()
        if isinstance(value, str | int | float):
            texts[key] = str(value).lower() if isinstance(value, bool) else str(value)
    return texts


def _from_log(read: Callable[[Client], _Version], name: str, client: Client) -> _Version:
    """deltalake heeds no signal while it reads, so it has a thread that Ctrl-C leaves behind."""
    future: concurrent.futures.Future[_Version] = concurrent.futures.Future()

    def run() -> None:
        try:
            future.set_result(read(client))
        except BridgeError as error:
            future.set_exception(error)
        except BaseException as error:  # Rust's panic is no Exception.
            future.set_exception(_explained(error, name, client.masked(error)))

    thread = threading.Thread(target=run, name="pybridge-delta", daemon=True)
    thread.start()
    while not future.done():
        concurrent.futures.wait([future], 0.05)
    thread.join()
    return future.result()


def _explained(error: BaseException, name: str, cause: str) -> BridgeError:
    cause = _COLOURED_ARROW.sub(":", cause).partition(" 0: <")[0]  # Rust's backtrace follows.
    if type(error).__name__ == "TableNotFoundError":
        return BridgeFileError(
            f"There is no Delta table at {name}. Name the folder that has _delta_log in it, or "
            "read plain files with sources.parquet()."
        )
    if "Forked process" in cause:
        return StorageError(
            "This process was forked from one that had used deltalake, which cannot run in it. "
            "Start processes with 'spawn' or torchrun, or make the source before the fork."
        )
    if _UNSUPPORTED.search(cause):
        return BridgeValueError(f"deltalake refuses the table {name}: {cause}. {_OTHER_READER}")
    remedy = "Check the table, and for a bucket the network and storage_options"
    if "URL scheme is not allowed" in cause:
        remedy = "Add 'allow_http': True to storage_options"
    return StorageError(f"The log of {name} cannot be read: {cause}. {remedy}.")


def _version_of(table: Any) -> _Version:
    root, metadata = table.table_uri.rstrip("/"), table.metadata()
    title = f"Version {table.version()} of {unquote(root).removeprefix('file://')}"
    actions = table.get_add_actions()
    _check_features(table, actions, title)
    fields = json.loads(table.schema().to_json())["fields"]
    columns = [leaf for field in fields for leaf in _leaves(field["type"], [field["name"]], [])]
    paths = actions["path"].to_pylist() if actions.num_rows else []
    if not paths:
        raise BridgeValueError(f"{title} has no files. Write rows to it, or open another version.")
    names = metadata.partition_columns
    partitions = actions["partition"].to_pylist() if names else [{} for _ in paths]
    for column in columns:
        if len(column["path"]) == 1 and column["path"][0] in names:
            _mark_if_doubtful(column, partitions, table)
    urls = [_resolved(root, path) for path in paths]
    added = map(_Added, urls, actions["size_bytes"].to_pylist(), partitions)
    return _Version(title, columns, sorted(added, key=lambda file: unquote(file.url)))


def _check_features(table: Any, actions: Any, title: str) -> None:
    protocol = table.protocol()
    used = set(protocol.reader_features or ()) - _HARMLESS - {"columnMapping"}
    if protocol.min_reader_version > 3:
        used.add(f"minReaderVersion {protocol.min_reader_version}")
    if table.metadata().configuration.get("delta.columnMapping.mode", "none").lower() != "none":
        used.add("columnMapping")
    if "deletion_vector" in actions.column_names:
        used.add("deletionVectors")
        if actions["deletion_vector"].null_count == actions.num_rows:
            used.remove("deletionVectors")
    if used:
        scan = (
            f"Have deltalake read it: sources.frame(DeltaTable({table.table_uri!r}, "
            f"version={table.version()}).scan()), with any storage_options for the DeltaTable."
        )
        raise BridgeValueError(
            f"{title} uses {' and '.join(sorted(used))}, which sources.delta does not apply. "
            + (scan if used <= _SCANNED else _OTHER_READER)
        )


def _leaves(kind: Any, path: list[str], lists: list[str]) -> Iterator[dict[str, Any]]:
    """Flattens a type of the log, as Java does a footer's. ``lists`` names those it is within."""
    name = kind if isinstance(kind, str) else kind["type"]
    within = [*lists, ".".join(path)]
    if name == "struct":
        for field in kind["fields"]:
            yield from _leaves(field["type"], [*path, field["name"]], lists)
    elif name == "array":
        yield from _leaves(kind["elementType"], path, within)
    elif name == "map":
        yield from _leaves(kind["keyType"], [*path, "key"], within)
        yield from _leaves(kind["valueType"], [*path, "value"], within)
    else:
        yield {"path": path, "type": name, "lists": lists}


def _mark_if_doubtful(column: dict[str, Any], partitions: list[dict[str, Any]], table: Any) -> None:
    """Has Java refuse a partition of which deltalake can only guess the values."""
    [name] = column["path"]
    if column["type"] == "binary":
        column["type"] = "binary partition"
        for values in partitions:
            del values[name]
    elif column["type"] == "timestamp" and any(
        texts[name] and not _ZONE.search(texts[name]) for texts in table.partitions()
    ):
        column["type"] = "zoneless partition"
        for values in partitions:
            values[name] = values[name] and values[name].replace(tzinfo=None)


def _resolved(root: str, path: str) -> str:
    if url := _ABSOLUTE.fullmatch(path):
        return f"{url[1]}://{url[2] or ''}{url[3]}"
    return "/".join(root.split("/")[:3]) + path if path.startswith("/") else f"{root}/{path}"


def _picked(version: _Version, where: Where | None) -> list[_Added]:
    if where is None:
        return version.files
    # By their text, since NaN is not equal to itself, and -0.0 is equal to 0.0.
    distinct = {repr(file.partition): file.partition for file in version.files}
    if not version.files[0].partition:
        raise BridgeValueError(
            f"{version.title} has no partitions for where to pick. Leave where out, and drop rows "
            "with .filter()."
        )
    taken = {text for text, values in distinct.items() if ask(where, values)}
    if not taken:
        raise BridgeFileError(
            f"{version.title} has {len(distinct)} partitions, such as {next(iter(distinct))}, and "
            "where is false for all. Check the types of the values that it compares."
        )
    return [file for file in version.files if repr(file.partition) in taken]


def _snapshot(added: list[_Added], objects: Objects, title: str) -> Snapshot:
    sizes: list[int | None]
    if local := objects.cache is None and all(scheme_of(file.url) == "file" for file in added):
        paths = [Path(file_at(file.url)) for file in added]
        sizes = [path.stat().st_size if path.is_file() else None for path in paths]
    else:
        # A listing takes an object's key with no escapes.
        urls = (file.url if scheme_of(file.url) == "file" else unquote(file.url) for file in added)
        paths = list(map(objects.tree.path_of, urls))
        with files.naming_urls():
            objects.tree.look_at(paths)
        sizes = [objects.tree.size(path) if objects.tree.is_file(path) else None for path in paths]
    for file, path, size in zip(added, paths, sizes, strict=True):
        if size is None:
            raise BridgeFileError(
                f"{title} needs {with_urls(path)}, which is gone, as after a VACUUM. Restore it, "
                "or open a later version."
            )
        if size != file.size:
            raise BridgeValueError(
                f"{title} needs {with_urls(path)} with {file.size} bytes, and it has {size}. "
                "Restore the file as it was written."
            )
    if local:
        return Snapshot(paths)
    objects.fix(paths)
    return objects


def _text(value: Any) -> str | None:
    """A partition's value as Java parses it. A time is the number that a file would store."""
    if isinstance(value, datetime):
        value = (value - _EPOCH.replace(tzinfo=value.tzinfo)) // timedelta(microseconds=1)
    elif isinstance(value, date):
        value = (value - _EPOCH.date()).days
    elif isinstance(value, bool):
        value = int(value)
    return None if value is None else json.dumps(value) if isinstance(value, float) else str(value)
