"""Sets of jars at pinned versions, which are fetched by path and need no resolving.

``pins/<set>.sha256`` lists a set as ``sha256sum`` would, and a line ``+ other`` adds that set's
jars. The digests are pinned, so any repository will do, and none has to be trusted. This needs only
the standard library, since the build uses it too.
"""

import base64
import hashlib
import http.client
import os
import ssl
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ..._errors import BridgeError
from .. import cache
from .settings import CENTRAL, Login, Settings, text, without_login

TIMEOUT_SECONDS = 60
PINS = Path(__file__).with_name("pins")
RESOLVER = "resolver"

_BLOCK_BYTES = 1 << 18
_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def digests(name: str) -> dict[str, str]:
    """The SHA-256 of each jar of a set, by its path in a repository."""
    found: dict[str, str] = {}
    for line in (PINS / f"{name}.sha256").read_text().splitlines():
        if line and not line.startswith("#"):
            first, second = line.split()
            found |= digests(second) if first == "+" else {second: first}
    return found


def folders(settings: Settings) -> list[Path]:
    """The folders for the jars. The second is used where the first cannot be written."""
    return [cache.folder() / "maven", settings.local]


def find(name: str, settings: Settings) -> dict[str, Path | None]:
    """Where each jar of a set is, if it is here and whole."""

    def whole(path: str, digest: str) -> Path | None:
        for folder in folders(settings):
            with suppress(OSError):
                if hashlib.sha256((folder / path).read_bytes()).hexdigest() == digest:
                    return folder / path
        return None

    return {path: whole(path, digest) for path, digest in digests(name).items()}


def obtain(
    name: str, settings: Settings, tls: ssl.SSLContext, progress: Callable[[int], object]
) -> list[Path]:
    """Returns a set's jars, and fetches those that are missing. Processes take turns."""
    sources, pins, jars = _sources(settings), digests(name), []
    with cache.turn(folders(settings)[0]):
        for path, jar in find(name, settings).items():
            if jar is None:
                content = _download(path, pins[path], sources, settings, tls, progress)
                jar = _store(path, content, settings)
            jars.append(jar)
    return jars


def python_trust() -> ssl.SSLContext:
    """Trusts the system's authorities, and those that requests and curl are told of."""
    tls = ssl.create_default_context()
    # Java accepts the authorities of many company proxies, which this flag refuses.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    for bundle in filter(None, map(os.environ.get, _BUNDLE_VARIABLES)):
        with suppress(OSError):
            tls.load_verify_locations(bundle)
    return tls


def _sources(settings: Settings) -> list[tuple[str, str]]:
    """Names and URLs. Central is last, for a company's repository that holds only its own jars."""
    sources = list(settings.jgo_repositories.items())
    listed = [mirror for mirror in settings.mirrors if text(mirror, "blocked") != "true"]
    listed.sort(key=lambda mirror: "central" not in text(mirror, "mirrorOf").split(","))
    for profile in settings.profiles:
        if text(profile, "id") in settings.active_profiles or profile.findall("activation/*"):
            listed += profile.findall("repositories/repository")
    sources += [(text(one, "id"), text(one, "url")) for one in listed]
    return [*sources, ("", CENTRAL)]


def _download(
    path: str,
    digest: str,
    sources: list[tuple[str, str]],
    settings: Settings,
    tls: ssl.SSLContext,
    progress: Callable[[int], object],
) -> bytes:
    failures = ["Maven is set to be offline"] if settings.offline else []
    for name, root in [] if settings.offline else list(sources):
        content = bytearray()
        try:
            for block in _get(name, f"{root.rstrip('/')}/{path}", settings, tls):
                content += block
                progress(len(block))
            if hashlib.sha256(content).hexdigest() != digest:
                raise OSError("the file does not have its pinned checksum")
        except (OSError, ValueError, http.client.HTTPException) as error:
            failures.append(f"{name or 'Maven Central'}: {error}")
            continue
        # The other jars do not wait for a repository that is out of reach.
        sources.sort(key=lambda source: source != (name, root))
        return bytes(content)
    raise BridgeError(
        f"{Path(path).name} is fetched at first use, and could not be "
        f"({settings.redact('; '.join(failures))}). Check the mirror, login, proxy and offline in "
        f"{settings.file}, or copy {folders(settings)[0]} from a machine that has run "
        "'pybridge fetch'."
    )


def _get(name: str, url: str, settings: Settings, tls: ssl.SSLContext) -> Iterator[bytes]:
    request = urllib.request.Request(without_login(url), headers={"User-Agent": "pybridge"})
    # A redirect may lead to another host, which must not get these.
    for header, value in settings.headers().get(name, {}).items():
        request.add_unredirected_header(header, value)
    if login := settings.login(name, url):
        request.add_unredirected_header("Authorization", _basic(login))
    opener = urllib.request.build_opener(
        _Proxies(settings), urllib.request.HTTPSHandler(context=tls)
    )
    with opener.open(request, timeout=TIMEOUT_SECONDS) as response:
        while block := response.read(_BLOCK_BYTES):
            yield block


class _Proxies(urllib.request.ProxyHandler):
    """Chooses for each request, so for the target of a redirect too."""

    def __init__(self, settings: Settings) -> None:
        super().__init__({})
        self._settings = settings

    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        request.remove_header("Proxy-authorization")
        if proxy := self._settings.proxy(request.full_url):
            if proxy.login:
                request.add_header("Proxy-authorization", _basic(proxy.login))
            request.add_unredirected_header("Host", urlsplit(request.full_url).netloc)
            request.set_proxy(f"{proxy.host}:{proxy.port}", "http")
        return request

    https_request = http_request


def _basic(login: Login) -> str:
    return "Basic " + base64.b64encode(f"{login.user}:{login.password}".encode()).decode()


def _store(path: str, content: bytes, settings: Settings) -> Path:
    for folder in folders(settings):
        with suppress(OSError):
            cache.write(folder / path, content)
            return folder / path
    raise BridgeError(
        f"{Path(path).name} cannot be written to {' or '.join(map(os.fspath, folders(settings)))}. "
        "Set XDG_CACHE_HOME or M2_REPO to a folder that has room and can be written."
    )
