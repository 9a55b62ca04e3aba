"""The ready-made sources of files: which files each takes, and which Java class reads them."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .._errors import BridgeValueError
from .._files.manifest import check_folders_of, check_listing
from .._files.partitions import Pick, Where
from .._files.paths import Paths, Search, find, without
from .._jvm import libraries
from .._jvm.runtime import java_class

PARQUET = "org.pybridge.arrow.ParquetSource"
ARROW = "org.pybridge.arrow.ArrowRows"

#: Of files that writers leave beside the data.
_HADOOPS = (".crc", "_$folder$")
_NO_DATA = (".json", ".md", ".lock", *_HADOOPS)


def find_for(
    face: str, paths: Paths, where: Where | None
) -> tuple[list[Path], list[Path], list[Search]]:
    """Returns the files, one of each folder that ``where`` leaves out, and what Java judges."""
    faults: dict[Path, BridgeValueError] = {}

    def choose(folder: Path, names: list[str]) -> list[str]:
        if face == PARQUET:
            return without(_HADOOPS, folder, names)
        try:
            check_listing(folder, names)
        except BridgeValueError as fault:
            if where is None:
                raise
            faults[folder] = fault
        if "state.json" in names and "dataset_info.json" in names:
            return _saved_dataset(folder / "state.json")
        return without(_NO_DATA, folder, names)

    files, searches = find(paths, choose)
    others = []
    if where is not None:
        pick = Pick(files, where)
        files, others, searches = pick.files, pick.others, pick.narrowed(searches)
        for folder in filter(pick.may_take, faults):
            raise faults[folder]
    if face == ARROW:
        check_folders_of(files)
    return files, others, searches


def class_for(face: str, files: list[Path], searches: Iterable[Search], picked: bool) -> Any:
    """The face itself, unless it is ``ArrowRows`` and a file is compressed, or some are picked."""
    names = list(map(str, files))
    found = [[list(map(str, paths)) for paths in search] for search in searches]
    libraries.inside("files.Listing").judge(names, found)
    if picked:
        return libraries.inside("parquet.PickedFiles").class_
    if face == ARROW and (compressed := libraries.inside("ipc.CompressedFiles")).areAmong(names):
        return compressed.class_
    return java_class(face).class_


def _saved_dataset(state: Path) -> list[str]:
    """The files of Hugging Face's ``save_to_disk``. ``map`` leaves others beside them."""
    try:
        return [str(file["filename"]) for file in json.loads(state.read_bytes())["_data_files"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BridgeValueError(
            f"{state} is not as datasets writes it ({error!r}). Save the data set again, or name "
            "its files with a glob."
        ) from error
