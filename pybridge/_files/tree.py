"""The folders in which files are found: this machine's, or a listing of a bucket.

So that one set of rules serves both, the object ``s3://lake/a`` has the path ``/s3:/lake/a``.
"""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

_SCHEME = re.compile(r"(?<![^\s(])/([a-z0-9]+):/(?!/)")


def with_urls(message: object) -> str:
    """Turns the paths of objects within a message into their URLs."""
    return _SCHEME.sub(lambda found: found[1] + "://" + "/" * (found[1] == "file"), str(message))


class Tree:
    """This machine's."""

    def path_of(self, text: str) -> Path:
        return Path(text).expanduser().absolute()

    def look_at(self, paths: Iterable[Path]) -> None:
        """Says that these files, and all that is in these folders, will be asked about."""

    def exists(self, path: Path) -> bool:
        return path.exists()

    def is_file(self, path: Path) -> bool:
        return path.is_file()

    def is_folder(self, path: Path) -> bool:
        return path.is_dir()

    def names(self, folder: Path) -> list[str]:
        return os.listdir(folder)

    def read(self, file: Path) -> bytes:
        return file.read_bytes()

    def text(self, file: Path) -> str:
        return self.read(file).decode(errors="replace")

    def real(self, path: Path) -> Path:
        """The path with no links."""
        return path.resolve()

    def glob(self, pattern: Path) -> tuple[Path, list[Path]]:
        """Returns the pattern's last folder that is spelt out, and the matches relative to it."""
        base = next(parent for parent in pattern.parents if parent.exists())
        rest = str(pattern.relative_to(base))
        return base, list(map(Path, glob.glob(rest, root_dir=base, recursive=True)))


DISK = Tree()
