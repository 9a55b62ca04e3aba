"""Maven coordinates in classpath give the jars that mvn gives, and are cached."""

import fcntl
import os
import pty
import re
import shutil
import struct
import subprocess
import sys
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import pybridge
from tests import support

from .maven_repository import Handler, mirror, names, resolve, write_settings

pytest_plugins = ["tests.jvm.maven_repository"]

FETCH = [sys.executable, "-m", "pybridge", "fetch"]


def forbid_children(monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", lambda *args, **options: pytest.fail(str(args)))


def test_the_run_time_class_path_comes_quietly_in_mavens_order(repository, capfd, recwarn):
    excluded = "<exclusion><groupId>demo</groupId><artifactId>absent4</artifactId></exclusion>"
    repository.publish(
        "app",
        ("lib", "1", f"<exclusions>{excluded}</exclusions>"),
        ("driver", "1", "<scope>runtime</scope>"),
        ("absent1", "1", "<scope>test</scope>"),
        ("absent2", "1", "<scope>provided</scope>"),
        ("absent3", "1", "<optional>true</optional>"),
        ("named", "1", ""),
    )
    repository.publish("lib", ("base", "1", ""), ("absent4", "1", ""))
    for name in "driver", "base":
        repository.publish(name)
    repository.publish("named", version="v2")
    repository.publish("named", version="v2", classifier="linux")
    repository.publish("all", ("part", "1", ""), packaging="pom")
    repository.publish("part")
    assert names("demo:app:1", "demo:named:v2", "demo:named:v2:linux", "demo:all:1") == [
        *("app-1.jar", "lib-1.jar", "base-1.jar", "driver-1.jar"),
        *("named-v2.jar", "named-v2-linux.jar", "part-1.jar"),
    ]
    assert (*capfd.readouterr(), len(recwarn)) == ("", "", 0)


@pytest.mark.slow
def test_relocations_are_followed(repository):
    moved = "<distributionManagement><relocation>{}</relocation></distributionManagement>".format
    repository.publish("old", packaging="pom", more=moved("<artifactId>new</artifactId>"))
    repository.publish("new", ("lib", "1", ""))
    repository.publish("lib", packaging="pom", more=moved("<version>2</version>"))
    repository.publish("lib", version="2")
    assert names("demo:old:1") == ["new-1.jar", "lib-2.jar"]


def test_two_versions_of_one_artifact_are_refused(repository):
    with pytest.raises(ValueError, match="both demo:lib:1 and demo:lib:2.*Remove one"):
        resolve("demo:lib:1", "demo:lib:2")


@pytest.mark.slow
def test_a_range_gives_its_latest_version_and_is_looked_up_daily(repository, home, monkeypatch):
    repository.publish("app", ("lib", "[1,3)", ""))
    for version in "1", "2", "3":
        repository.publish("lib", version=version)
    assert names("demo:app:[1,)") == ["app-1.jar", "lib-2.jar"]
    repository.publish("lib", version="2.5")
    with monkeypatch.context() as patch:
        forbid_children(patch)
        assert names("demo:app:[1,)") == ["app-1.jar", "lib-2.jar"]

    # A day passes: for Maven's record of its last look, and for pybridge's.
    for status in home.rglob("resolver-status.properties"):
        status.unlink()
    for listing in home.rglob("maven-metadata-*.xml"):
        os.utime(listing, (1e9, 1e9))
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 26 * 3600)
    assert names("demo:app:[1,)") == ["app-1.jar", "lib-2.5.jar"]
    repository.stop()
    assert names("demo:app:[1,)") == ["app-1.jar", "lib-2.5.jar"]


@pytest.mark.slow
def test_a_range_that_one_repository_could_not_answer_warns(serve, home):
    failing, other = serve(), serve()
    failing.statuses["/demo/lib/maven-metadata.xml"] = 500
    other.publish("lib")
    (home / "jgo.conf").write_text(f"[repositories]\ncorp = {failing.url}\ncentral = {other.url}")
    with pytest.warns(UserWarning, match="'corp' did not list its versions of demo:lib"):
        assert names("demo:lib:[1,)") == ["lib-1.jar"]


@pytest.mark.slow
def test_a_published_snapshot_resolves_by_its_timestamp(repository, home):
    (home / "jgo.conf").write_text(f"[repositories]\nsnapshots = {repository.url}")
    jar = repository.publish("lib", version="1-SNAPSHOT")
    for path in jar, jar.replace(".jar", ".pom"):
        stamped = path.replace("SNAPSHOT.", "20240101.000000-7.")
        repository.add(stamped, repository.files.pop(path))
    latest = (
        "<snapshot><timestamp>20240101.000000</timestamp><buildNumber>7</buildNumber></snapshot>"
    )
    listing = f"<metadata><versioning>{latest}</versioning></metadata>"
    repository.add("/demo/lib/1-SNAPSHOT/maven-metadata.xml", listing.encode())
    assert names("demo:lib:1-SNAPSHOT") == ["lib-1-SNAPSHOT.jar"]


@pytest.mark.slow
def test_a_snapshot_that_is_installed_again_is_read_again(repository, home):
    repository.publish("lib")
    for dependencies, more in ([], []), ([("lib", "1", "")], ["lib-1.jar"]):
        jar = repository.publish("app", *dependencies, version="1-SNAPSHOT")
        for path in jar, jar.replace(".jar", ".pom"):
            installed = home / ".m2/repository" / path[1:]
            installed.parent.mkdir(parents=True, exist_ok=True)
            installed.write_bytes(repository.files.pop(path))
        assert names("demo:app:1-SNAPSHOT") == ["app-1-SNAPSHOT.jar", *more]


@pytest.mark.slow
def test_an_unknown_artifact_is_named_with_its_repository(repository):
    with pytest.raises(pybridge.BridgeError, match="demo:typo:1.* in corp.*Check the spelling"):
        pybridge.start(classpath="demo:typo:1")


@pytest.mark.slow
def test_a_pom_that_fails_to_download_does_not_drop_dependencies_in_silence(repository):
    repository.publish("app", ("lib", "1", ""))
    repository.publish("lib", ("base", "1", ""))
    repository.statuses["/demo/lib/1/lib-1.pom"] = 500
    with pytest.raises(pybridge.BridgeError, match="demo:app:1.*demo:lib:pom:1.*500.*Try again"):
        resolve("demo:app:1")


@pytest.mark.slow
def test_a_damaged_or_missing_pom_warns_each_time(repository):
    repository.publish("one")
    repository.publish("two")
    repository.add("/demo/one/1/one-1.pom", b"<project")
    del repository.files["/demo/two/1/two-1.pom"]
    for _ in range(2):
        with pytest.warns(UserWarning, match="what it depends on is unknown") as caught:
            assert names("demo:one:1", "demo:two:1") == ["one-1.jar", "two-1.jar"]
        assert sorted(str(one.message).split(",")[0] for one in caught) == [
            "The POM of demo:one:1 is invalid",
            "The POM of demo:two:1 is missing",
        ]


@pytest.mark.slow
def test_the_cache_is_reused_with_no_network(repository, home, monkeypatch):
    repository.publish("app", ("lib", "1", ""))
    repository.publish("lib")
    jars = resolve("demo:app:1")
    repository.stop()
    with monkeypatch.context() as patch:
        forbid_children(patch)
        assert resolve("demo:app:1") == jars
    write_settings(mirror(repository.url).replace("corp", "renamed"))
    assert resolve("demo:lib:1") == jars[1:]
    with pytest.raises(pybridge.BridgeError, match="not in the cache.*mirror"):
        resolve("demo:app:2")

    copy = shutil.copytree(home / ".m2/repository", home / "copy", copy_function=shutil.copy)
    monkeypatch.setenv("M2_REPO", str(copy))
    assert resolve("demo:app:1") == [copy / "demo/app/1/app-1.jar", copy / "demo/lib/1/lib-1.jar"]


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["cut short", "altered"])
def test_a_bad_download_is_not_cached(repository, home, monkeypatch, fault):
    monkeypatch.setenv("MAVEN_ARGS", "--strict-checksums")
    path = repository.publish("lib")
    whole = repository.files[path]
    if fault == "altered":
        repository.files[path] = whole[::-1]
    else:
        repository.cut_short.add(path)
    with pytest.raises(pybridge.BridgeError, match="demo:lib:jar:1.*(Checksum|Premature end)"):
        resolve("demo:lib:1")
    assert list(home.rglob("*.jar")) == []

    repository.files[path] = whole
    repository.cut_short.clear()
    monkeypatch.delenv("MAVEN_ARGS")
    del repository.files[f"{path}.sha1"]  # A repository need not publish one.
    assert resolve("demo:lib:1")[0].read_bytes() == whole


@pytest.mark.slow
def test_a_wrong_checksum_warns_until_the_file_is_fetched_again(repository, home):
    path = repository.publish("lib")
    whole, repository.files[path] = repository.files[path], b"altered"
    for _ in range(2):
        with pytest.warns(UserWarning, match="lib-1.jar does not match.*--strict-checksums"):
            (jar,) = resolve("demo:lib:1")
    repository.files[path] = whole
    jar.unlink()
    assert resolve("demo:lib:1")[0].read_bytes() == whole


@pytest.mark.slow
def test_a_passing_failure_is_retried_as_the_options_say(repository, monkeypatch):
    option = "-Daether.connector.http.retryHandler"
    monkeypatch.setenv("MAVEN_ARGS", f"{option}.interval=10")
    for name, status in ("busy", 429), ("down", 503), ("gone", None):
        repository.hiccups[repository.publish(name)] = status
    assert len(resolve("demo:busy:1", "demo:down:1", "demo:gone:1")) == 3
    assert repository.hiccups == {}

    monkeypatch.setenv("MAVEN_ARGS", f"{option}.count=0")
    repository.hiccups[repository.publish("lib")] = 503
    with pytest.raises(pybridge.BridgeError, match="demo:lib:jar:1.*503"):
        resolve("demo:lib:1")


@pytest.mark.slow
def test_the_update_option_looks_a_range_up_each_time(repository, monkeypatch):
    monkeypatch.setenv("MAVEN_ARGS", "-U")
    for version in "1", "2":
        repository.publish("lib", version=version)
        assert names("demo:lib:[1,)") == [f"lib-{version}.jar"]


@pytest.mark.slow
def test_eight_ranks_fetch_each_file_once_and_then_need_no_network(repository, home, monkeypatch):
    repository.publish("app", ("lib", "1", ""))
    repository.publish("lib")
    with ThreadPoolExecutor(8) as pool:
        ranks = list(pool.map(support.run, [[*FETCH, "demo:app:1"]] * 8))
    told = f"classpath: 2 jars in {home}/.m2/repository/demo\n"
    assert [(rank.stdout, rank.stderr) for rank in ranks] == [(told, "")] * 8
    assert len(repository.requests) == len(set(repository.requests))
    forbid_children(monkeypatch)
    assert names("demo:app:1") == ["app-1.jar", "lib-1.jar"]


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar(repository, monkeypatch):
    repository.publish("lib")
    answer = Handler.do_GET
    monkeypatch.setattr(Handler, "do_GET", lambda self: time.sleep(0.5) or answer(self))
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    options = {"stdout": subprocess.DEVNULL, "stderr": terminal, "timeout": 90, "check": True}
    subprocess.run([*FETCH, "demo:lib:1"], env=support.child_env(), **options)
    os.close(terminal)
    shown = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as output:
        while block := output.read(4096):
            shown += block
    assert re.search(rb"Fetching jars: [\d.]+kB", shown)


@pytest.mark.slow
def test_a_source_uses_libraries_from_maven_central(child, tmp_path):
    body = """
        try (var connection = java.sql.DriverManager.getConnection("jdbc:h2:mem:")) {
          batch.putStrings("versions", List.of(
              connection.getMetaData().getDatabaseProductVersion().split(" ")[0],
              org.apache.lucene.util.Version.LATEST.toString(),
              "" + ClassLoader.getSystemResource("org/eclipse/aether/RepositorySystem.class")));
        }"""
    support.write_source(tmp_path, "Versions", body)
    # Version is in lucene-core, which comes only as a dependency.
    script = """
        libraries = ["com.h2database:h2:2.4.240", "org.apache.lucene:lucene-analysis-common:9.12.3"]
        with pybridge.Loader("Versions.java", classpath=libraries) as loader:
            print(*next(iter(loader))["versions"])
    """
    result = child(script, M2_REPO=tmp_path / "dépôt 数据", XDG_CACHE_HOME=tmp_path)
    assert (result.stdout, result.stderr) == ("2.4.240 9.12.3 null\n", "")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("mvn"), reason="Maven is not installed")
def test_the_jars_are_those_of_mvn(tmp_path, monkeypatch):
    coordinates = [
        "mysql:mysql-connector-java:8.0.33",  # Relocated.
        "io.grpc:grpc-netty:1.58.0",  # Asks for ranges.
        "org.openjfx:javafx-base:17.0.2",  # A profile picks the platform's jar.
        "com.fasterxml.jackson.core:jackson-databind:2.17.2",  # Imports a BOM.
        "org.apache.commons:commons-lang3:[3.10,3.13)",
    ]
    one = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
    listed = "".join(one.format(*text.split(":")) + "</dependency>" for text in coordinates)
    (tmp_path / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId><version>1</version>"
        f"<artifactId>demo</artifactId><dependencies>{listed}</dependencies></project>"
    )
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
    options = ["--batch-mode", "-DincludeScope=runtime", "-Dmdep.outputFile=jars.txt"]
    support.run(["mvn", *options, goal], cwd=tmp_path, deadline=240)
    expected = (tmp_path / "jars.txt").read_text().split(os.pathsep)
    monkeypatch.setenv("M2_REPO", str(tmp_path / "cache"))
    assert names(*coordinates) == [os.path.basename(jar) for jar in expected]
