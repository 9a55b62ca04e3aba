"""Class paths as people write them, and libraries that behave as under java -cp."""

import os
import zipfile

import pytest

from pybridge._jvm.classpath import entries
from tests.support import javac, write_source

PROBE = """
    ClassLoader context = Thread.currentThread().getContextClassLoader();
    batch.putStrings("seen", List.of(
        "" + ServiceLoader.load(Runnable.class).stream().count(),
        "" + java.util.concurrent.ForkJoinPool.commonPool()
            .submit(() -> ServiceLoader.load(Runnable.class).stream().count()).get(),
        new String(context.getResourceAsStream("note.txt").readAllBytes()),
        new String(ClassLoader.getSystemResourceAsStream("note.txt").readAllBytes()),
        getClass().getPackage().getImplementationVersion(),
        "" + System.getProperty("java.class.path").contains("probe.jar")));
"""


def make_jar(path, files=(), classes=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as jar:
        for name, text in dict(files).items():
            jar.writestr(name, text)
        for file in classes.rglob("*.class") if classes else ():
            jar.write(file, file.relative_to(classes))
    return path


def test_every_spelling_of_a_class_path_gives_its_entries(tmp_path, monkeypatch):
    a, b = (make_jar(tmp_path / "lib [x]" / name) for name in ("a.jar", "b.JAR"))
    (tmp_path / "lib [x]/notes.txt").touch()
    odd = make_jar(tmp_path / "12:30 build.jar")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert entries.parse("lib [x]/*") == [a, b]
    assert entries.parse(["~/lib [x]/*.jar", b, "."]) == [a, b, tmp_path]
    assert entries.parse(os.pathsep.join([str(a), "", "lib [x]/b.JAR"])) == [a, b]
    assert entries.parse(str(odd)) == [odd]
    assert entries.parse("com.h2database:h2:2.4.240") == ["com.h2database:h2:2.4.240"]
    assert entries.parse(["a:b:v1", "a:b:[1,2)"]) == ["a:b:v1", "a:b:[1,2)"]
    for name in "abc":
        (tmp_path / name).mkdir()
    assert entries.parse("a:b:c") == [tmp_path / name for name in "abc"]
    with pytest.raises(FileNotFoundError, match="'one.jar' does not exist"):
        entries.parse("one.jar:two.jar:3.jar")


@pytest.mark.slow
@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_jars_added_late_from_oddly_named_folders_load_in_full(child, tmp_path, locale):
    members = "public static class Service implements Runnable { public void run() {} }"
    classes = javac(tmp_path / "out", write_source(tmp_path, "Probe", PROBE, members, "late"))
    files = {
        "META-INF/MANIFEST.MF": "Implementation-Version: 4.2\nClass-Path: beside.jar\n",
        "META-INF/services/java.lang.Runnable": "late.Probe$Service",
    }
    folder = tmp_path / "données 数据 🙂 100%+#1"
    make_jar(folder / "probe.jar", files, classes)
    make_jar(folder / "beside.jar", {"note.txt": "note"})
    write_source(folder, "Uses", "new late.Probe().nextBatch(batch);")
    script = f"""
        list(fixture("Numbers", 1))
        for source in "late.Probe", "{folder}/Uses.java":
            for batch in pybridge.Loader(source, classpath="{folder}/probe.jar"):
                print(*batch["seen"])
    """
    result = child(script, LC_ALL=locale)
    assert (result.stdout, result.stderr) == ("1 1 note note 4.2 true\n" * 2, "")
