"""A source built outside pybridge against its jar: with Gradle, Maven and sbt, and in Kotlin."""

import os
import re
import shlex
import shutil
import sys
import textwrap
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

import pybridge
from pybridge._jvm import jdks
from tests import support

pytestmark = pytest.mark.slow

KOTLIN = """
package example

import org.pybridge.*

class Squares(private val count: Int) : BatchSource {
    override fun open(shard: Shard): BatchIterator {
        val chunks = shard.select((0 until count).chunked(2)).iterator()
        return BatchIterator { batch ->
            if (!chunks.hasNext()) return@BatchIterator false
            val chunk = chunks.next()
            val squares = chunk.map { it * it }.toIntArray()
            batch.empty("square", DType.INT64, chunk.size.toLong()).put(0, squares)
            batch.putStrings("name", chunk.map { "n$it" })
            true
        }
    }
}
"""


GRADLE = [support.ROOT / "tools" / "gradle", "--quiet"]
PROJECT = support.ROOT / "examples" / "project"
REPORT = "TEST-com.example.WindowsTest.xml"
#: For each tool: its build file, the jar, and JUnit's report.
TOOLS = {
    "gradle": ("build.gradle.kts", "build/libs/readings.jar", f"build/test-results/test/{REPORT}"),
    "mvn": ("pom.xml", "target/readings-1.jar", f"target/surefire-reports/{REPORT}"),
    "sbt": ("build.sbt", "target/readings-1.jar", None),
}
MANUAL = (support.ROOT / "docs" / "java.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    publish = [*GRADLE, f"-Dmaven.repo.local={folder}", ":publishToMavenLocal"]
    support.run(publish, cwd=support.ROOT, deadline=240)
    return folder


def published(repository, suffix):
    version = pybridge.__version__
    return repository / "org/pybridge/pybridge" / version / f"pybridge-{version}{suffix}"


@pytest.mark.parametrize(
    ("suffix", "entry"),
    [
        (".jar", "org/pybridge/Tensor.class"),
        ("-sources.jar", "org/pybridge/Tensor.java"),
        ("-javadoc.jar", "org/pybridge/Tensor.html"),
    ],
)
def test_classes_sources_and_javadoc_are_published(repository, suffix, entry):
    with zipfile.ZipFile(published(repository, suffix)) as jar:
        assert entry in jar.namelist()


def test_published_jar_has_no_dependencies(repository):
    pom = ElementTree.parse(published(repository, ".pom"))
    assert pom.findtext("{*}artifactId") == "pybridge"
    assert pom.findall("{*}dependencies/{*}dependency") == []


@pytest.mark.parametrize(
    ("language", "tool"), [("kotlin", "gradle"), ("xml", "mvn"), ("scala", "sbt")]
)
def test_the_manual_shows_what_the_project_does(language, tool):
    [shown] = re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.M | re.S)
    built = (PROJECT / TOOLS[tool][0]).read_text()
    assert shown in built or textwrap.indent(shown, "    ") in built


@pytest.mark.parametrize("tool", TOOLS)
def test_project_builds_by_the_manual_and_trains(tool, tmp_path):
    if tool != "gradle" and not shutil.which(tool):
        pytest.skip(f"no {tool} on the PATH")
    ignore = shutil.ignore_patterns("build", ".gradle", "project", "target")
    project = shutil.copytree(PROJECT, tmp_path / "project", ignore=ignore)
    # With the same settings it shares the checkout's daemon, and starts no second one.
    shutil.copy(support.ROOT / "gradle.properties", project)
    [command] = re.findall(rf"^\| \w+ \| `({tool} .+?)`", MANUAL, re.M)
    folders = [Path(sys.executable).parent, os.environ["PATH"]]
    command = re.sub("^gradle", shlex.join(map(str, GRADLE)), command)
    path = os.pathsep.join(map(str, folders))
    support.run(["sh", "-c", command], cwd=project, deadline=280, PATH=path)

    _, jar, report = TOOLS[tool]
    if report:
        suite = ElementTree.parse(project / report).getroot()
        assert int(suite.get("tests")) > 0
        assert [suite.get(name) for name in ("failures", "errors", "skipped")] == ["0", "0", "0"]
    out = support.run([sys.executable, project / "train.py", project / jar], cwd=tmp_path).stdout
    errors = [float(error) for error in re.findall(r"mean squared error (\S+)", out)]
    assert len(errors) == 5
    assert errors[-1] < errors[0] / 20


def test_a_kotlin_source_builds_on_the_published_jar_and_loads(repository, tmp_path):
    (tmp_path / "Squares.kt").write_text(KOTLIN)
    (stdlib,) = (support.ROOT / "build/deps/kotlin").glob("kotlin-stdlib-*.jar")
    java = [jdks.find().home / "bin" / "java", "-cp", support.deps("kotlin")]
    compiler = ["org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-no-stdlib", "-no-reflect"]
    libraries = os.pathsep.join(map(str, [stdlib, published(repository, ".jar")]))
    options = ["-jvm-target", "17", "-cp", libraries, "-d", "squares.jar"]
    support.run([*java, *compiler, *options, "Squares.kt"], cwd=tmp_path, deadline=180)
    script = f"""
        classpath = ["squares.jar", {str(stdlib)!r}]
        with pybridge.Loader("example.Squares", [5], classpath=classpath, workers=2) as loader:
            for batch in loader:
                print(batch["square"].tolist(), *batch["name"])
    """
    out = support.run_script(tmp_path, script).stdout
    assert out.splitlines() == ["[0, 1] n0 n1", "[4, 9] n2 n3", "[16] n4"]
