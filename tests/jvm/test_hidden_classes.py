"""A caller that will not get the classes it named is refused, and no other caller is."""

import shutil
import uuid

import pytest

import pybridge
from pybridge._jvm import runtime
from pybridge._jvm.classpath import overlaps, running
from tests import support

from .test_classpath import make_jar


@pytest.fixture
def entry(tmp_path):
    """Makes a jar or a folder of classes, in a package that no other test uses."""
    package = f"p{uuid.uuid4().hex}"

    def make(name, others=(), **classes):
        files = {f"{package}/{key}.class": text for key, text in classes.items()} | dict(others)
        if name.endswith(".jar"):
            return make_jar(tmp_path / name, files)
        for file, text in files.items():
            (tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / file).write_text(text)
        return tmp_path / name

    make.package = package
    return make


def told(*classpath, source=None):
    try:
        runtime.start_for(source, classpath)
    except ValueError as error:
        return str(error)
    return ""


@pytest.mark.parametrize("first", ["old.jar", "old"])
@pytest.mark.parametrize("second", ["new.jar", "new"])
def test_a_class_hidden_by_a_different_earlier_one_is_refused(entry, first, second):
    old = entry(first, Same="1", Changed="1", Removed="1")
    new = entry(second, Same="1", Changed="2", Added="2")
    assert told(old) == ""
    for classpath in [new], [new], [new, old]:
        assert f"{new} is hidden by {old}: {entry.package}.Changed\n" in told(*classpath)
    assert told(old) == told(old, new) == ""


def test_copies_and_harmless_overlaps_are_silent(entry, tmp_path):
    harmless = ["module-info", "META-INF/versions/9/module-info", "org/pybridge/Shard"]
    harmless.append(f"{entry.package}/package-info")
    one, two = (
        entry(f"{name}.jar", {f"{file}.class": name for file in harmless}, Same="1", **{name: "1"})
        for name in ("One", "Two")
    )
    copy = shutil.copy(one, tmp_path / "copy.jar")
    assert told(one) == told(two) == told(copy) == told(entry("unpacked", Same="1")) == ""


def test_a_new_class_is_compared_only_with_the_one_that_wins(entry):
    patch, library = entry("patch", A="patched"), entry("library.jar", A="1", B="1")
    assert told(patch, library) == ""
    assert told(entry("again.jar", A="patched")) == ""
    assert f"{library} is hidden by {patch}" in told(library)


def test_two_versions_of_a_library_in_one_class_path_warn(entry, tmp_path):
    old, new = entry("lib/core-1.9.jar", A="1", B="1"), entry("lib/core-2.0.jar", A="2", B="2")
    with pytest.warns(UserWarning, match="Use one version") as caught:
        assert told(tmp_path / "lib/*") == ""
    assert f"{new} is hidden by {old}: 2 classes differ" in str(caught[0].message)


def test_hidden_classes_are_found_in_jars_that_a_manifest_brings(entry):
    old, new = entry("old.jar", A="1"), entry("new.jar", A="2")
    one, two = (
        entry(f"for-{jar.name}", {"META-INF/MANIFEST.MF": f"Class-Path: {jar.name}\n"})
        for jar in (old, new)
    )
    assert told(one) == ""
    assert f"{new} is hidden by {old}" in told(two)


def test_a_source_that_gets_a_class_loader_of_its_own_is_not_refused(entry):
    told(entry("old.jar", Source="1", Helper="1"))
    assert told(entry("new.jar", Source="2", Helper="2"), source=f"{entry.package}.Source") == ""
    assert "Helper" in told(
        entry("mixed.jar", Source="1", Helper="2"), source=f"{entry.package}.Source"
    )


def test_a_jar_that_is_gone_is_passed_over(entry):
    gone, new = entry("gone.jar", A="1"), entry("new.jar", A="2")
    with pytest.raises(ValueError, match="is hidden by"):
        overlaps.refuse([new], [gone, new], None)
    gone.unlink()
    overlaps.refuse([new], [gone, new], None)


def test_a_class_path_that_is_refused_is_not_added(entry):
    pybridge.start(entry("old.jar", A="1"))
    new = entry("new.jar", A="2")
    with pytest.raises(ValueError, match="Use one version"):
        pybridge.start(new)
    assert str(new) not in running.class_path()


@pytest.mark.slow
def test_a_second_version_of_jackson_is_refused_and_the_first_goes_on(tmp_path):
    version = "com.fasterxml.jackson.core.json.PackageVersion.VERSION.toString()"
    support.write_source(tmp_path, "Version", f'batch.putStrings("v", List.of({version}));')
    script = """
        for name in "core:2.9.10", "core:2.17.2", "databind:2.17.2", "core:2.9.10":
            classpath = f"com.fasterxml.jackson.core:jackson-{name}"
            try:
                (batch,) = pybridge.Loader("Version.java", classpath=classpath)
                print(*batch["v"])
            except ValueError as error:
                print(repr(error))
    """
    lines = support.run_script(tmp_path, script, M2_REPO=tmp_path / "cache").stdout.splitlines()
    assert lines[0] == lines[3] == "2.9.10"
    for line in lines[1:3]:
        assert "jackson-core-2.17.2.jar is hidden by" in line
        assert "jackson-core-2.9.10.jar: " in line
