"""Source files, class names and constructor arguments."""

import enum
from pathlib import Path

import jpype
import numpy as np
import pytest

from pybridge import Loader
from tests.support import javac, write_source

from .test_errors import first_batch

SAY = 'batch.putStrings("said", List.of(String.valueOf({})));'.format


def said(*args, **options):
    return first_batch(*args, **options)["said"][0]


@pytest.mark.parametrize(("package", "folder"), [("", "."), ("a.b", "a/b"), ("a.b", "flat")])
def test_a_file_and_its_siblings_are_compiled_from_their_current_text(tmp_path, package, folder):
    folder = tmp_path / "my données [1]" / folder
    path = write_source(folder, "Edited", SAY("Helper.WORD"), package=package)
    header = f"package {package};" if package else ""
    (folder / "Unrelated.java").write_text("this does not compile")
    for word in "één", "two":
        helper = f'{header} class Helper {{ static final String WORD = "{word}"; }}'
        (folder / "Helper.java").write_text(helper, encoding="utf-8")
        assert said(path) == word
    assert not list(tmp_path.rglob("*.class"))


def test_a_file_sees_other_packages_and_resources_under_its_root(tmp_path):
    (tmp_path / "util").mkdir()
    (tmp_path / "util/Tool.java").write_text(
        "package util; public class Tool { public int n = 4; }"
    )
    text = 'new String(getClass().getResourceAsStream("note.txt").readAllBytes())'
    path = write_source(tmp_path / "app", "Main", SAY(f"{text} + new util.Tool().n"), package="app")
    (tmp_path / "app/note.txt").write_text("note ")
    assert said(str(path)) == "note 4"


@pytest.mark.slow
def test_a_loader_runs_the_class_it_was_given_though_another_has_its_name(tmp_path):
    for version in "first", "second":
        source = write_source(tmp_path / version, "Twin", SAY(f'"{version}"'))
        classes = javac(tmp_path / version / "classes", source)
        assert said("Twin", classpath=classes) == version
    assert said(write_source(tmp_path, "Twin", SAY('"edited"'))) == "edited"


def test_a_nested_class_or_a_class_object_may_name_the_source(tmp_path):
    members = "public static class Inner extends Outer {}"
    javac(tmp_path, write_source(tmp_path, "Outer", SAY("getClass().getName()"), members))
    assert said("Outer.Inner", classpath=tmp_path) == "Outer$Inner"
    assert said(jpype.JClass("Outer")) == "Outer"


class Unit(enum.Enum):
    SECONDS = enum.auto()


ARGUMENTS = [
    (
        "int a, long b, short c",
        [1, 2**40, np.int16(3)],
        'a + " " + b + " " + c',
        "1 1099511627776 3",
    ),
    ("float a, double b", [0.5, 2], "a + b", "2.5"),
    ("boolean a, String b, char c", [True, None, "é"], "a + b + c", "truenullé"),
    ("List<Integer> a", [(1, 2)], "a.get(0) + a.get(1)", "3"),
    ("Set<? extends String> a", [{"b", "a"}], "a", "[a, b]"),
    ("float[][] a", [np.eye(2)], "Arrays.deepToString(a)", "[[1.0, 0.0], [0.0, 1.0]]"),
    ("Map<String, List<Float>> a", [{"k": [1.5]}], 'a.get("k").get(0) * 2f', "3.0"),
    ("Map<String, Object> a", [{"k": [1, None, {"é": 2.5}]}], "a", "{k=[1, null, {é=2.5}]}"),
    ("Properties a", [{"n": 3, "on": True}], 'a.getProperty("n") + a.getProperty("on")', "3true"),
    ("byte[] a", [b"\x00\xff"], "Arrays.toString(a)", "[0, -1]"),
    ("java.nio.file.Path a, java.io.File b", ["/a", Path("/b")], 'a + "" + b', "/a/b"),
    ("String a", [Path("here")], "a", str(Path("here").absolute())),
    ("java.util.concurrent.TimeUnit a", [Unit.SECONDS], "a.toMillis(1)", "1000"),
    ("String a, long... b", ["x", 1, 2], "a + Arrays.toString(b)", "x[1, 2]"),
    ("java.math.BigInteger a", [10**30], "a", str(10**30)),
]


@pytest.mark.parametrize(("parameters", "args", "expression", "expected"), ARGUMENTS)
def test_plain_values_become_the_declared_types(tmp_path, parameters, args, expression, expected):
    members = f"Object text; public Takes({parameters}) {{ text = {expression}; }}"
    assert said(write_source(tmp_path, "Takes", SAY("text"), members), args) == expected


@pytest.mark.slow
def test_the_closest_constructor_is_chosen_and_nothing_is_cut_to_fit(tmp_path):
    members = "String text;" + "".join(
        f'public Picks({kind} value) {{ text = "{kind}"; }}'
        for kind in ("int", "double", "boolean", "String", "java.nio.file.Path")
    )
    classes = javac(tmp_path, write_source(tmp_path, "Picks", SAY("text"), members))
    picked = [said("Picks", [v], classpath=classes) for v in (1, 2**40, 1.0, True, "a", Path("a"))]
    assert picked == ["int", "double", "double", "boolean", "String", "java.nio.file.Path"]
    with pytest.raises(TypeError, match="No constructor"):
        said("Picks", [2**60 + 1])
    with pytest.raises(TypeError, match="Several constructors"):
        said("Picks", [None])


def test_each_construction_gets_collections_of_its_own(tmp_path):
    members = "int size; public Drains(List<Long> items) { size = items.size(); items.clear(); }"
    with Loader(write_source(tmp_path, "Drains", SAY("size"), members), [[1, 2]]) as loader:
        assert [batch["said"] for _ in range(2) for batch in loader] == [["2"], ["2"]]
