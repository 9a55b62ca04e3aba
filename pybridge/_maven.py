"""Maven coordinates, resolved by jgo."""

from pathlib import Path

from ._errors import BridgeError


def fetch(coordinates: list[str]) -> list[Path]:
    """Downloads the jars and their dependencies, and returns them in class path order."""
    try:
        import jgo
    except ImportError as error:
        raise BridgeError(
            f"The Maven coordinates {coordinates} need jgo. Install pybridge's 'maven' extra."
        ) from error
    return [Path(artifact.resolve()) for artifact in jgo.resolve("+".join(coordinates))]
