"""A JVM that someone else started may have another pybridge jar on its class path."""

import zipfile

import pytest

from pybridge._jvm import jdks


@pytest.mark.parametrize("name", ["pybridge-0.1.0.jar", "application.jar"])
def test_a_jar_with_another_layout_is_refused(child, tmp_path, name):
    with zipfile.ZipFile(jdks.own_jar()) as own, zipfile.ZipFile(tmp_path / name, "w") as older:
        for entry in own.namelist():
            if "/internal/engine/" not in entry:
                older.writestr(entry, own.read(entry))
    result = child(f"""
        jpype.startJVM(classpath=[{name!r}])
        try:
            pybridge.start()
        except pybridge.JVMUnavailableError as error:
            print(error)
    """)
    assert "another build of pybridge" in result.stdout
    assert name in result.stdout
