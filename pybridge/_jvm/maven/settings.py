"""Where artifacts come from and are kept, as Maven's classes read its settings and options.

Only the child imports this. ``jgo.conf``, ``~/.netrc`` and the shell's proxies add to them.
"""

import configparser
import netrc
import os
import re
import shlex
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import jpype
from jpype import JClass

from ..._errors import BridgeValueError
from ..jdks import OPTION_VARIABLES
from .resolution import installed_settings

_secrets: set[str] = set()


class Settings:
    """The user's settings.xml over the installation's. It sets the JVM's properties too."""

    def __init__(self) -> None:
        try:
            #: MAVEN_ARGS, as mvn's parser reads them.
            self.options = maven("cli.CLIManager")().parse(_words("MAVEN_ARGS"))
        except JClass("org.apache.commons.cli.ParseException") as error:
            raise BridgeValueError(f"Correct MAVEN_ARGS. {error.getMessage()}") from None
        system = JClass("java.lang.System")
        system.setProperty("user.home", str(Path.home()))
        # Agents and heaps among the options are for the user's own JVM.
        words = _words(*OPTION_VARIABLES, "MAVEN_OPTS")
        defined = _properties([one[2:] for one in words if one[:2] == "-D"], "")
        system.getProperties().putAll(defined)
        self.user_properties = _properties(self._values("D"), "true")
        system.getProperties().putAll(self.user_properties)
        self.properties = system.getProperties().clone()
        for name, value in os.environ.items():
            self.properties.put(f"env.{name}", value.encode(errors="replace").decode())

        home = Path(system.getProperty("user.home"), ".m2")
        self.file = Path(self._named("s") or home / "settings.xml")
        shared = self._named("gs") or installed_settings()
        jgo_file = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "jgo.conf")
        #: What the settings are read from, or would be if it were there.
        self.files = [file for file in (self.file, shared, jgo_file) if file]
        self._settings = self._build(shared)
        self.mirrors = list(self._settings.getMirrors())
        convert = maven("settings.SettingsUtils").convertFromSettingsProfile
        self.profiles = list(map(convert, self._settings.getProfiles()))
        self.offline = bool(self._settings.isOffline() or self.options.hasOption("o"))

        chosen = [one.strip() for value in self._values("P") for one in value.split(",")]
        self.inactive_profiles = [one[1:] for one in chosen if one.startswith(("!", "-"))]
        self.active_profiles = [one.removeprefix("+") for one in chosen]
        self.active_profiles += self._settings.getActiveProfiles()

        jgo = _read_jgo(jgo_file)
        #: The URLs in jgo.conf, by name. They come first, and are never mirrored.
        self.jgo_repositories: dict[str, str] = jgo.get("repositories", {})
        written = {one.getId(): one.getUrl() for one in self.mirrors} | self.jgo_repositories
        # Maven is given each URL without its login, which its messages would show.
        self._logins = {(name, without_login(url)): _login_in(url) for name, url in written.items()}
        local = (
            os.environ.get("M2_REPO")
            or jgo.get("settings", {}).get("repo_cache")
            or system.getProperty("maven.repo.local")
            or self._settings.getLocalRepository()
        )
        self.local = Path(local or home / "repository").expanduser().absolute()

        dispatcher = JClass("org.sonatype.plexus.components.sec.dispatcher.DefaultSecDispatcher")
        cipher = JClass("org.sonatype.plexus.components.cipher.DefaultPlexusCipher")()
        secure = dispatcher(cipher, {}, str(home / "settings-security.xml"))
        decrypted = maven("settings.crypto.DefaultSettingsDecrypter")(secure).decrypt(
            maven("settings.crypto.DefaultSettingsDecryptionRequest")(self._settings)
        )
        #: Such as "server: corp". As in mvn, its password is then sent as it is written.
        self.undecrypted = [str(one.getSource()) for one in decrypted.getProblems()]
        self._servers = {one.getId(): one for one in reversed(list(decrypted.getServers()))}
        self._proxies = [one for one in decrypted.getProxies() if one.isActive()]

    def describe(self) -> str:
        mirrors = [one.getId() for one in self.mirrors if not one.isBlocked()]
        facts = [
            f"jars are kept in {self.local}",
            self.file.exists() and f"settings from {self.file}",
            mirrors and f"mirrors {', '.join(mirrors)}",
            self.jgo_repositories and f"jgo's repositories {', '.join(self.jgo_repositories)}",
            self.offline and "offline",
        ]
        return "; ".join(str(fact) for fact in facts if fact)

    def login(self, repository: Any) -> Any:
        """The one in the URL, else the server's of that id, else the host's in ~/.netrc."""
        name, url = repository.getId(), repository.getUrl()
        written = self._logins.get((name, url)) or _login_in(url)
        if found := written or _login_of(self._servers.get(name)):
            return found
        with suppress(OSError, netrc.NetrcParseError):
            hosts = netrc.netrc(os.environ.get("NETRC")).hosts
            if entry := hosts.get(urlsplit(url).hostname or ""):
                return _login(entry[0], entry[2])
        return None

    def headers(self) -> dict[str, dict[str, str]]:
        """Each server's HTTP headers, which is how some repositories take a token."""
        found = {}
        for name, server in self._servers.items():
            configuration = server.getConfiguration()
            if configuration is not None and (listed := configuration.getChild("httpHeaders")):
                found[name] = {
                    one.getChild("name").getValue(): one.getChild("value").getValue() or ""
                    for one in listed.getChildren()
                }
                _secrets.update(found[name].values())
        return found

    def proxy(self, repository: Any) -> Any:
        """Maven's proxy for it or, where Maven has none at all, Java's or the environment's."""
        proxy, scheme = aether("repository.Proxy"), repository.getProtocol()
        if self._proxies:
            selector = aether("util.repository.DefaultProxySelector")()
            for one in self._proxies:
                own = proxy(one.getProtocol(), one.getHost(), one.getPort(), _login_of(one))
                selector.add(own, one.getNonProxyHosts() or "")
            return selector.getProxy(repository)
        if self.properties.get(f"{scheme}.proxyHost"):
            return aether("util.repository.JreProxySelector")().getProxy(repository)
        told = urllib.request.getproxies()
        address = told.get(scheme) or told.get("all")
        host = urlsplit(without_login(repository.getUrl())).netloc
        if not address or address.startswith("socks") or urllib.request.proxy_bypass(host):
            return None
        address = address if "://" in address else f"http://{address}"
        parts = urlsplit(address)
        return proxy("http", parts.hostname, parts.port or 80, _login_in(address))

    def _values(self, option: str) -> list[str]:
        return list(self.options.getOptionValues(option) or ())

    def _named(self, option: str) -> str | None:
        named: str | None = self.options.getOptionValue(option)
        if named and not os.path.isfile(named):
            raise BridgeValueError(f"MAVEN_ARGS names the settings {named}, which do not exist.")
        return named

    def _build(self, shared: str | None) -> Any:
        request = maven("settings.building.DefaultSettingsBuildingRequest")()
        request.setUserSettingsFile(JClass("java.io.File")(str(self.file)))
        request.setGlobalSettingsFile(JClass("java.io.File")(shared) if shared else None)
        request.setSystemProperties(self.properties).setUserProperties(self.user_properties)
        builder = maven("settings.building.DefaultSettingsBuilderFactory")().newInstance()
        try:
            return builder.build(request).getEffectiveSettings()
        except maven("settings.building.SettingsBuildingException") as error:
            worst = min(error.getProblems(), key=lambda one: one.getSeverity().ordinal())
            problem, line = worst.getMessage(), worst.getLineNumber()
            cause = worst.getException()
            if cause is not None and not isinstance(cause, JClass("java.io.FileNotFoundException")):
                # The parser's message quotes the text before the fault, which may hold a password.
                problem = "its XML is damaged" + (f" at line {line}" if line > 0 else "")
            raise BridgeValueError(
                f"Maven's settings in {worst.getSource()} cannot be read: {problem}. "
                "Correct the file."
            ) from None


def aether(name: str) -> Any:
    return JClass(f"org.eclipse.aether.{name}")


def maven(name: str) -> Any:
    return JClass(f"org.apache.maven.{name}")


def without_login(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url, count=1)


def redact(message: str) -> str:
    """Leaves only the host of each URL, since a token may be in any other part of it."""
    message = re.sub(r"(https?://)(?:\S*@)?([^/\s)]*)[^\s)]*", r"\1\2", message)
    for secret in sorted(filter(None, _secrets), key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
    return message


def _login(user: str | None, password: str | None) -> Any:
    _secrets.add(password or "")
    builder = aether("util.repository.AuthenticationBuilder")()
    return builder.addUsername(user).addPassword(jpype.JString @ password).build()


def _login_in(url: str) -> Any:
    parts = urlsplit(url)
    if parts.username is None:
        return None
    return _login(unquote(parts.username), unquote(parts.password or ""))


def _login_of(owner: Any) -> Any:
    return owner and _login(owner.getUsername(), owner.getPassword())


def _words(*variables: str) -> list[str]:
    line = " ".join(os.environ.get(name, "") for name in variables)
    with suppress(ValueError):
        return shlex.split(line)
    return line.split()


def _properties(definitions: list[str], default: str) -> Any:
    properties = JClass("java.util.Properties")()
    for name, equals, value in (one.partition("=") for one in definitions):
        properties.put(name.strip(), value if equals else default)
    return properties


def _read_jgo(path: Path) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser()
    try:
        parser.read(path)
        return {name: dict(parser[name]) for name in ("settings", "repositories") if name in parser}
    except configparser.Error as error:
        # The parser's message quotes the line, which may hold a password.
        raise BridgeValueError(
            f"{path} cannot be read ({type(error).__name__}). Correct the file."
        ) from None
