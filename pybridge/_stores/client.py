"""obstore's clients for some ``storage_options``. Errors name the object, and no secret."""

import asyncio
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from .._errors import BridgeValueError, StorageError, imported
from .._files.tree import with_urls
from .._jvm import secrets

SCHEMES = ("s3", "s3a", "gs", "az", "abfs", "abfss", "file")

#: obstore takes these in ``client_options``. polars and deltalake take them beside the others.
_OF_THE_CONNECTION = re.compile(
    r"(?:aws_|azure_|google_)?(allow_http|allow_invalid_certificates|default_\w*(?:type|headers)"
    r"|(?:connect_|read_)?timeout|(?:http[12]|pool|proxy)_\w+|randomize_addresses"
    r"|root_certificate|user_agent)"
)
_VARIABLES = ("AWS_", "AZURE_", "GOOGLE_")
_DENIED = re.compile(r"status code: 40[13]")
_MOST_REQUESTS = 128

#: Java knows each by its place here.
clients: list["Client"] = []


class Version(NamedTuple):
    """One content of an object."""

    size: int
    tag: str

    def bare(self) -> tuple[int, str]:
        """To compare or hash. Azure quotes a tag in a reply, and not in a listing."""
        return self.size, self.tag.strip('"')


class DeniedError(StorageError):
    pass


class MissingError(StorageError):
    pass


def client_for(options: Mapping[str, Any]) -> "Client":
    """The same for the same credentials, so that connections and footers are shared."""
    plain, hidden = secrets.revealed(dict(options))
    variables = {name: text for name, text in os.environ.items() if name.startswith(_VARIABLES)}
    key = plain, variables
    for client in clients:
        if client.key == key:
            return client
    clients.append(client := Client(key, plain, hidden + secrets.revealed(variables)[1]))
    return client


class Client:
    """Its coroutines run on the thread of ``loop``."""

    def __init__(self, key: object, options: dict[str, Any], hidden: Iterable[str]) -> None:
        self.key = key
        #: As ``from_url`` takes them.
        self.options = _arranged(options)
        self._hidden = sorted(filter(None, hidden), key=len, reverse=True)
        self._from_url = imported("obstore.store", "'pybridge-jvm[cloud]'").from_url
        self._stores: dict[str, Any] = {}
        self._requests = asyncio.Semaphore(_MOST_REQUESTS)

    async def head(self, path: Path) -> Version:
        store, key = self._locate(path)
        with self._naming(path):
            return _version(await store.head_async(key))

    async def list(self, folder: Path, only_first: bool = False) -> dict[Path, Version]:
        """The objects under a folder, at any depth."""
        store, key = self._locate(folder)
        root = folder.parents[len(Path(key).parts) - 1] if key else folder
        found: dict[Path, Version] = {}
        with self._naming(folder):
            async for page in store.list(key or None, chunk_size=1 if only_first else 1000):
                found.update((root / one["path"], _version(one)) for one in page)
                if only_first:
                    break
        return found

    async def read(self, path: Path, version: Version, start: int, end: int) -> Any:
        """Returns a buffer with all those bytes of that version."""
        store, key = self._locate(path)
        if start == end:
            return b""
        async with self._requests:
            with self._naming(path):
                options = {"range": (start, end)} | (
                    {"if_match": version.tag} if version.tag else {}
                )
                reply = await store.get_async(key, options=options)
                # Not every server heeds If-Match.
                same = version.bare() == _version(reply.meta).bare()
                data = await reply.bytes_async() if same else b""
        if not same:
            raise _replaced(path)
        if len(data) != end - start:
            raise StorageError(
                f"{with_urls(path)} gave {len(data)} of {end - start} bytes. Try again, and check "
                "any proxy on the way."
            )
        return data

    def masked(self, error: BaseException) -> str:
        """The cause in one line. A server's reply, or a URL's query, may repeat a credential."""
        text = str(error).partition("\n\nDebug source")[0]
        for secret in self._hidden:  # First, since the cuts below could leave a part of one.
            text = text.replace(secret, "***")
        told = re.findall(r"<(?:Code|Message)>([^<\n]*)", text)
        text = ": ".join([re.split(r":? *(?:<\?xml|<Error|<html)", text)[0], *told])
        text = re.sub(r"(://[^\s?]*)\?\S*", r"\1", text)
        return " ".join(text.split()).rstrip(".: ")

    def _locate(self, path: Path) -> tuple[Any, str]:
        _, scheme, *names = path.parts
        root = "file:///" if scheme == "file:" else f"{scheme}//{names.pop(0)}"
        if root not in self._stores:
            try:
                options = {} if scheme == "file:" else self.options
                self._stores[root] = self._from_url(root, **options)
            except Exception as error:
                raise BridgeValueError(
                    f"{root} cannot be opened: {self.masked(error)}. Check the URL, and "
                    "storage_options, which are those of obstore's from_url()."
                ) from None
        return self._stores[root], "/".join(names)

    @contextmanager
    def _naming(self, path: Path) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise self._explained(path, error) from None

    def _explained(self, path: Path, error: Exception) -> StorageError:
        url, text = with_urls(path), str(error)
        if isinstance(error, FileNotFoundError):
            return MissingError(
                f"{url} is gone. Leave the objects as they are while a loader has them, and make a "
                "new source for new data."
            )
        if type(error).__name__ == "PreconditionError" or "status code: 416" in text:
            return _replaced(path)
        cause = f"{url} cannot be read: {self.masked(error)}."
        if _DENIED.search(text):
            return DeniedError(f"{cause} Check the credentials, in storage_options or elsewhere.")
        if "BadScheme" in text:
            return StorageError(f"{cause} Add 'allow_http': True to storage_options.")
        return StorageError(
            f"{cause} Check the URL, the network and storage_options, whose 'retry_config' says "
            "how often a request is tried."
        )


def _arranged(options: dict[str, Any]) -> dict[str, Any]:
    flat = dict(options.get("config") or {}) | options
    connection = dict(flat.pop("client_options", None) or {})
    flat.pop("config", None)
    for name in list(flat):
        if found := _OF_THE_CONNECTION.fullmatch(name.lower()):
            connection[found[1]] = flat.pop(name)
    return flat | {"client_options": connection} if connection else flat


def _version(meta: Mapping[str, Any]) -> Version:
    return Version(meta["size"], meta["e_tag"] or "")


def _replaced(path: Path) -> StorageError:
    """Some servers answer alike for an object that is gone."""
    return StorageError(
        f"{with_urls(path)} has been replaced or deleted since the source was made. Leave the "
        "objects as they are while a loader has them, and make a new source for new data."
    )
