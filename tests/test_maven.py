"""Maven coordinates in classpath, from a repository on loopback and from Maven Central."""

import hashlib
import io
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import pybridge
from pybridge import _classpath

from . import support


class Repository(ThreadingHTTPServer):
    """Serves the artifacts of the group "demo"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {}
        self.requests = []
        #: Called with the path when half of a file is sent. If it returns True, the rest is not.
        self.halfway = lambda path: False
        self.statuses = {}

    def publish(self, name, *dependencies, version="1", packaging="jar", classifier=""):
        """Each dependency is (name, version, more XML). Returns the jar's path on the server."""
        listed = "".join(
            f"<dependency><groupId>demo</groupId><artifactId>{other}</artifactId>"
            f"<version>{wanted}</version>{more}</dependency>"
            for other, wanted, more in dependencies
        )
        stem = f"/demo/{name}/{version}/{name}-{version}"
        self.add(
            f"{stem}.pom",
            f"<project><groupId>demo</groupId><artifactId>{name}</artifactId>"
            f"<version>{version}</version><packaging>{packaging}</packaging>"
            f"<dependencies>{listed}</dependencies></project>".encode(),
        )
        path = f"{stem}-{classifier}.jar" if classifier else f"{stem}.jar"
        if packaging == "jar":
            with zipfile.ZipFile(content := io.BytesIO(), "w") as jar:
                jar.writestr(f"{name}.txt", name * 200_000)
            self.add(path, content.getvalue())
        return path

    def add(self, path, content):
        self.files[path] = content
        self.files[f"{path}.sha1"] = hashlib.sha1(content).hexdigest().encode()

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        if self.path in server.statuses or self.path not in server.files:
            self.send_error(server.statuses.get(self.path, 404))
            return
        content = server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2])
        if not server.halfway(self.path):
            self.wfile.write(content[len(content) // 2 :])

    def log_message(self, *args):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, and none of the user's settings."""
    (tmp_path / "jgo.conf").touch()
    monkeypatch.setenv("JGO_CONFIG_FILE", str(tmp_path / "jgo.conf"))
    monkeypatch.setenv("M2_REPO", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def repository(cache, tmp_path, monkeypatch):
    """Takes the place of Maven Central."""
    server = Repository()
    url = f"http://reader:hunter2@127.0.0.1:{server.server_port}/"
    (tmp_path / "jgo.conf").write_text(f"[repositories]\ncentral = {url}\n")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.stop()


def resolve(*coordinates):
    return _classpath.resolve(_classpath.parse(coordinates))


def names(*coordinates):
    return [jar.name for jar in resolve(*coordinates)]


def test_run_time_dependencies_follow_quietly(repository, capfd, caplog):
    repository.publish(
        "app",
        ("lib", "1", ""),
        ("driver", "1", "<scope>runtime</scope>"),
        ("absent1", "1", "<scope>test</scope>"),
        ("absent2", "1", "<scope>provided</scope>"),
        ("absent3", "1", "<optional>true</optional>"),
    )
    repository.publish("lib", ("base", "1", ""))
    repository.publish("driver")
    repository.publish("base")
    assert names("demo:app:1") == ["app-1.jar", "lib-1.jar", "driver-1.jar", "base-1.jar"]
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


def test_a_named_version_wins_over_a_dependencys(repository):
    repository.publish("app", ("lib", "1", ""))
    repository.publish("lib", version="2")
    assert names("demo:app:1", "demo:lib:2") == ["app-1.jar", "lib-2.jar"]


def test_classifier(repository):
    repository.publish("lib")
    repository.publish("lib", classifier="linux")
    assert names("demo:lib:1", "demo:lib:1:linux") == ["lib-1.jar", "lib-1-linux.jar"]


def test_an_artifact_with_no_jar_gives_its_dependencies(repository):
    repository.publish("all", ("lib", "1", ""), packaging="pom")
    repository.publish("lib")
    assert names("demo:all:1") == ["lib-1.jar"]


def test_two_versions_of_one_artifact_are_refused(repository):
    with pytest.raises(ValueError, match="both demo:lib:1 and demo:lib:2.*Remove one"):
        resolve("demo:lib:1", "demo:lib:2")


def test_a_version_range_is_settled_by_naming_a_version(repository):
    repository.publish("app", ("lib", "[1,3)", ""))
    repository.publish("lib", version="2")
    with pytest.raises(pybridge.BridgeError, match="Add 'demo:lib:<version>' to classpath"):
        resolve("demo:app:1")
    assert names("demo:app:1", "demo:lib:2") == ["app-1.jar", "lib-2.jar"]


def test_unknown_artifact(repository):
    with pytest.raises(pybridge.BridgeError, match="demo:typo:1.*tried central.*Check the spell"):
        pybridge.start(classpath="demo:typo:1")


def test_a_pom_that_fails_to_download_does_not_drop_dependencies_in_silence(repository):
    repository.publish("app", ("lib", "1", ""))
    repository.publish("lib", ("base", "1", ""))
    repository.statuses["/demo/lib/1/lib-1.pom"] = 503
    with pytest.raises(pybridge.BridgeError, match="demo:app:1: lib-1.pom.*HTTP 503"):
        resolve("demo:app:1")


def test_a_damaged_pom_is_reported(repository):
    repository.add("/demo/lib/1/lib-1.pom", b"<project")
    with pytest.raises(pybridge.BridgeError, match="demo:lib:1: jgo failed with ParseError"):
        resolve("demo:lib:1")


def test_without_jgo(monkeypatch):
    for name in ("jgo", "jgo.config"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(pybridge.BridgeError, match=r"demo:lib:1.*pybridge-jvm\[maven\]"):
        pybridge.start(classpath="demo:lib:1")


def test_the_cache_is_reused_with_no_network(repository):
    repository.publish("app", ("lib", "1", ""))
    repository.publish("lib")
    jars = resolve("demo:app:1")
    repository.requests.clear()
    assert resolve("demo:app:1") == jars
    assert repository.requests == []

    repository.stop()
    assert resolve("demo:app:1") == jars
    with pytest.raises(pybridge.BridgeError, match="not in the cache.*mirror") as caught:
        resolve("demo:app:2")
    assert "hunter2" not in f"{caught.value} {caught.value.__cause__}"


@pytest.mark.parametrize("fault", ["cut short", "altered"])
def test_a_bad_download_is_not_cached(repository, cache, fault):
    path = repository.publish("lib")
    whole = repository.files[path]
    if fault == "altered":
        repository.files[path] = whole[::-1]
    else:
        repository.halfway = path.__eq__
    with pytest.raises(pybridge.BridgeError, match="lib-1.jar is not in the cache"):
        resolve("demo:lib:1")
    assert list(cache.rglob("*.jar*")) == []

    repository.files[path] = whole
    repository.halfway = lambda path: False
    assert resolve("demo:lib:1")[0].read_bytes() == whole


def test_ranks_that_resolve_at_once_each_get_a_whole_jar(repository, cache):
    path = repository.publish("lib")
    # No rank can finish until all are half way, and none may take another's half for the jar.
    together = threading.Barrier(3, timeout=60)

    def wait_for_the_others(requested):
        if requested == path:
            together.wait()

    repository.halfway = wait_for_the_others
    script = (
        "import hashlib; from pybridge import _maven; (jar,) = _maven.fetch(['demo:lib:1']); "
        "print(hashlib.sha1(jar.read_bytes()).hexdigest(), end='')"
    )
    with ThreadPoolExecutor(3) as pool:
        ranks = [pool.submit(support.run, [sys.executable, "-c", script])]
        support.eventually(lambda: any(cache.rglob("*.jar*")))
        ranks += [pool.submit(support.run, [sys.executable, "-c", script]) for _ in range(2)]
    expected = repository.files[f"{path}.sha1"].decode()
    assert [(rank.result().stdout, rank.result().stderr) for rank in ranks] == [(expected, "")] * 3
    assert [file.name for file in cache.rglob("*.jar*")] == ["lib-1.jar"]


@pytest.mark.slow
def test_a_source_uses_libraries_from_maven_central(tmp_path, monkeypatch):
    monkeypatch.setenv("M2_REPO", str(tmp_path / "cache"))
    body = """
        try (var connection = java.sql.DriverManager.getConnection("jdbc:h2:mem:")) {
          batch.putStrings("versions", List.of(
              connection.getMetaData().getDatabaseProductVersion().split(" ")[0],
              org.apache.lucene.util.Version.LATEST.toString()));
        }"""
    support.write_source(tmp_path, "Versions", body)
    # Version is in lucene-core, which comes only as a dependency.
    script = """
        libraries = ["com.h2database:h2:2.4.240", "org.apache.lucene:lucene-analysis-common:9.12.3"]
        with pybridge.Loader("Versions.java", classpath=libraries) as loader:
            print(*next(iter(loader))["versions"])
    """
    result = support.run_script(tmp_path, script)
    assert (result.stdout, result.stderr) == ("2.4.240 9.12.3\n", "")
