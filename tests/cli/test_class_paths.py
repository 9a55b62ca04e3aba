"""``pybridge classpath``, and ``pybridge doctor --classpath``."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from pybridge._jvm import jdks
from tests import support

COMMAND = [sys.executable, "-m", "pybridge"]
AUTHOR = """
    import java.nio.file.Path;
    import java.util.List;
    import org.pybridge.*;
    import org.pybridge.arrow.*;

    class Author {
      public static void main(String[] args) throws Exception {
        var files = new ParquetSource(List.of(Path.of("a.parquet")));
        var arrow = new ArrowFile(Path.of("a.arrow"));
        for (BatchSource source : List.of(files, arrow)) {
          try (var rows = source.open(Shard.of(0, 1, 0, 0)); var batch = new Batch()) {
            rows.nextBatch(batch);
            System.out.println(batch.get("id").getLong(1));
          }
        }
      }
    }"""


def jar(path, classes):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in classes.items():
            archive.writestr(name, content)
    return path


def overlaps(cli, *classpath):
    words = [word for entry in classpath for word in ("--classpath", entry)]
    return cli("doctor", *words, "--json")["checks"]["classpath"]["overlaps"]


def test_an_author_compiles_and_runs_with_what_is_printed(cli, tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pa.table({"id": [4, 7]})
    pq.write_table(table, tmp_path / "a.parquet")
    with pa.ipc.new_file(tmp_path / "a.arrow", table.schema) as writer:
        writer.write_table(table)
    (tmp_path / "Author.java").write_text(AUTHOR)
    tools = jdks.find().home / "bin"
    support.run([tools / "javac", "-cp", cli("classpath").strip(), "Author.java"], cwd=tmp_path)
    everything = os.pathsep.join([".", cli("classpath", "--libraries").strip()])
    result = support.run([tools / "java", "-cp", everything, "Author"], cwd=tmp_path)
    assert result.stdout == "7\n7\n"
    assert "slf4j-nop" not in everything


def test_classpath_prints_each_named_jar_once_and_in_order(cli):
    assert cli("classpath", "core") == f"{jdks.own_jar()}\n"
    listed = cli("classpath", "spark", "arrow", "spark", "--json")["jars"]
    assert [Path(one).name for one in listed] == ["pybridge-spark.jar", "pybridge-arrow.jar"]


def test_the_class_path_needs_no_java_torch_or_jpype(tmp_path):
    for name in "torch", "jpype":
        (tmp_path / f"{name}.py").write_text("raise OSError")
    result = support.run([*COMMAND, "classpath", "core"], cwd=tmp_path, JAVA_HOME=tmp_path)
    assert (result.stdout, result.stderr) == (f"{jdks.own_jar()}\n", "")


@pytest.mark.slow
def test_doctor_names_the_classes_held_twice(cli, tmp_path):
    common = {"a/Same.class": "s", "module-info.class": "", "notes.txt": ""}
    old = jar(tmp_path / "old.jar", {**common, "a/Json.class": "1", "a/Old.class": ""})
    new = jar(tmp_path / "new.jar", {**common, "a/Json.class": "2", "module-info.class": "2"})
    assert overlaps(cli, old, new) == [
        {"used": str(old), "hidden": str(new), "different": ["a.Json"], "identical": ["a.Same"]}
    ]
    text = cli("doctor", "-cp", tmp_path / "*")
    assert "WARN   classpath  2 entries" in text
    assert f"{new} comes before {old}\n    1 different: a.Json\n    1 identical: a.Same" in text
    assert "ok     classpath  1 entry, and no class is held twice" in cli("doctor", "-cp", old)


def test_doctor_looks_in_folders_boot_jars_and_a_manifests_jars(cli, tmp_path):
    (tmp_path / "classes/a").mkdir(parents=True)
    (tmp_path / "classes/a/B.class").write_text("1")
    inner = jar(tmp_path / "inner.jar", {"a/B.class": "2"})
    boot = jar(tmp_path / "boot.jar", {"BOOT-INF/lib/packed.jar": inner.read_bytes()})
    app = jar(tmp_path / "app.jar", {"META-INF/MANIFEST.MF": "Class-Path: inner.jar\n"})
    found = overlaps(cli, tmp_path / "classes", boot, app)
    assert [(Path(one["hidden"]).name, one["different"]) for one in found] == [
        ("packed.jar", ["a.B"]),
        ("inner.jar", ["a.B"]),
    ]


@pytest.mark.slow
def test_doctor_counts_pybridges_own_jar_and_the_variable(cli, tmp_path, monkeypatch):
    copy = shutil.copy(jdks.own_jar(), tmp_path / "fat.jar")
    [found] = overlaps(cli, copy)
    assert (found["used"], found["different"]) == (str(jdks.own_jar()), [])
    assert "org.pybridge.Tensor" in found["identical"]
    monkeypatch.setenv("CLASSPATH", str(jar(tmp_path / "told.jar", {"A.class": "1"})))
    [found] = overlaps(cli, jar(tmp_path / "mine.jar", {"A.class": "2"}))
    assert (found["used"], found["different"]) == (str(tmp_path / "told.jar"), ["A"])


@pytest.mark.slow
def test_doctor_fails_on_an_entry_that_is_no_jar(cli, tmp_path):
    (tmp_path / "cut.jar").write_text("PK")
    for name, reason in ("cut.jar", "is not a jar"), ("gone.jar", "does not exist"):
        last = cli("doctor", "-cp", tmp_path / name, status=1).splitlines()[-1]
        assert last.startswith("FAILED classpath")
        assert reason in last
