"""Each way of having the wrong Java gets what was found, what is needed and the remedy."""

import os
import shutil
import subprocess

import pytest

from pybridge import BridgeError, JVMUnavailableError, _jdk, start

from . import support
from .test_errors import first_batch


def fake_java(folder, script):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/java").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin/java").chmod(0o755)
    return folder


def test_no_java(monkeypatch, tmp_path):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(JVMUnavailableError, match=r"No Java was found.*Install a JDK 17"):
        _jdk.find()


def test_a_wrong_java_home_is_not_passed_over_for_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "gone"))
    with pytest.raises(JVMUnavailableError, match=r"JAVA_HOME leads to .*gone.*not a folder"):
        _jdk.find()


@pytest.mark.parametrize(("version", "major"), [("1.8.0_412", 8), ("11.0.23", 11)])
@pytest.mark.parametrize("has_release_file", [True, False])
def test_an_old_java(monkeypatch, tmp_path, version, major, has_release_file):
    fake_java(tmp_path, f"echo 'openjdk version \"{version}\"' >&2")
    if has_release_file:
        (tmp_path / "release").write_text(f'JAVA_VERSION="{version}"\n')
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(JVMUnavailableError, match=rf"Java {major} .*needs 17 or later"):
        _jdk.find()


def test_a_version_managers_shim_is_followed(monkeypatch, tmp_path, jdk):
    shim = fake_java(tmp_path, f'exec "{jdk}/bin/java" "$@"')
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(shim / "bin"))
    assert _jdk.find().home == jdk.resolve()


def test_a_bad_flag_is_an_error_and_a_second_try_works(child):
    result = child("""
        for flag in "-XX:+NoSuchFlag", "-Xmx1k", "-javaagent:gone.jar", "Xmx1g", "-cp a.jar":
            try:
                pybridge.start(jvm_args=flag)
            except pybridge.JVMUnavailableError as error:
                print(flag.split()[0] in str(error))
        pybridge.start(jvm_args=["--add-opens", "java.base/java.io=ALL-UNNAMED", "-Dword=a b"])
        print(jpype.JClass("java.lang.System").getProperty("word"))
    """)
    assert (result.stdout.splitlines(), result.stderr) == (["True"] * 5 + ["a b"], "")


def test_options_that_come_too_late_warn():
    with pytest.warns(UserWarning, match=r"no longer apply: -Xmx3g java_home='/elsewhere'"):
        start(jvm_args=["-Xmx3g"], java_home="/elsewhere")


@pytest.mark.slow
def test_a_jre_runs_classes_and_explains_a_source_file(tmp_path):
    jlink = shutil.which("jlink", path=_jdk.find().home / "bin") or pytest.skip("no jlink")
    modules = ["--add-modules", "java.se,jdk.unsupported,jdk.zipfs"]
    subprocess.run([jlink, *modules, "--output", tmp_path / "jre"], check=True)
    support.write_source(tmp_path, "Text", "")
    script = """
        print(len(list(fixture("Numbers", 3))))
        list(pybridge.Loader("Text.java"))
    """
    result = support.run_script(tmp_path, script, JAVA_HOME=tmp_path / "jre", status=1)
    assert result.stdout == "3\n"
    assert "JRE with no javac. Set JAVA_HOME to a full JDK" in result.stderr


def test_a_class_built_for_a_newer_java(tmp_path):
    classes = support.javac(tmp_path / "out", support.write_source(tmp_path, "Future", ""))
    with open(classes / "Future.class", "r+b") as file:
        file.seek(7, os.SEEK_SET)
        file.write(bytes([99 + 44]))
    user = support.write_source(tmp_path / "user", "User", "new Future();", package="")
    user.write_text(user.read_text().replace("import java.util.*;", ""))
    for source in "Future", user:
        with pytest.raises(BridgeError, match=r"built for Java 99, and this JVM is Java \d+"):
            first_batch(source, classpath=classes)
