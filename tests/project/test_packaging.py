"""Wheels, sdists and git installs, built from a copy of the checkout and run outside it."""

import io
import os
import re
import shlex
import shutil
import sys
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pybridge
from pybridge._jvm import jdks, libraries
from tests import support
from tests.arrow.rows_support import save
from tests.project.test_docs import broken_links

pytestmark = pytest.mark.slow

JAR = "pybridge/pybridge.jar"
LINE = """
    Tensor x = batch.empty("x", DType.FLOAT32, 3, 1), y = batch.empty("y", DType.FLOAT32, 3, 1);
    x.put(0, new float[] {-1, 0, 1});
    y.put(0, new float[] {-1, 2, 5});"""
TRAIN = """
    import torch
    model = torch.nn.Linear(1, 1)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.3)
    with pybridge.Loader("Line.java") as loader:
        for epoch in range(50):
            for batch in loader:
                with batch:
                    optimiser.zero_grad()
                    torch.nn.functional.mse_loss(model(batch["x"]), batch["y"]).backward()
                    optimiser.step()
    print(pybridge.__file__)
    print(f"{model.weight.item():.2f} x + {model.bias.item():.2f}")
"""
AUTHOR = """
    import java.nio.file.Path;
    import java.util.List;
    import org.pybridge.*;
    import org.pybridge.arrow.*;

    public class Both implements BatchSource {
      public BatchIterator open(Shard shard) throws Exception {
        try (ArrowRows rows = new ArrowRows(List.of(Path.of("plain.arrow")))) {
          if (rows.size() != 2) throw new AssertionError();
        }
        return new ParquetSource(List.of(Path.of("a.parquet"))).open(shard);
      }
    }"""
READ_FILES = """
    from pybridge import Loader, sources
    for source in [
        ["Both.java"],
        [sources.parquet("a.parquet")],
        *([sources.arrow(f"{name}.arrow")] for name in ("plain", "lz4", "zstd")),
        ["org.pybridge.arrow.ArrowRows", [["plain.arrow"]]],
        ["org.pybridge.arrow.ArrowFile", ["zstd.arrow"]],
    ]:
        with Loader(*source, batch_size=2) as loader:
            assert [batch["id"].tolist() for batch in loader] == [[1, 2]]
    print(pybridge.__file__)
"""


def only(folder, *tools):
    """An environment with no other programs than these: no Gradle, and no JDK unless named."""
    folder.mkdir()
    for tool in tools:
        found = jdks.find().home / "bin" / tool if tool == "javac" else shutil.which(tool)
        (folder / tool).symlink_to(found)
    return {"PATH": folder, "JAVA_HOME": None, "PYTHONPATH": support.python_path() or None}


def build(source, output, *formats, status=0, **env):
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", output, *formats]
    return support.run([*command, source], cwd=output.parent, status=status, **env)


def install(requirement, target, **env):
    """Installs pybridge alone, so that it stands on this environment's torch."""
    flags = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    command = [sys.executable, "-m", "pip", "install", *flags, "--target", target, requirement]
    support.run(command, cwd=target.parent, deadline=240, **env)
    return target


def check_trains(site, folder):
    support.write_source(folder, "Line", LINE)
    home, fit = support.run_script(
        folder, TRAIN, PYTHONPATH=support.python_path(site)
    ).stdout.splitlines()
    assert home == str(site / "pybridge" / "__init__.py")
    assert fit == "3.00 x + 2.00"


def check_reads_files(site, folder, **env):
    table = pa.table({"id": [1, 2]})
    pq.write_table(table, folder / "a.parquet")
    for name in "plain", "lz4", "zstd":
        save(folder / f"{name}.arrow", table, compression=None if name == "plain" else name)
    (folder / "Both.java").write_text(AUTHOR)
    result = support.run_script(folder, READ_FILES, PYTHONPATH=site, **env)
    assert (result.stdout, result.stderr) == (f"{site}/pybridge/__init__.py\n", "")


def shipped(archive, name):
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            return wheel.read(name)
    with tarfile.open(archive) as sdist:
        return sdist.extractfile(f"{archive.name.removesuffix('.tar.gz')}/{name}").read()


def classes(jar):
    with zipfile.ZipFile(io.BytesIO(jar)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.endswith(".class")}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A git repository of the working tree, uncommitted changes included."""
    folder = tmp_path_factory.mktemp("checkout")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in support.run(listing, cwd=support.ROOT).stdout.split("\0"):
        if (support.ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(support.ROOT / name, folder / name)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        support.run([*git, *command], cwd=folder)
    return folder


@pytest.fixture(scope="module")
def archives(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archives")
    build(checkout, folder / "dist", "--wheel", "--sdist", **only(folder / "bin", "javac"))
    return {"wheel": next(folder.glob("dist/*.whl")), "sdist": next(folder.glob("dist/*.tar.gz"))}


@pytest.fixture(scope="module")
def from_git(checkout, tmp_path_factory):
    """An install where javac is the only Java tool."""
    folder = tmp_path_factory.mktemp("git")
    env = only(folder / "bin", "git", "javac")
    return install(f"git+{checkout.as_uri()}", folder / "site", **env)


@pytest.fixture
def built_checkout(checkout, archives, tmp_path):
    """A checkout to edit, with the jar of its sources as they are now."""
    folder = shutil.copytree(checkout, tmp_path / "edited")
    assert (folder / JAR).is_file()
    return folder


def test_the_package_and_pyproject_have_the_same_version():
    project = (support.ROOT / "pyproject.toml").read_text()
    assert re.findall(r'^version = "(.+)"', project, re.M) == [pybridge.__version__]


@pytest.mark.parametrize("kind", ["wheel", "sdist"])
def test_archive_carries_the_jar_and_the_typing_marker(archives, kind):
    assert "org/pybridge/Tensor.class" in classes(shipped(archives[kind], JAR))
    arrow = shipped(archives[kind], "pybridge/pybridge-arrow.jar")
    assert "org/pybridge/arrow/ArrowRows.class" in classes(arrow)
    spark = shipped(archives[kind], "pybridge/pybridge-spark.jar")
    assert "org/pybspark/internal/pipeline/Shaper.class" in classes(spark)
    with zipfile.ZipFile(io.BytesIO(spark)) as jar:
        named = jar.read("META-INF/services/org.apache.spark.sql.sources.DataSourceRegister")
    assert named.decode().strip().replace(".", "/") + ".class" in classes(spark)
    assert shipped(archives[kind], "pybridge/py.typed") == b""


@pytest.mark.parametrize("kind", ["wheel", "sdist"])
def test_archive_carries_the_pinned_jars(archives, kind):
    for jar in (jar for name in libraries.SETS for jar in libraries.jars(name)):
        assert shipped(archives[kind], f"pybridge/jars/{jar.name}") == jar.read_bytes()


def test_each_jar_in_the_wheel_has_its_licence(archives):
    with zipfile.ZipFile(archives["wheel"]) as wheel:
        names = "\n".join(wheel.namelist())
    licensed = re.findall(r"^pybridge/jars/licenses/(.+)/LICENSE", names, re.M)
    assert set(licensed) == {jar.stem for name in libraries.SETS for jar in libraries.jars(name)}


def test_wheel_holds_only_the_package_and_suits_every_platform(archives):
    name = f"pybridge_jvm-{pybridge.__version__}"
    assert archives["wheel"].name == f"{name}-py3-none-any.whl"
    with zipfile.ZipFile(archives["wheel"]) as wheel:
        tops = {entry.split("/")[0] for entry in wheel.namelist()}
    assert tops == {"pybridge", f"{name}.dist-info"}


def test_the_wheel_has_the_manual_and_its_help_says_where(built_checkout, tmp_path):
    (built_checkout / "examples/project/build").mkdir()
    (built_checkout / "examples/project/build/readings.jar").touch()
    env = only(tmp_path / "bin")
    build(built_checkout, tmp_path / "dist", "--wheel", **env)
    site = install(next(tmp_path.glob("dist/*.whl")), tmp_path / "site", **env)
    command = [sys.executable, "-m", "pybridge", "--help"]
    shown = support.run(command, cwd=tmp_path, PYTHONPATH=support.python_path(site)).stdout
    manual = site / "pybridge" / "manual"
    assert f"{manual}/README.md" in shown
    for page in manual.rglob("*.md"):
        assert not broken_links(page)
    assert not (manual / "examples/project/build").exists()


@pytest.mark.parametrize("kind", ["wheel", "sdist"])
def test_archive_installs_with_no_jdk_or_repository_and_trains(archives, kind, tmp_path):
    env = {**only(tmp_path / "bin"), "PYBRIDGE_MAVEN_MIRROR": (tmp_path / "empty").as_uri()}
    site = install(archives[kind], tmp_path / "site", **env)
    check_trains(site, tmp_path)
    check_reads_files(site, tmp_path)


def test_the_wheel_alone_resolves_coordinates(archives, tmp_path):
    site = install(archives["wheel"], tmp_path / "site", **only(tmp_path / "bin"))
    script = """
        pybridge.start("org.apache.commons:commons-math3:3.6.1")
        primes = jpype.JClass("org.apache.commons.math3.primes.Primes")
        print(pybridge.__file__, primes.nextPrime(90))
    """
    empty = {"XDG_CACHE_HOME": tmp_path / "cache", "M2_REPO": tmp_path / "m2"}
    result = support.run_script(tmp_path, script, PYTHONPATH=support.python_path(site), **empty)
    assert (result.stdout, result.stderr) == (f"{site}/pybridge/__init__.py 97\n", "")


def test_the_wheel_alone_reads_arrow_and_parquet(archives, jdk, tmp_path):
    site = install(archives["wheel"], tmp_path / "site", **only(tmp_path / "bin"))
    empty = {"XDG_CACHE_HOME": tmp_path / "cache", "M2_REPO": tmp_path / "m2"}
    check_reads_files(site, tmp_path, JAVA_HOME=jdk, **empty)
    assert not (tmp_path / "cache/pybridge").exists()


def test_git_install_needs_only_javac(from_git, tmp_path):
    check_trains(from_git, tmp_path)
    check_reads_files(from_git, tmp_path)


def test_git_install_uses_gradle_and_gets_the_same_classes(checkout, from_git, tmp_path):
    env = only(tmp_path / "bin", "git")
    log, gradle = tmp_path / "gradle.log", tmp_path / "bin" / "gradle"
    real = ["exec", "env", f"JAVA_HOME={jdks.find().home}", str(support.ROOT / "tools" / "gradle")]
    gradle.write_text(
        f'#!/bin/sh\necho "$@" >> {shlex.quote(str(log))}\n'
        f'export PATH={shlex.quote(os.environ["PATH"])}\n{shlex.join(real)} "$@"\n'
    )
    gradle.chmod(0o755)
    site = install(f"git+{checkout.as_uri()}", tmp_path / "site", **env)

    assert "--no-daemon --quiet :jar" in log.read_text()
    by_gradle, by_javac = (classes((home / JAR).read_bytes()) for home in (site, from_git))
    assert by_gradle.keys() == by_javac.keys()
    assert [name for name in by_gradle if by_gradle[name] != by_javac[name]] == []
    check_trains(site, tmp_path)


@pytest.mark.parametrize("kind", ["wheel", "sdist"])
def test_a_stale_jar_is_rebuilt(built_checkout, kind, tmp_path):
    source = built_checkout / "java/src/main/java/org/pybridge/Shard.java"
    source.write_bytes(source.read_bytes() + b"final class Added {}\n")
    os.utime(source, (1e9, 1e9))  # Older than the jar: only its contents tell of the change.
    build(built_checkout, tmp_path / "dist", f"--{kind}", **only(tmp_path / "bin", "javac"))
    (archive,) = (tmp_path / "dist").iterdir()
    assert "org/pybridge/Added.class" in classes(shipped(archive, JAR))


@pytest.mark.parametrize(
    ("tools", "message"), [([], "Install a JDK 17"), (["javac"], "Broken.java:1")]
)
def test_a_stale_jar_that_cannot_be_rebuilt_is_not_shipped(
    built_checkout, tools, message, tmp_path
):
    (built_checkout / "java/src/main/java/org/pybridge/Broken.java").write_text("class {")
    env = only(tmp_path / "bin", *tools)
    result = build(built_checkout, tmp_path / "dist", "--wheel", status=1, **env)
    assert message in result.stdout + result.stderr
    assert list(tmp_path.glob("dist/*")) == []
