"""The ready-made sources of files: which files each takes, and which Java class reads them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._errors import BridgeError, BridgeValueError, StorageError
from .._files.manifest import check_folders_of, check_listing
from .._files.partitions import Pick, Where
from .._files.paths import Search, find, without
from .._files.snapshot import Snapshot
from .._files.tree import DISK, Tree, with_urls
from .._interop.failures import translated
from .._jvm import libraries
from .._jvm.runtime import java_class
from .._stores.listing import file_at, scheme_of
from .._stores.objects import Objects
from . import arguments

PARQUET = "org.pybridge.arrow.ParquetSource"
ARROW = "org.pybridge.arrow.ArrowRows"

#: Of files that writers leave beside the data.
_HADOOPS = (".crc", "_$folder$")
_NO_DATA = (".json", ".md", ".lock", *_HADOOPS)


def describe(
    face: str, items: list[str], where: Where | None, objects: Objects, keeper: object
) -> tuple[Snapshot, list[Path], list[Search]]:
    """Returns the files, one of each folder that ``where`` leaves out, and what Java judges."""
    schemes = set(map(scheme_of, items))
    if schemes <= {None} or (schemes <= {None, "file"} and objects.cache is None):
        local = [file_at(item) if scheme_of(item) else item for item in items]
        found, others, searches = _find(face, local, where, DISK)
        return Snapshot(found, keeper), others, searches
    with naming_urls():
        found, others, searches = _find(face, items, where, objects.tree)
        objects.fix(found)
    return objects, others, searches


def reader_of(
    face: str, files: Snapshot, args: list[Any], searches: Iterable[Search]
) -> tuple[Any, list[Any]]:
    """Has Java judge the files. Returns the class that reads them, and its arguments.

    That is the face itself, for whole tables on this machine that it can read.
    """
    names = list(map(str, files.paths()))
    found = [[list(map(str, paths)) for paths in search] for search in searches]
    more: list[Any]
    with naming_urls(), translated(BridgeValueError):
        tree = libraries.inside("files.Tree").DISK
        if isinstance(files, Objects):
            tree = libraries.inside("buckets.Bucket")(files.published)
        libraries.inside("files.Listing").judge(tree, names, found)
        origin = files.origin() if isinstance(files, Objects) else []
        if face == ARROW and libraries.inside("ipc.CompressedFiles").areAmong(names, origin):
            inside, more = "ipc.CompressedFiles", []
        elif not origin and len(args) == 1:
            return java_class(face).class_, args
        elif face == ARROW:
            inside, more = "ipc.DescribedRows", []
        else:
            inside, more = "parquet.DescribedFiles", args[1:] or [[]]
    return libraries.inside(inside).class_, arguments.snapshot([args[0], origin, *more])


def log_in(args: list[Any]) -> bytes:
    """The args are the files, then any that ``where`` left out, and then any table's log."""
    return b"".join(args[2:])


@contextmanager
def naming_urls() -> Iterator[None]:
    """Has errors name objects by their URLs."""
    try:
        yield
    except BridgeError as error:
        error.args = tuple(map(with_urls, error.args))
        raise


def _find(
    face: str, items: list[str], where: Where | None, tree: Tree
) -> tuple[list[Path], list[Path], list[Search]]:
    faults: dict[Path, BridgeValueError] = {}

    def choose(folder: Path, names: list[str]) -> list[str]:
        if face == PARQUET:
            return without(_HADOOPS, folder, names, tree)
        try:
            check_listing(folder, names, tree)
        except BridgeValueError as fault:
            if where is None:
                raise
            faults[folder] = fault
        if "state.json" in names and "dataset_info.json" in names:
            return _saved_dataset(folder / "state.json", tree)
        return without(_NO_DATA, folder, names, tree)

    files, searches = find(items, choose, tree)
    others = []
    if where is not None:
        pick = Pick(files, where)
        files, others, searches = pick.files, pick.others, pick.narrowed(searches, tree)
        for folder in filter(pick.may_take, faults):
            raise faults[folder]
    if face == ARROW:
        check_folders_of(files, tree)
    return files, others, searches


def _saved_dataset(state: Path, tree: Tree) -> list[str]:
    """The files of Hugging Face's ``save_to_disk``. ``map`` leaves others beside them."""
    try:
        return [str(file["filename"]) for file in json.loads(tree.read(state))["_data_files"]]
    except StorageError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BridgeValueError(
            f"{state} is not as datasets writes it ({error!r}). Save the data set again, or name "
            "its files with a glob."
        ) from error
