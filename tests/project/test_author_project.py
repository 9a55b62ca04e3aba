"""A source built outside pybridge against its published jar, in Java and in Kotlin."""

import os
import re
import shutil
import sys
import zipfile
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


def gradle(folder, repository, *tasks):
    command = [support.ROOT / "tools" / "gradle", "--quiet", f"-Dmaven.repo.local={repository}"]
    support.run([*command, *tasks], cwd=folder, deadline=240)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    gradle(support.ROOT, folder, ":publishToMavenLocal")
    return folder


@pytest.fixture(scope="module")
def project(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("author") / "project"
    ignore = shutil.ignore_patterns("build", ".gradle")
    shutil.copytree(support.ROOT / "examples" / "project", folder, ignore=ignore)
    # With the same settings it shares the checkout's daemon, and starts no second one.
    shutil.copy(support.ROOT / "gradle.properties", folder)
    gradle(folder, repository, "build")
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


def test_project_tests_its_source_in_junit(project):
    report = project / "build/test-results/test/TEST-com.example.WindowsTest.xml"
    suite = ElementTree.parse(report).getroot()
    assert int(suite.get("tests")) > 0
    assert [suite.get(name) for name in ("failures", "errors", "skipped")] == ["0", "0", "0"]


def test_project_trains_from_its_built_jar(project, tmp_path):
    out = support.run([sys.executable, project / "train.py"], cwd=tmp_path).stdout
    errors = [float(error) for error in re.findall(r"mean squared error (\S+)", out)]
    assert len(errors) == 5
    assert errors[-1] < errors[0] / 20


def test_kotlin_source(repository, tmp_path):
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
