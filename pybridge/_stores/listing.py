"""What some buckets have, as a tree of folders. Each answer is asked for once, and then kept."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from .._errors import BridgeValueError, StorageError
from .._files.tree import Tree
from . import copies, loop
from .client import SCHEMES, Client, DeniedError, MissingError, Version

_URL = re.compile(r"(\w[\w+.-]+)://([^/]*)(.*)", re.DOTALL)
_MAGIC = re.compile(r"[*?[]")


def scheme_of(text: str) -> str | None:
    url = _URL.match(text)
    return url[1].lower() if url else None


def file_at(url: str) -> str:
    """The path that a ``file://`` URL names. Unlike an object's key, it has escapes."""
    host, slash, path = url[len("file://") :].partition("/")
    if host not in ("", "localhost"):
        raise BridgeValueError(f"{url} names another machine. Write it as in 'file:///data/a'.")
    return unquote(slash + path)


class Listing(Tree):
    def __init__(self, client: Client, cache: Path | None) -> None:
        self.client, self._cache = client, cache
        #: The folders of which it has listed all, at any depth.
        self.roots: set[Path] = set()
        #: None is for a path that is known to be no object.
        self._versions: dict[Path, Version | None] = {}
        self._names: dict[Path, set[str]] = {}
        self._probed: dict[Path, bool] = {}
        self._contents: dict[Path, bytes] = {}
        #: What is asked of one of these folders is soon asked of all, and so is asked at once.
        self._above: set[Path] = set()

    def path_of(self, text: str) -> Path:
        url = _URL.match(text)
        if url is None:
            raise BridgeValueError(
                f"paths has URLs and the local path {text!r}. Make a source of each, and join "
                "their loaders with pybridge.Mix."
            )
        scheme, bucket, key = url[1].lower(), url[2], url[3]
        if scheme not in SCHEMES:
            raise BridgeValueError(
                f"paths has a {scheme}:// URL, and the stores that can be read are s3://, gs:// "
                "and az://. Copy or mount the data, and pass its path."
            )
        if scheme == "file":
            return Path("/file:" + file_at(text))
        if ":" in bucket or "?" in bucket or re.search(r"[?&][\w-]+=", key):
            raise BridgeValueError(
                f"A {scheme}:// URL in paths has a login, a port or a query. Write it as in "
                f"'{scheme}://bucket/folder', and pass the rest in storage_options."
            )
        if not bucket or _MAGIC.search(bucket) or ".." in key.split("/"):
            raise BridgeValueError(f"{text} must spell out its bucket, and have no '..' in it.")
        return Path(f"/{scheme}:", bucket + key)

    def look_at(self, paths: Iterable[Path]) -> None:
        paths = list(paths)
        self.surround(paths)
        self._each(filter(self._is_unknown, paths), self._look_at)

    def surround(self, paths: Iterable[Path]) -> None:
        """Says that the folders above these will be asked about."""
        for folder in {path.parent for path in paths}:
            self._above.update((folder, *folder.parents))

    def exists(self, path: Path) -> bool:
        return self.is_file(path) or self.is_folder(path)

    def is_file(self, path: Path) -> bool:
        return self.version(path) is not None

    def is_folder(self, path: Path) -> bool:
        if self._is_unknown(path.parent) and path not in self.roots and path not in self._probed:
            self._each(self._like(path), self._probe)
        return path in self._names or self._probed.get(path, False)

    def names(self, folder: Path) -> list[str]:
        if self._is_unknown(folder):
            self._each([folder], self._list)
        return list(self._names.get(folder, ()))

    def version(self, path: Path) -> Version | None:
        if path not in self._versions and self._is_unknown(path.parent):
            self._each(self._like(path), self._head)
        return self._versions.get(path)

    def size(self, file: Path) -> int:
        return (self.version(file) or Version(0, "")).size

    def read(self, file: Path) -> bytes:
        version = self.version(file)
        if version is None:
            raise FileNotFoundError(f"{file} does not exist")
        if self._cache:
            return super().read(copies.make(self.client, {file: version}, self._cache)[0])
        if file not in self._contents:
            data = loop.run(lambda: self.client.read(file, version, 0, version.size))
            self._contents[file] = bytes(data)
        return self._contents[file]

    def real(self, path: Path) -> Path:
        return path

    def glob(self, pattern: Path) -> tuple[Path, list[Path]]:
        if not _MAGIC.search(str(pattern)):
            return pattern, []
        spelt = (one for one in pattern.parents if not _MAGIC.search(str(one)) or self.exists(one))
        base = next(spelt)
        matches = self._matches(base, pattern.relative_to(base).parts)
        return base, [match.relative_to(base) for match in dict.fromkeys(matches) if match != base]

    def _matches(self, path: Path, parts: tuple[str, ...]) -> Iterator[Path]:
        """As ``glob`` matches them."""
        if not parts:
            yield path
            return
        deep = parts[0] == "**"
        names = self.names(path)
        if deep and names:
            yield from self._matches(path, parts[1:])
        for name in names:
            if fnmatchcase(name, parts[0]) and (name[0] != "." or parts[0][0] == "."):
                if parts == ("**",):
                    yield path / name
                yield from self._matches(path / name, parts if deep else parts[1:])

    def _is_unknown(self, folder: Path) -> bool:
        """Whether it is within a bucket, and in no listing."""
        in_bucket = len(folder.parts) > 2
        return in_bucket and folder not in self.roots and self.roots.isdisjoint(folder.parents)

    def _like(self, path: Path) -> set[Path]:
        folders = self._above if path.parent in self._above else ()
        return {path, *(folder / path.name for folder in folders if self._is_unknown(folder))}

    def _each(self, paths: Iterable[Path], step: Callable[[Path], Awaitable[None]]) -> None:
        if listed := list(paths):
            loop.run(lambda: loop.each(listed, step))

    async def _look_at(self, path: Path) -> None:
        if len(path.parts) > 3:
            await self._head(path)
        version = self._versions.get(path)
        if version is None or version.size == 0:
            await self._list(path)

    async def _head(self, path: Path) -> None:
        """A right to one prefix alone makes the store deny that it has any other key."""
        version = None
        with suppress(MissingError, DeniedError):
            version = await self.client.head(path)
        self._versions.setdefault(path, version)

    async def _probe(self, folder: Path) -> None:
        found = False
        with suppress(DeniedError):
            found = bool(await self.client.list(folder, only_first=True))
        self._probed[folder] = found

    async def _list(self, root: Path) -> None:
        found = await self.client.list(root)
        found.pop(root, None)
        names: dict[Path, set[str]] = {}
        for path in found:
            while path != root and path.name not in names.setdefault(path.parent, set()):
                names[path.parent].add(path.name)
                path = path.parent
        for folder in found.keys() & names.keys():
            if found.pop(folder).size:
                raise StorageError(f"{folder} is both an object and a folder. Rename one.")

        # Consoles and Hadoop mark a folder with an empty "name/", which a listing gives as "name".
        async def unmask(path: Path) -> None:
            try:
                await self.client.head(path)
            except MissingError:
                names[path] = set()
                del found[path]

        empty = [path for path in found if not found[path].size and path.name != "_SUCCESS"]
        await loop.each(empty, unmask)
        self._versions |= found | dict.fromkeys(names)
        self._names |= names
        self.roots.add(root)
