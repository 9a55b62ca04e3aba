"""Maven's resolver, set up as ``mvn`` sets it up. Only ``child`` imports this."""

import datetime
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import jpype
from jpype import JClass

from ..._errors import BridgeError
from .pinned import TIMEOUT_SECONDS
from .resolution import fingerprint
from .settings import Login, Settings, text, without_login

_PROJECT = "<modelVersion>4.0.0</modelVersion><groupId>org.pybridge</groupId>"
_PROJECT += "<artifactId>classpath</artifactId><version>0</version>"


class Resolver:
    """Makes one resolution, and notes what its answer depends on."""

    def __init__(self, settings: Settings, progress: Callable[[int], None]) -> None:
        self._settings = settings
        self._progress = progress
        self._read: set[Path] = set()
        self._bad_poms: dict[Path, str] = {}
        self._warnings: list[str] = []
        self._expiries: list[float] = []
        #: As they are written, with any login. Maven is given them without.
        self._urls = {text(one, "id"): text(one, "url") for one in settings.mirrors}
        self._urls.update(settings.jgo_repositories)
        self._properties = JClass("java.lang.System").getProperties().clone()
        for name, value in os.environ.items():
            self._properties.put(f"env.{name}", value.encode(errors="replace").decode())
        self._system = _aether("supplier.RepositorySystemSupplier")().get()
        self._session = self._new_session()
        self._configured = self._repositories()

    def resolve(self, coordinates: list[str]) -> dict[str, Any]:
        request = _aether("collection.CollectRequest")()
        request.setRootArtifact(_aether("artifact.DefaultArtifact")("org.pybridge:classpath:0"))
        request.setRepositories(self._configured)
        for entry in coordinates:
            group, name, version, classifier = [*entry.split(":"), ""][:4]
            kind = self._session.getArtifactTypeRegistry().get("jar")
            artifact = _aether("artifact.DefaultArtifact")(
                group, name, classifier, "jar", version, None, kind
            )
            request.addDependency(_aether("graph.Dependency")(artifact, "compile"))
        try:
            nodes = _aether("util.graph.visitor.PreorderNodeListGenerator")()
            self._system.collectDependencies(self._session, request).getRoot().accept(nodes)
            jars = self._download(list(filter(_is_on_class_path, nodes.getNodes())))
        except _aether("RepositoryException") as error:
            raise self._explain(error) from None
        self._warn_of_bad_poms(list(nodes.getNodes()))
        return {
            "jars": [self._relative(jar) for jar in jars],
            "read": {self._relative(file): fingerprint(file) for file in self._read},
            "expires": min(self._expiries, default=None),
            "warnings": list(dict.fromkeys(self._warnings)),
        }

    def _relative(self, file: Path) -> str:
        return os.path.relpath(file, self._settings.local)

    def _download(self, nodes: list[Any]) -> list[Path]:
        requests = _list(*map(_aether("resolution.ArtifactRequest"), nodes))
        try:
            results = self._system.resolveArtifacts(self._session, requests)
        except _aether("resolution.ArtifactResolutionException") as error:
            results = error.getResults()
            failed = [result for result in results if not result.isResolved()]
            if lacking := [one for one in failed if not self._is_pom(one.getRequest())]:
                raise _aether("resolution.ArtifactResolutionException")(_list(*lacking)) from None
            if not all(result.isMissing() for result in failed):
                self._expiries.append(0)
        return [Path(one.getArtifact().getFile().getPath()) for one in results if one.isResolved()]

    def _is_pom(self, request: Any) -> bool:
        """Whether the artifact only lists dependencies, which coordinates have no way to say."""
        artifact = request.getArtifact()
        file = self._pom_of(artifact)
        if artifact.getClassifier() or not file.is_file():
            return False
        return re.search(rb"<packaging>\s*pom\s*</packaging>", file.read_bytes()) is not None

    def _pom_of(self, artifact: Any) -> Path:
        pom = _aether("util.artifact.SubArtifact")(artifact, "", "pom")
        manager = self._session.getLocalRepositoryManager()
        return Path(self._settings.local, manager.getPathForLocalArtifact(pom))

    def _explain(self, error: Any) -> BridgeError:
        said: list[str] = []
        causes = []
        while error is not None:
            causes.append(error)
            words = str(error.getMessage() or error.getClass().getSimpleName()).rstrip(".")
            if not any(words in earlier for earlier in said):
                said.append(words)
            error = error.getCause()
        where = self._settings.file
        if self._settings.offline:
            remedy = f"Fetch it once without offline, which {where} or MAVEN_ARGS sets."
        elif any(re.search(r"status code: 40[137]", words) for words in said):
            remedy = f"Check the login in {where}: a <server> must have its repository's id."
        elif isinstance(causes[-1], _aether("transfer.ArtifactNotFoundException")) or any(
            "No versions available" in words for words in said
        ):
            remedy = f"Check the spelling and the version, or add its repository to {where}."
        elif any(isinstance(one, _aether("transfer.ArtifactTransferException")) for one in causes):
            remedy = (
                f"It is not in the cache {self._settings.local}. Try again where the repository "
                "is in reach and the cache is writable (M2_REPO moves it), or name a mirror or "
                f"proxy in {where}."
            )
        else:
            remedy = "Name other versions in classpath, or pass the jars' paths."
        return BridgeError(f"{': '.join(said)}. {remedy}")

    def _new_session(self) -> Any:
        settings = self._settings
        session = _maven("repository.internal.MavenRepositorySystemUtils").newSession()
        session.setOffline(settings.offline)
        session.setCache(_aether("DefaultRepositoryCache")())
        session.setSystemProperties(self._properties)
        # The default manager downloads a file again if another repository's id supplied it.
        local = _aether("repository.LocalRepository")(
            JClass("java.io.File")(str(settings.local)), "simple"
        )
        session.setLocalRepositoryManager(self._system.newLocalRepositoryManager(session, local))

        session.setConfigProperty("aether.connector.requestTimeout", str(TIMEOUT_SECONDS * 1000))
        # Some repositories answer 404 to an anonymous request, and never ask for a login.
        session.setConfigProperty("aether.connector.http.preemptiveAuth", "true")
        session.setConfigProperty("aether.connector.http.credentialEncoding", "UTF-8")
        for name, headers in settings.headers().items():
            session.setConfigProperty(
                f"aether.connector.http.headers.{name}", JClass("java.util.HashMap")(headers)
            )

        mirrors = _aether("util.repository.DefaultMirrorSelector")()
        for one in settings.mirrors:
            name, url, blocked = text(one, "id"), text(one, "url"), text(one, "blocked") == "true"
            of = text(one, "mirrorOf"), text(one, "mirrorOfLayouts")
            mirrors.add(name, without_login(url), "default", False, blocked, *of)
        session.setMirrorSelector(mirrors)
        session.setProxySelector(_implement("repository.ProxySelector", getProxy=self._proxy))
        session.setAuthenticationSelector(
            _implement("repository.AuthenticationSelector", getAuthentication=self._login)
        )
        session.setRepositoryListener(
            _implement(
                "RepositoryListener",
                artifactResolved=self._note_pom,
                metadataResolved=self._note_metadata,
                artifactDescriptorMissing=lambda event: self._note_bad_pom(event, "missing"),
                artifactDescriptorInvalid=lambda event: self._note_bad_pom(event, "invalid"),
            )
        )
        session.setTransferListener(
            _implement(
                "transfer.TransferListener",
                transferProgressed=lambda event: self._progress(event.getDataLength()),
                transferCorrupted=_refuse_mismatch,
            )
        )
        return session

    def _repositories(self) -> Any:
        """jgo's repositories, then those that the settings' profiles give an empty project."""
        profiles = "".join(ElementTree.tostring(one, "unicode") for one in self._settings.profiles)
        listing = JClass("java.io.StringReader")(
            f"<project><profiles>{profiles}</profiles></project>"
        )
        request = _maven("model.building.DefaultModelBuildingRequest")()
        request.setProfiles(
            _maven("model.io.xpp3.MavenXpp3Reader")().read(listing, False).getProfiles()
        )
        request.setActiveProfileIds(_list(*self._settings.active_profiles))
        request.setSystemProperties(self._properties)
        request.setValidationLevel(0)
        request.setModelSource(
            _maven("model.building.StringModelSource")(f"<project>{_PROJECT}</project>")
        )
        builder = _maven("model.building.DefaultModelBuilderFactory")().newInstance()
        convert = _maven("repository.internal.ArtifactDescriptorUtils").toRemoteRepository
        listed = map(convert, builder.build(request).getEffectiveModel().getRepositories())
        mavens = self._system.newResolutionRepositories(self._session, _list(*listed))

        jgos = []
        for name, url in self._settings.jgo_repositories.items():
            remote = _aether("repository.RemoteRepository$Builder")(
                name, "default", without_login(url)
            )
            plain = remote.build()
            jgos.append(
                remote.setAuthentication(self._login(plain)).setProxy(self._proxy(plain)).build()
            )
        taken = self._settings.jgo_repositories
        return _list(*jgos, *(one for one in mavens if one.getId() not in taken))

    def _login(self, repository: Any) -> Any:
        name, url = repository.getId(), repository.getUrl()
        if without_login(written := self._urls.get(name, "")) == url:
            url = written
        return _authentication(self._settings.login(name, url))

    def _proxy(self, repository: Any) -> Any:
        proxy = self._settings.proxy(repository.getUrl())
        return proxy and _aether("repository.Proxy")(
            "http", proxy.host, proxy.port, _authentication(proxy.login)
        )

    def _note_pom(self, event: Any) -> None:
        if event.getArtifact().getExtension() == "pom" and event.getFile() is not None:
            self._read.add(Path(event.getFile().getPath()))

    def _note_metadata(self, event: Any) -> None:
        """Metadata is read for a range or a snapshot, whose answer changes with time."""
        metadata, source = event.getMetadata(), event.getRepository()
        manager = self._session.getLocalRepositoryManager()
        # `mvn install` writes this one.
        self._read.add(self._settings.local / manager.getPathForLocalMetadata(metadata))
        if isinstance(source, _aether("repository.RemoteRepository")):
            listing = self._settings.local / manager.getPathForRemoteMetadata(metadata, source, "")
            self._read.add(listing)
            policy = source.getPolicy(metadata.getVersion().endswith("SNAPSHOT"))
            self._expiries.append(_next_update(policy.getUpdatePolicy()))
            failure = event.getException()
            if failure and not isinstance(failure, _aether("transfer.MetadataNotFoundException")):
                self._expiries.append(_next_update("interval:10"))
                # Old POMs name many repositories that are gone.
                ours = any(one.getId() == source.getId() for one in self._configured)
                if ours and not listing.exists():
                    self._warnings.append(
                        f"The repository {source.getId()!r} did not list its versions of "
                        f"{metadata.getGroupId()}:{metadata.getArtifactId()}, so the latest may "
                        "have been missed. Name a release in classpath to be sure of it."
                    )
        else:
            self._expiries.append(_next_update("daily"))

    def _note_bad_pom(self, event: Any, state: str) -> None:
        self._bad_poms[self._pom_of(event.getArtifact())] = state

    def _warn_of_bad_poms(self, nodes: list[Any]) -> None:
        """Maven goes on without a POM that it cannot read. Only the chosen versions' matter."""
        for artifact in (node.getArtifact() for node in nodes):
            pom = self._pom_of(artifact)
            if pom in self._bad_poms:
                name = f"{artifact.getGroupId()}:{artifact.getArtifactId()}:{artifact.getVersion()}"
                self._warnings.append(
                    f"The POM of {name} is {self._bad_poms[pom]}, so what it depends on is "
                    "unknown. If a class is then not found, add its library to classpath."
                )
                self._read.add(pom)
                self._expiries.append(_next_update("daily"))


def _is_on_class_path(node: Any) -> bool:
    return node.getDependency().getScope() in ("compile", "runtime") and (
        node.getArtifact().getProperty("constitutesBuildPath", "") == "true"
    )


def _next_update(policy: str) -> float:
    if policy == "always":
        return 0
    if minutes := re.fullmatch(r"interval:(\d+)", policy):
        return time.time() + 60 * int(minutes[1])
    return time.mktime((datetime.date.today() + datetime.timedelta(days=1)).timetuple())


def _refuse_mismatch(event: Any) -> None:
    """Maven only warns of a wrong checksum, unless told to refuse a file that has none too."""
    if event.getException().isRetryWorthy():
        raise _aether("transfer.TransferCancelledException")(
            "the download does not match its published checksum"
        )


def _authentication(login: Login | None) -> Any:
    if login is None:
        return None
    builder = _aether("util.repository.AuthenticationBuilder")()
    return builder.addUsername(login.user).addPassword(jpype.JString(login.password)).build()


def _implement(interface: str, **methods: Callable[[Any], Any]) -> Any:
    """Methods that are not given do nothing."""
    names = [method.getName() for method in _aether(interface).class_.getMethods()]
    idle = dict.fromkeys(names, lambda event: None)
    return jpype.JProxy(_aether(interface), dict={**idle, **methods})


def _list(*items: Any) -> Any:
    return JClass("java.util.ArrayList")(items)


def _aether(name: str) -> Any:
    return JClass(f"org.eclipse.aether.{name}")


def _maven(name: str) -> Any:
    return JClass(f"org.apache.maven.{name}")
