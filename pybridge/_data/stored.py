"""The version in a saved state or a pickle, which is under the key ``"format"``."""

from collections.abc import Mapping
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
