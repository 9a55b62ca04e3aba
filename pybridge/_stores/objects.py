"""Objects as they were when a description was made, and what it takes to reach them again."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from .._errors import BridgeTypeError
from .._files.snapshot import File, Snapshot, content_of, samples_of
from .._jvm.secrets import Guarded
from . import copies, loop, server
from .client import Version, client_for, clients
from .listing import Listing


class Objects(Snapshot):
    def __init__(self, options: Guarded, cache: Path | None, roots: Iterable[Path] = ()) -> None:
        """``options`` has one item. ``roots`` are the folders that were listed for the files."""
        super().__init__(())
        self.options, self.cache, self._roots = options, cache, list(roots)

    @classmethod
    def reached_by(cls, storage_options: object, cache: object) -> "Objects":
        """From a user's arguments. It has no files until ``fix``."""
        options = {} if storage_options is None else storage_options
        if not isinstance(options, Mapping) or not all(isinstance(key, str) for key in options):
            raise BridgeTypeError(
                "storage_options must be a dict, such as {'region': 'eu-west-1'}."
            )
        if not isinstance(cache, str | os.PathLike | None):
            raise BridgeTypeError(f"cache must be a folder's path, not {cache!r}.")
        folder = None if cache is None else Path(cache).expanduser().absolute()
        return cls(Guarded([dict(options)]), folder)

    @cached_property
    def tree(self) -> Listing:
        listing = Listing(client_for(self.options[0]), self.cache)
        listing.look_at(self._roots)
        listing.surround(self.paths())
        return listing

    def fix(self, paths: Iterable[Path]) -> None:
        """Takes the versions that the listing has."""
        for path in paths:
            size, tag = version = self.tree.version(path) or Version(0, "")
            digest = hashlib.sha256(ascii(version.bare()).encode()).digest()
            self.files.append(File(path, size, int.from_bytes(digest[:8], "big"), 0, 0, tag))
        self._roots = sorted(self.tree.roots)

    def stored(self) -> dict[str, Any]:
        """The constructor's arguments, for a pickle."""
        return {"options": self.options, "cache": self.cache, "roots": self._roots}

    def check_unchanged(self, label: str) -> None:
        """Each request names its version, and a copy never changes."""

    def origin(self) -> list[list[str]]:
        """Makes any copies, and returns what Java's ``Bucket.found`` takes."""
        client = self.tree.client
        numbers = [str(self.published), str(clients.index(client))]
        if self.cache is None:
            return [numbers, *([str(file.size), file.tag] for file in self.files)]
        versions = {file.path: Version(file.size, file.tag) for file in self.files}
        return [numbers, *([str(copy)] for copy in copies.make(client, versions, self.cache))]

    def as_on_disk(self) -> Snapshot:
        """Fetches samples of each, to tell them by content as files are told."""
        twin, client = Snapshot(()), self.tree.client
        twin.files = list(self.files)

        async def sample(index: int) -> None:
            file = self.files[index]
            parts = [
                await client.read(file.path, Version(file.size, file.tag), start, start + length)
                for start, length in samples_of(file.size)
            ]
            twin.files[index] = file._replace(content=content_of(file.size, parts))

        loop.run(lambda: loop.each(range(len(self.files)), sample))
        return twin

    @cached_property
    def published(self) -> int:
        """The number by which Java reaches the listing."""
        return server.publish(self.tree)
