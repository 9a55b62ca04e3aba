"""A new loader never runs an older form of a class than the one on disk."""

import os
import uuid

import pytest

import pybridge
from pybridge._jvm import runtime
from tests.support import javac, write_source

from .test_classpath import make_jar


class Project:
    """A source that says a word of its own, and one of a class that its helper uses."""

    def __init__(self, folder):
        self.folder, self.package = folder, f"p{uuid.uuid4().hex}"
        self.source = f"{self.package}.Main"

    def build(self, form, own="a", deep="b"):
        """Returns the folder or the jar."""
        body = f'batch.putStrings("said", List.of("{own}" + Helper.word()));'
        main = write_source(self.folder / "src", "Main", body, package=self.package)
        helper = main.with_name("Helper.java")
        helper.write_text(f"""package {self.package};
            public class Helper {{ public static String word() {{ return Deep.word(1L << 40); }} }}
            class Deep {{ static String word(long unused) {{ return "{deep}"; }} }}""")
        classes = javac(self.folder / "classes", main, helper)
        return classes if form == "folder" else make_jar(self.folder / "app.jar", classes=classes)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "_common", dict(runtime._common))
    return Project(tmp_path)


def said(source, classpath=()):
    with pybridge.Loader(source, classpath=classpath) as loader:
        return [batch["said"][0] for batch in loader]


@pytest.mark.parametrize("form", ["jar", "folder"])
@pytest.mark.parametrize(("change", "given_to"), [("own", "loader"), ("deep", "start")])
@pytest.mark.slow
def test_a_class_that_has_changed_is_refused(project, form, change, given_to):
    classpath = project.build(form)
    if given_to == "start":
        pybridge.start(classpath)
        classpath = ()
    assert said(project.source, classpath) == ["ab"]
    project.build(form, **{change: "new"})
    for _ in range(2):
        with pytest.raises(ValueError, match=r"\.(jar|class) has changed since.*Restart Python"):
            said(project.source, classpath)


@pytest.mark.parametrize("form", ["jar", "folder"])
@pytest.mark.slow
def test_a_build_that_changes_nothing_is_accepted(project, form):
    assert said(project.source, project.build(form)) == ["ab"]
    os.utime(again := project.build(form), (0, 0))
    assert said(project.source, again) == ["ab"]


@pytest.mark.slow
def test_a_source_file_is_refused_if_a_class_that_it_uses_has_changed(project, tmp_path):
    body = f'batch.putStrings("said", List.of({project.package}.Helper.word()));'
    file = write_source(tmp_path / "script", "Uses", body)
    assert said(file, project.build("folder")) == ["b"]
    assert said(file, project.build("folder", own="unused")) == ["b"]
    with pytest.raises(ValueError, match="Deep.class has changed since"):
        said(file, project.build("folder", deep="new"))
