"""What saved states and pickles share: the version under the key ``"format"``, and checksums."""

import json
import zlib
from collections.abc import Callable, Mapping
from typing import Any

from .._errors import BridgeValueError


def readable(stored: Mapping[str, Any], newest: int) -> dict[str, Any]:
    """Returns a state or what was pickled, without its version, unless that is too new."""
    if stored["format"] > newest:
        raise BridgeValueError(
            f"The state has format {stored['format']}, which is newer than the format {newest} "
            "that this version reads. Upgrade pybridge."
        )
    return {key: value for key, value in stored.items() if key != "format"}


def version_of(state: object, damaged: Callable[[str], Exception]) -> int:
    """For what a user passes as a state. ``damaged`` makes the error for a reason."""
    if not isinstance(state, Mapping):
        raise damaged(f"it is a {type(state).__name__}, not a dict")
    if type(version := state.get("format")) is not int or version < 1:
        raise damaged(f"its format version is {version!r}")
    return version


def checksum_of(values: Mapping[str, Any]) -> int:
    return zlib.crc32(json.dumps(values, sort_keys=True, default=repr).encode())
