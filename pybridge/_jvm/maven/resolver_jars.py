"""The jars of Maven's resolver, which nothing can resolve: they are pinned, and fetched by path.

Their digests are pinned too, so any repository will do, and none has to be trusted.
"""

import base64
import hashlib
import http.client
import os
import ssl
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ..._errors import BridgeError
from .. import cache
from .settings import CENTRAL, Login, Settings, text, without_login

TIMEOUT_SECONDS = 60


def pinned() -> dict[str, str]:
    """Each jar's SHA-256, by its path in a repository."""
    lines = Path(__file__).with_name("maven-resolver.sha256").read_text().splitlines()
    return {line.split()[1]: line.split()[0] for line in lines if not line.startswith("#")}


def folders(settings: Settings) -> list[Path]:
    """The second serves where the first cannot be written."""
    return [cache.folder() / "maven", settings.local]


def find(settings: Settings) -> dict[str, Path | None]:
    """Where each jar is, if it is here and whole."""

    def whole(path: str, digest: str) -> Path | None:
        for folder in folders(settings):
            with suppress(OSError):
                if hashlib.sha256((folder / path).read_bytes()).hexdigest() == digest:
                    return folder / path
        return None

    return {path: whole(path, digest) for path, digest in pinned().items()}


def obtain(settings: Settings, tls: ssl.SSLContext, progress: Callable[[int], None]) -> list[Path]:
    sources = _sources(settings)
    jars = []
    for path, jar in find(settings).items():
        if jar is None:
            content = _download(path, sources, settings, tls)
            progress(len(content))
            jar = _store(path, content, settings)
        jars.append(jar)
    return jars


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
    path: str, sources: list[tuple[str, str]], settings: Settings, tls: ssl.SSLContext
) -> bytes:
    failures = ["Maven is set to be offline"] if settings.offline else []
    for name, root in [] if settings.offline else list(sources):
        try:
            content = _get(name, f"{root.rstrip('/')}/{path}", settings, tls)
            if hashlib.sha256(content).hexdigest() != pinned()[path]:
                raise OSError("the file does not have its pinned checksum")
        except (OSError, ValueError, http.client.HTTPException) as error:
            failures.append(f"{name or 'Maven Central'}: {error}")
            continue
        # The other jars do not wait for a repository that is out of reach.
        sources.sort(key=lambda source: source != (name, root))
        return content
    raise BridgeError(
        f"Maven's resolver is fetched at first use, and {Path(path).name} could not be "
        f"({'; '.join(failures)}). Check the mirror, login, proxy and offline in {settings.file}, "
        f"or copy {folders(settings)[0]} from a machine that has resolved any coordinates."
    )


def _get(name: str, url: str, settings: Settings, tls: ssl.SSLContext) -> bytes:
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
        return bytes(response.read())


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
        f"Maven's resolver cannot be written to {' or '.join(map(os.fspath, folders(settings)))}. "
        "Set XDG_CACHE_HOME or M2_REPO to a folder that has room and can be written."
    )
