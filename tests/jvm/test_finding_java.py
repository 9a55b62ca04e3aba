"""Each way of having the wrong Java gets what was found, what is needed and the remedy."""

import os
import shutil
import subprocess

import pytest

from pybridge import BridgeError, JVMUnavailableError, start
from pybridge._jvm import jdks
from tests import support
from tests.loader.test_errors import first_batch


def fake_java(folder, script):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/java").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin/java").chmod(0o755)
    return folder


def test_with_no_java_the_error_says_to_install_a_jdk(monkeypatch, tmp_path):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(JVMUnavailableError, match=r"No Java was found.*Install a JDK 17"):
        jdks.find()


def test_a_wrong_java_home_is_not_passed_over_for_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "gone"))
    with pytest.raises(JVMUnavailableError, match=r"JAVA_HOME leads to .*gone.*No such file"):
        jdks.find()


@pytest.mark.parametrize(("version", "major"), [("1.8.0_412", 8), ("11.0.23", 11)])
def test_a_java_older_than_17_is_refused(monkeypatch, tmp_path, version, major):
    fake_java(tmp_path, f"printf '    java.%s = %s\\n' home /old version {version} >&2")
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(JVMUnavailableError, match=rf"Java {major} .*needs 17 or later"):
        jdks.find()


def test_a_version_managers_shim_is_followed(monkeypatch, tmp_path, jdk):
    shim = fake_java(tmp_path, f'exec "{jdk}/bin/java" "$@"')
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(shim / "bin"))
    assert jdks.find().home == jdk.resolve()


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


@pytest.mark.parametrize(
    ("real", "launcher", "told"),
    [
        pytest.param("env/lib/jvm", "env/bin/java", "env", id="conda's prefix"),
        pytest.param("env/lib/jvm", "env/bin/java", "env/lib/jvm", id="conda activate"),
        pytest.param("keg/libexec/openjdk.jdk/Contents/Home", "keg/bin/java", "keg", id="Homebrew"),
        pytest.param("keg/libexec", "keg/bin/java", "keg", id="Homebrew on Linux"),
        pytest.param("store/lib/openjdk", "store/bin/java", "store", id="Nix"),
        pytest.param("java/current", "", "java/current", id="SDKMAN, asdf, jenv, default-java"),
        pytest.param("usr/lib/jvm/17", "usr/bin/java", "usr", id="/usr"),
    ],
)
def test_a_package_managers_jdk_layout_is_found(monkeypatch, tmp_path, jdk, real, launcher, told):
    link(tmp_path / real, jdk)
    if launcher:
        link(tmp_path / launcher, tmp_path / real / "bin/java")
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / told))
    monkeypatch.setenv("PATH", "")
    assert jdks.find().home == jdks.find(tmp_path / told).home == jdk.resolve()


def test_java_home_may_have_a_tilde_and_a_space(monkeypatch, tmp_path, jdk):
    link(tmp_path / "my jdk", jdk)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("JAVA_HOME", "~/my jdk/")
    assert jdks.find().home == jdk.resolve()


@pytest.mark.parametrize("inside", ["bin", "bin/java", "lib/server", ".."])
def test_a_path_near_a_jdk_is_not_taken_for_it(jdk, inside):
    with pytest.raises(JVMUnavailableError, match="does not run.*folder that holds bin/java"):
        jdks.find(jdk / inside)


def test_the_users_options_do_not_hide_the_jdk(monkeypatch, tmp_path, jdk):
    link(tmp_path / "jdk", jdk)
    for name in "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS":
        monkeypatch.setenv(name, "-XX:+NoSuchFlag")
    assert jdks.find(tmp_path / "jdk").home == jdk.resolve()


def test_an_empty_java_home_is_not_set(monkeypatch, jdk):
    monkeypatch.setenv("JAVA_HOME", "")
    monkeypatch.setenv("PATH", str(jdk / "bin"))
    assert (jdks.find().home, jdks.find().origin) == (jdk.resolve(), "the PATH")


def test_a_java_home_whose_java_is_a_wrapper_starts(child, tmp_path, jdk):
    # As macOS's /usr/bin/java, it would follow JAVA_HOME back to itself.
    home = fake_java(tmp_path / "usr", f'[ -z "$JAVA_HOME" ] && exec "{jdk}/bin/java" "$@"')
    script = """
        pybridge.start(jvm_args="-Xmx99m")
        print(jpype.JClass("java.lang.System").getProperty("java.home"))
    """
    assert child(script, JAVA_HOME=home).stdout == f"{jdk.resolve()}\n"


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


def test_options_that_come_too_late_are_refused_unless_they_size_memory():
    with pytest.warns(UserWarning, match="no longer apply: -Xmx3g"):
        start(jvm_args=["-Xmx3g"])
    with pytest.raises(JVMUnavailableError, match="no longer apply: -Duser.timezone=Asia/Tokyo"):
        start(jvm_args=["-Duser.timezone=Asia/Tokyo"])
    with pytest.raises(JVMUnavailableError, match="apply: -Xmx3g java_home='/elsewhere'"):
        start(jvm_args=["-Xmx3g"], java_home="/elsewhere")


@pytest.mark.slow
def test_a_jre_runs_classes_and_explains_a_source_file(tmp_path):
    jlink = shutil.which("jlink", path=jdks.find().home / "bin") or pytest.skip("no jlink")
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


@pytest.mark.slow
def test_a_class_built_for_a_newer_java_is_refused_with_both_versions(tmp_path):
    classes = support.javac(tmp_path / "out", support.write_source(tmp_path, "Future", ""))
    with open(classes / "Future.class", "r+b") as file:
        file.seek(7, os.SEEK_SET)
        file.write(bytes([99 + 44]))
    user = support.write_source(tmp_path / "user", "User", "new Future();", package="")
    user.write_text(user.read_text().replace("import java.util.*;", ""))
    for source in "Future", user:
        with pytest.raises(BridgeError, match=r"built for Java 99, and this JVM is Java \d+"):
            first_batch(source, classpath=classes)
