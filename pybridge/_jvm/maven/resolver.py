"""Maven's resolver, set up as ``mvn`` sets it up. Only ``child`` imports this."""

import datetime
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jpype
from jpype import JClass

from ..._errors import BridgeError
from .resolution import fingerprint
from .settings import Settings, aether, maven, redact, without_login

_PROJECT = "<project><modelVersion>4.0.0</modelVersion><groupId>org.pybridge</groupId>"
_PROJECT += "<artifactId>classpath</artifactId><version>0</version></project>"

#: What differs from the resolver's own defaults. A -D option overrides each.
_DEFAULTS = {
    "aether.connector.requestTimeout": "60000",
    # Some repositories answer 404 to an anonymous request, and never ask for a login.
    "aether.connector.http.preemptiveAuth": "true",
    "aether.connector.http.credentialEncoding": "UTF-8",
}


class Resolver:
    """Makes one resolution, and notes what its answer depends on."""

    def __init__(self, settings: Settings, progress: Callable[[int], object]) -> None:
        self._settings = settings
        self._read: set[Path] = set()
        self._bad_poms: dict[Path, str] = {}
        self._mismatched: set[str] = set()
        self._warnings: list[str] = []
        self._expiries: list[float] = []
        self._system = aether("supplier.RepositorySystemSupplier")().get()
        self._session = self._new_session(progress)
        self._configured = self._repositories()

    def resolve(self, coordinates: list[str]) -> dict[str, Any]:
        artifact = aether("artifact.DefaultArtifact")
        request = aether("collection.CollectRequest")().setRepositories(self._configured)
        request.setRootArtifact(artifact("org.pybridge:classpath:0"))
        for entry in coordinates:
            group, name, version, classifier = [*entry.split(":"), ""][:4]
            kind = self._session.getArtifactTypeRegistry().get("jar")
            jar = artifact(group, name, classifier, "jar", version, None, kind)
            request.addDependency(aether("graph.Dependency")(jar, "compile"))
        try:
            nodes = aether("util.graph.visitor.PreorderNodeListGenerator")()
            self._system.collectDependencies(self._session, request).getRoot().accept(nodes)
            jars = self._download(list(filter(_is_on_class_path, nodes.getNodes())))
        except aether("RepositoryException") as error:
            raise self._explain(error) from None
        self._warn_of_bad_poms(list(nodes.getNodes()))
        return {
            "jars": list(map(str, jars)),
            "read": {str(file): fingerprint(file) for file in self._read},
            "settings": list(map(str, self._settings.files)),
            "expires": min(self._expiries, default=None),
            "warnings": list(dict.fromkeys(map(redact, self._warnings))),
        }

    def _download(self, nodes: list[Any]) -> list[Path]:
        requests = _list(*map(aether("resolution.ArtifactRequest"), nodes))
        try:
            results = self._system.resolveArtifacts(self._session, requests)
        except aether("resolution.ArtifactResolutionException") as error:
            results = error.getResults()
            failed = [result for result in results if not result.isResolved()]
            if lacking := [one for one in failed if not self._is_pom(one.getRequest())]:
                raise aether("resolution.ArtifactResolutionException")(_list(*lacking)) from None
            if not all(result.isMissing() for result in failed):
                self._expire("always")
        return [Path(one.getArtifact().getFile().getPath()) for one in results if one.isResolved()]

    def _is_pom(self, request: Any) -> bool:
        """Whether the artifact only lists dependencies, which coordinates have no way to say."""
        artifact = request.getArtifact()
        file = self._pom_of(artifact)
        if artifact.getClassifier() or not file.is_file():
            return False
        return re.search(rb"<packaging>\s*pom\s*</packaging>", file.read_bytes()) is not None

    def _pom_of(self, artifact: Any) -> Path:
        pom = aether("util.artifact.SubArtifact")(artifact, "", "pom")
        manager = self._session.getLocalRepositoryManager()
        return Path(self._settings.local, manager.getPathForLocalArtifact(pom))

    def _explain(self, error: Any) -> BridgeError:
        said, causes = "", []
        while error is not None:
            causes.append(error)
            words = str(error.getMessage() or error.getClass().getSimpleName()).rstrip(".")
            said += "" if words in said else f": {words}"
            error = error.getCause()
        missing = isinstance(causes[-1], aether("transfer.ArtifactNotFoundException"))
        where = self._settings.file
        if self._settings.offline:
            remedy = f"Fetch it once without offline, which {where} or MAVEN_ARGS sets."
        elif re.search(r"status code: 40[137]", said):
            remedy = f"Check the login in {where}: a <server> must have its repository's id."
        elif "Blocked mirror" in said:
            remedy = f"Name a mirror that is not blocked for that repository in {where}."
        elif isinstance(causes[-1], aether("transfer.ChecksumFailureException")):
            remedy = "Have the repository's owner mend it, or name another version."
        elif missing or "No versions available" in said:
            remedy = f"Check the spelling and the version, or add its repository to {where}."
        elif any(isinstance(one, aether("transfer.ArtifactTransferException")) for one in causes):
            remedy = (
                f"It is not in the cache {self._settings.local}. Try again where the repository "
                "is in reach and the cache is writable (M2_REPO moves it), or name a mirror or "
                f"proxy in {where}."
            )
        else:
            remedy = "Name other versions in classpath, or pass the jars' paths."
        if undecrypted := ", ".join(self._settings.undecrypted):
            remedy += (
                f" A password could not be decrypted ({undecrypted}): check the master password "
                "in ~/.m2/settings-security.xml."
            )
        return BridgeError(f"{said[2:]}. {remedy}")

    def _new_session(self, progress: Callable[[int], object]) -> Any:
        settings = self._settings
        session = maven("repository.internal.MavenRepositorySystemUtils").newSession()
        session.setOffline(settings.offline)
        session.setCache(aether("DefaultRepositoryCache")())
        session.setSystemProperties(settings.properties)
        session.setUserProperties(settings.user_properties)
        session.setConfigProperties({**_DEFAULTS, **settings.properties})
        given = settings.options.hasOption
        session.setChecksumPolicy("fail" if given("C") else "warn" if given("c") else None)
        session.setUpdatePolicy("never" if given("nsu") else "always" if given("U") else None)
        # The default manager downloads a file again if another repository's id supplied it.
        folder = JClass("java.io.File")(str(settings.local))
        local = aether("repository.LocalRepository")(folder, "simple")
        session.setLocalRepositoryManager(self._system.newLocalRepositoryManager(session, local))

        for name, headers in settings.headers().items():
            key = f"aether.connector.http.headers.{name}"
            session.setConfigProperty(key, JClass("java.util.HashMap")(headers))

        mirrors = aether("util.repository.DefaultMirrorSelector")()
        for one in settings.mirrors:
            url, of = without_login(one.getUrl()), (one.getMirrorOf(), one.getMirrorOfLayouts())
            mirrors.add(one.getId(), url, one.getLayout(), False, one.isBlocked(), *of)
        session.setMirrorSelector(mirrors)
        session.setProxySelector(_implement("repository.ProxySelector", getProxy=settings.proxy))
        logins = _implement("repository.AuthenticationSelector", getAuthentication=settings.login)
        session.setAuthenticationSelector(logins)
        resolved = _implement(
            "RepositoryListener",
            artifactResolved=self._note_pom,
            metadataResolved=self._note_metadata,
            artifactDescriptorMissing=lambda event: self._note_bad_pom(event, "missing"),
            artifactDescriptorInvalid=lambda event: self._note_bad_pom(event, "invalid"),
        )
        transfers = _implement(
            "transfer.TransferListener",
            transferProgressed=lambda event: progress(event.getDataLength()),
            transferCorrupted=self._note_mismatch,
        )
        session.setRepositoryListener(resolved).setTransferListener(transfers)
        return session

    def _repositories(self) -> Any:
        """jgo's repositories, then those that the settings' profiles give an empty project."""
        settings = self._settings
        request = maven("model.building.DefaultModelBuildingRequest")().setValidationLevel(0)
        request.setModelSource(maven("model.building.StringModelSource")(_PROJECT))
        request.setProfiles(_list(*settings.profiles))
        request.setActiveProfileIds(_list(*settings.active_profiles))
        request.setInactiveProfileIds(_list(*settings.inactive_profiles))
        request.setSystemProperties(settings.properties).setUserProperties(settings.user_properties)
        builder = maven("model.building.DefaultModelBuilderFactory")().newInstance()
        convert = maven("repository.internal.ArtifactDescriptorUtils").toRemoteRepository
        listed = map(convert, builder.build(request).getEffectiveModel().getRepositories())
        mavens = self._system.newResolutionRepositories(self._session, _list(*listed))

        jgos, remote = [], aether("repository.RemoteRepository$Builder")
        for name, url in settings.jgo_repositories.items():
            plain = remote(name, "default", without_login(url)).build()
            reached = remote(plain).setAuthentication(settings.login(plain))
            jgos.append(reached.setProxy(settings.proxy(plain)).build())
        return _list(
            *jgos, *(one for one in mavens if one.getId() not in settings.jgo_repositories)
        )

    def _note_mismatch(self, event: Any) -> None:
        """Maven tries a download twice, and by default then keeps it with a warning."""
        file = event.getResource().getFile()
        if file is None or not event.getException().isRetryWorthy():
            return  # The repository publishes no checksum.
        if (path := file.getPath()) in self._mismatched:
            self._read.add(Path(path))
            self._warnings.append(
                f"{path} does not match its published checksum. Delete it to fetch it again, or "
                "add --strict-checksums to MAVEN_ARGS to refuse such files."
            )
        self._mismatched.add(path)

    def _note_pom(self, event: Any) -> None:
        if event.getArtifact().getExtension() == "pom" and event.getFile() is not None:
            self._read.add(Path(event.getFile().getPath()))

    def _note_metadata(self, event: Any) -> None:
        """Metadata is read for a range or a snapshot, whose answer changes with time."""
        metadata, source = event.getMetadata(), event.getRepository()
        manager = self._session.getLocalRepositoryManager()
        # `mvn install` writes this one.
        self._read.add(self._settings.local / manager.getPathForLocalMetadata(metadata))
        if isinstance(source, aether("repository.RemoteRepository")):
            listing = self._settings.local / manager.getPathForRemoteMetadata(metadata, source, "")
            self._read.add(listing)
            policy = source.getPolicy(metadata.getVersion().endswith("SNAPSHOT"))
            self._expire(self._session.getUpdatePolicy() or policy.getUpdatePolicy())
            failure = event.getException()
            if failure and not isinstance(failure, aether("transfer.MetadataNotFoundException")):
                self._expire("interval:10")
                # Old POMs name many repositories that are gone.
                ours = any(one.getId() == source.getId() for one in self._configured)
                if ours and not listing.exists():
                    self._warnings.append(
                        f"The repository {source.getId()!r} did not list its versions of "
                        f"{metadata.getGroupId()}:{metadata.getArtifactId()}, so the latest may "
                        "have been missed. Name a release in classpath to be sure of it."
                    )
        else:
            self._expire("daily")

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
                self._expire("daily")

    def _expire(self, policy: str) -> None:
        """Has the answer last no longer than one of Maven's update policies says."""
        if minutes := re.fullmatch(r"interval:(\d+)", policy):
            self._expiries.append(time.time() + 60 * int(minutes[1]))
        else:
            midnight = time.mktime((datetime.date.today() + datetime.timedelta(days=1)).timetuple())
            self._expiries.append(0 if policy == "always" else midnight)


def _is_on_class_path(node: Any) -> bool:
    return node.getDependency().getScope() in ("compile", "runtime") and (
        node.getArtifact().getProperty("constitutesBuildPath", "") == "true"
    )


def _implement(interface: str, **methods: Callable[[Any], Any]) -> Any:
    """Methods that are not given do nothing."""
    names = [method.getName() for method in aether(interface).class_.getMethods()]
    idle = dict.fromkeys(names, lambda event: None)
    return jpype.JProxy(aether(interface), dict={**idle, **methods})


def _list(*items: Any) -> Any:
    return JClass("java.util.ArrayList")(items)
