"""What ``sources.arrow`` knows of Arrow's folders, and how it chooses a reader."""

import json
from pathlib import Path
from typing import Any

import jpype

from .._errors import BridgeValueError
from .._files.manifest import check_folders_of, check_listing
from .._files.paths import Paths, find, without
from .._files.snapshot import Snapshot
from .._jvm.runtime import java_class
from . import arguments
from .description import FileDescription

#: Of files that writers leave beside the data.
_NO_DATA = (".json", ".md", ".lock", ".crc", "_$folder$")


class ArrowFiles(FileDescription):
    def open(self) -> Any:
        """``ArrowRows``, unless a file is compressed."""
        face = super().open()
        names = jpype.JArray(jpype.JString)([str(path) for path in self.files.paths()])
        paths = java_class("java.util.Arrays").asList(names)
        libraries = java_class("org.pybridge.internal.launch.Libraries")
        readers = "org.pybridge.internal.ipc.Readers"
        return libraries.construct(face, self.library, readers, paths).get()


def describe(paths: Paths, label: str = "sources.arrow(…)", keeper: object = None) -> ArrowFiles:
    files, searches = find(paths, _choose)
    check_folders_of(files)
    args = arguments.snapshot([files])
    source, snapshot = "org.pybridge.arrow.ArrowRows", Snapshot(files, keeper)
    return ArrowFiles(label, source, args, snapshot, "arrow", searches)


def _choose(folder: Path, names: list[str]) -> list[str]:
    check_listing(folder, names)
    if "state.json" in names and "dataset_info.json" in names:
        return _saved_dataset(folder / "state.json")
    return without(_NO_DATA, folder, names)


def _saved_dataset(state: Path) -> list[str]:
    """The files of Hugging Face's ``save_to_disk``. ``map`` leaves others beside them."""
    try:
        return [str(file["filename"]) for file in json.loads(state.read_bytes())["_data_files"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BridgeValueError(
            f"{state} is not as datasets writes it ({error!r}). Save the data set again, or name "
            "its files with a glob."
        ) from error
