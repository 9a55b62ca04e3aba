"""Where Maven artifacts come from and where they are kept, as Maven's and jgo's settings say.

They are read here rather than by Maven's own classes, which can only be fetched by these settings.
"""

import codecs
import configparser
import fnmatch
import netrc
import os
import re
import shlex
import shutil
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..._errors import BridgeValueError
from ..jdks import OPTION_VARIABLES

CENTRAL = "https://repo.maven.apache.org/maven2"


@dataclass(frozen=True)
class Login:
    user: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    login: Login | None


class Settings:
    """The user's settings.xml over the installation's, with jgo.conf and the environment."""

    def __init__(self) -> None:
        arguments = _words("MAVEN_ARGS")
        #: The -D options that mvn would get.
        self.properties = _properties([*_words(*OPTION_VARIABLES, "MAVEN_OPTS"), *arguments])
        self._home = Path(self.properties.get("user.home") or Path.home())
        named = _option(arguments, "-s", "--settings")
        if named and not os.path.isfile(named):
            raise BridgeValueError(f"MAVEN_ARGS names the settings {named}, which do not exist.")
        self.file = Path(named or self._home / ".m2" / "settings.xml")
        shared = _option(arguments, "-gs", "--global-settings") or _installed_settings()
        self._roots = [self._read(Path(path)) for path in (self.file, shared) if path]

        jgo = _read_jgo()
        #: The URLs in jgo.conf, by name. They come first, and are never mirrored.
        self.jgo_repositories: dict[str, str] = jgo.get("repositories", {})
        local = (
            os.environ.get("M2_REPO")
            or jgo.get("settings", {}).get("repo_cache")
            or jgo.get("settings", {}).get("m2repo")
            or self.properties.get("maven.repo.local")
            or next(iter(self._texts("localRepository")), None)
        )
        self.local = Path(local or self._home / ".m2" / "repository").expanduser().absolute()
        self.offline = "true" in self._texts("offline") or bool({"-o", "--offline"} & {*arguments})
        self.mirrors = self._by_id("mirrors/mirror")
        self.profiles = self._by_id("profiles/profile")
        self.active_profiles = self._texts("activeProfiles/activeProfile")
        self.active_profiles += filter(None, (_option(arguments, "-P") or "").split(","))
        self._servers = {text(one, "id"): one for one in self._by_id("servers/server")}
        self._proxies = self._by_id("proxies/proxy")
        self._secrets: set[str] = set()

    def decrypt_passwords(self, decrypt: Callable[[str, str], str | None]) -> list[str]:
        """Returns the ids whose password looks encrypted but is not, to use as it is written."""
        default = self._home / ".m2" / "settings-security.xml"
        security = self._read(Path(self.properties.get("settings.security", default)))
        if moved := text(security, "relocation"):
            security = self._read(Path(moved).expanduser())
        sealed = _encrypted(text(security, "master"))
        master = sealed and decrypt(sealed, "settings.security")
        failed = []
        for owner in [*self._servers.values(), *self._proxies]:
            for password in owner.findall("password"):
                if sealed := _encrypted(password.text or ""):
                    if plain := master and decrypt(sealed, master):
                        password.text = plain
                    else:
                        failed.append(text(owner, "id"))
        return failed

    def login(self, name: str, url: str) -> Login | None:
        """The one in the URL, else the server's of that id, else the host's in ~/.netrc."""
        if found := self._login_in(url) or self._login_of(self._servers.get(name)):
            return found
        with suppress(OSError, netrc.NetrcParseError):
            hosts = netrc.netrc(os.environ.get("NETRC")).hosts
            if entry := hosts.get(urlsplit(url).hostname or ""):
                return self._secret(entry[0], entry[2] or "")
        return None

    def headers(self) -> dict[str, dict[str, str]]:
        """Each server's HTTP headers, which is how some repositories take a token."""
        found = {
            name: {
                text(header, "name"): text(header, "value")
                for header in server.findall("configuration/httpHeaders/*")
            }
            for name, server in self._servers.items()
        }
        self._secrets.update(value for headers in found.values() for value in headers.values())
        return found

    def proxy(self, url: str) -> Proxy | None:
        """Maven's proxy for the URL or, where it has none at all, Java's or the environment's."""
        scheme, host = urlsplit(url).scheme, urlsplit(url).hostname or ""
        if scheme not in ("http", "https"):
            return None
        active = [one for one in self._proxies if text(one, "active").lower() != "false"]
        for protocol in scheme, "http":
            for one in active:
                suits = (text(one, "protocol") or "http").lower() == protocol
                if suits and not _is_among(host, text(one, "nonProxyHosts")):
                    port = int(text(one, "port") or 8080)
                    return Proxy(text(one, "host"), port, self._login_of(one))
        if active:
            return None
        if name := self.properties.get(f"{scheme}.proxyHost"):
            port = int(self.properties.get(f"{scheme}.proxyPort", 443 if scheme == "https" else 80))
            direct = self.properties.get("http.nonProxyHosts", "localhost|127.*")
            return None if _is_among(host, direct) else Proxy(name, port, None)
        told = urllib.request.getproxies()
        address = told.get(scheme) or told.get("all")
        if not address or urllib.request.proxy_bypass(without_login(url).split("/")[2]):
            return None
        address = address if "://" in address else f"http://{address}"
        parts = urlsplit(address)
        if parts.scheme.startswith("socks"):
            return None
        return Proxy(parts.hostname or "", parts.port or 80, self._login_in(address))

    def redact(self, message: str) -> str:
        """Leaves only the host of each URL, since a token may be in any other part of it."""
        message = re.sub(r"(https?://)(?:\S*@)?([^/\s)]*)[^\s)]*", r"\1\2", message)
        for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
            message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
        return message

    def _login_in(self, url: str) -> Login | None:
        parts = urlsplit(url)
        if parts.username is None:
            return None
        return self._secret(unquote(parts.username), unquote(parts.password or ""))

    def _login_of(self, owner: Element | None) -> Login | None:
        if owner is None or not (text(owner, "username") or text(owner, "password")):
            return None
        return self._secret(text(owner, "username"), text(owner, "password"))

    def _secret(self, user: str, password: str) -> Login:
        self._secrets.add(password)
        return Login(user, password)

    def _read(self, path: Path) -> Element:
        try:
            root = _parse(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return Element("settings")
        except (OSError, LookupError, ElementTree.ParseError) as error:
            raise BridgeValueError(
                f"Maven's settings in {path} cannot be read: {error}. Correct the file."
            ) from error
        values = {"user.home": str(self._home), **self.properties}
        values.update({f"env.{name}": value for name, value in os.environ.items()})

        def value_of(found: re.Match[str]) -> str:
            return values.get(found[1], os.environ.get(found[1], found[0]))

        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
            element.text = re.sub(r"\$\{(.+?)\}", value_of, element.text or "").strip()
        return root

    def _texts(self, path: str) -> list[str]:
        return [one.text for root in self._roots for one in root.findall(path) if one.text]

    def _by_id(self, path: str) -> list[Element]:
        found: list[Element] = []
        for root in self._roots:
            taken = {text(one, "id") for one in found}
            found += [one for one in root.findall(path) if text(one, "id") not in taken]
        return found


def text(element: Element, path: str) -> str:
    return element.findtext(path) or ""


def without_login(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url, count=1)


def _is_among(host: str, patterns: str) -> bool:
    return any(fnmatch.fnmatchcase(host, one.strip()) for one in patterns.lower().split("|"))


def _parse(content: bytes) -> Element:
    """Maven takes any encoding, and does not mind what is in a comment."""
    declared = re.match(rb"\s*<\?xml[^>]*encoding=.([\w-]+)", content)
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if wide else declared[1].decode() if declared else "utf-8-sig"
    xml = content.decode(encoding, errors="replace")
    skipped = r"<!--.*?-->|<\?xml.*?\?>"
    return ElementTree.fromstring(
        re.sub(skipped, lambda found: "\n" * found[0].count("\n"), xml, flags=re.S)
    )


def _encrypted(password: str) -> str | None:
    found = re.search(r"(?<![\\$])\{(.*?[^\\])\}", password, re.S)
    return found[1] if found else None


def _words(*variables: str) -> list[str]:
    line = " ".join(os.environ.get(name, "") for name in variables)
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()


def _properties(words: list[str]) -> dict[str, str]:
    pairs = (word[2:].partition("=") for word in words if word.startswith("-D"))
    return {name: value if equals else "true" for name, equals, value in pairs if name}


def _option(words: list[str], *names: str) -> str | None:
    for word, following in zip(words, [*words[1:], None], strict=False):
        name, equals, value = word.partition("=")
        if name in names:
            return value if equals else following
        if word.startswith("-P") and "-P" in names:
            return word[2:]
    return None


def _installed_settings() -> Path | None:
    home = os.environ.get("MAVEN_HOME") or os.environ.get("M2_HOME")
    if not home and (mvn := shutil.which("mvn")):
        home = str(Path(mvn).resolve().parent.parent)
    return Path(home, "conf", "settings.xml") if home else None


def _read_jgo() -> dict[str, dict[str, str]]:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "jgo.conf")
    usual = config if config.exists() else Path.home() / ".jgorc"
    path = Path(os.environ.get("JGO_CONFIG_FILE") or usual).expanduser()
    parser = configparser.ConfigParser()
    try:
        parser.read(path)
        return {name: dict(parser[name]) for name in ("settings", "repositories") if name in parser}
    except configparser.Error as error:
        # The parser's message quotes the line, which may hold a password.
        raise BridgeValueError(
            f"{path} cannot be read ({type(error).__name__}). Correct the file."
        ) from None
