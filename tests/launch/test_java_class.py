"""``java_class``, and which uses of a .java file get the same classes."""

import jpype
import pytest

from pybridge import BridgeError, JavaError, Loader, java_class, sources
from tests.examples.reading import read
from tests.support import javac, run_script

CLICK = "package acme; public record Click(long id) {}"
CLICKS = """package acme;
public class Clicks {
  public static int opened;
  static java.util.List<Click> read() { return java.util.List.of(new Click(++opened)); }
  static java.util.List<Click> one(Click click) { return java.util.List.of(click); }
}"""
FEATURES = """package acme;
class Features {
  record Out(long id) {}
  static boolean any(Click click) { return true; }
  static Out of(Click click) { return new Out(click.id() * 10); }
  public static int answer() { return 42; }
}"""


@pytest.fixture
def acme(tmp_path, monkeypatch):
    (tmp_path / "acme").mkdir()
    monkeypatch.chdir(tmp_path / "acme")
    for name, text in {"Click": CLICK, "Clicks": CLICKS, "Features": FEATURES}.items():
        (tmp_path / f"acme/{name}.java").write_text(text)
    return tmp_path / "acme"


def ids(source, *args):
    return read(source, *args)["id"][1]


def chain():
    return sources.java("Clicks.java::read").filter("Features.java::any").map("Features.java::of")


@pytest.mark.slow
def test_java_class_takes_a_file_a_path_or_a_name(acme, tmp_path):
    assert java_class("Click.java") is java_class(acme / "Click.java")
    assert java_class("Click.java")(5).id() == 5
    assert java_class("Features.java").answer() == 42
    assert java_class("java.util.Map.Entry") is jpype.JClass("java.util.Map$Entry")
    (tmp_path / "Outer.java").write_text(
        "package named; public class Outer { public record Inner(int n) {} }"
    )
    classes = javac(tmp_path / "classes", tmp_path / "Outer.java")
    assert java_class("named.Outer.Inner", classpath=classes)(3).n() == 3


def test_objects_pass_from_one_file_to_another(acme):
    assert ids(chain()) == [10]
    assert java_class("Clicks.java").opened == 1
    assert ids("Clicks.java::one", java_class("Click.java")(7)) == [7]


def test_a_plain_source_has_static_fields_of_its_own_until_python_names_its_class(acme):
    assert [ids("Clicks.java::read") for _ in range(2)] == [[1], [1]]
    clicks = java_class("Clicks.java")
    assert clicks.opened == 1
    clicks.opened = 6
    assert ids("Clicks.java::read") == [7]


def test_an_edit_to_the_last_file_of_a_chain_is_seen_and_old_loaders_go_on(acme):
    with Loader(chain(), batch_size=1) as old:
        assert [batch["id"].item() for batch in old] == [10]
        before = java_class("Features.java")
        (acme / "Features.java").write_text(FEATURES.replace("10", "100").replace("42", "43"))
        assert ids(chain()) == [100]
        assert [batch["id"].item() for batch in old] == [20]
    assert (before.answer(), java_class("Features.java").answer()) == (42, 43)


def test_an_object_from_before_an_edit_is_explained(acme):
    click = java_class("Click.java")(7)
    (acme / "Click.java").write_text(CLICK + "\n")
    with pytest.raises(TypeError, match="acme.Click in args is from another compilation"):
        ids("Clicks.java::one", click)


def test_files_that_declare_the_same_name_keep_their_own(tmp_path):
    for name in "AB":
        (tmp_path / f"{name}.java").write_text(
            f"""public class {name} {{ public static String word() {{ return Word.of(); }} }}
            class Word {{ static String of() {{ return "{name}"; }} }}"""
        )
    found = [java_class(tmp_path / f"{name}.java") for name in "ABAB"]
    assert [one.word() for one in found] == list("ABAB")
    assert found[:2] == found[2:]


def test_a_file_does_not_get_another_files_class_in_place_of_the_class_paths(tmp_path):
    shadow = 'class Shadowed {{ public static String of() {{ return "{}"; }} }}'.format
    user = "public class {} {{ public static String word() {{ return Shadowed.of(); }} }}".format
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/Shadowed.java").write_text("public " + shadow("library"))
    classes = javac(tmp_path / "classes", tmp_path / "lib/Shadowed.java")
    (tmp_path / "A.java").write_text(user("A") + shadow("own"))
    (tmp_path / "B.java").write_text(user("B"))
    found = [java_class(tmp_path / f"{name}.java", classpath=classes).word() for name in "AB"]
    assert found == ["own", "library"]


@pytest.mark.slow
def test_the_methods_of_a_source_with_a_class_loader_of_its_own_get_its_classes(tmp_path):
    def build(version):
        texts = {
            "Row": "record Row(long id) { public Row next() { return new Row(id + #); } }",
            "Rows": "class Rows { static List<Row> read() { return List.of(new Row(#)); } }",
            "Steps": "class Steps { static Row next(Row row) { return row.next(); } }",
        }
        (folder := tmp_path / str(version)).mkdir()
        for name, text in texts.items():
            text = "package two; import java.util.*; public " + text.replace("#", str(version))
            (folder / f"{name}.java").write_text(text)
        return javac(folder / "classes", *folder.glob("*.java"))

    (tmp_path / "More.java").write_text(
        "class More { static two.Row next(two.Row row) { return row.next(); } }"
    )
    for version in 1, 100:
        rows = sources.java("two.Rows::read", classpath=build(version))
        assert ids(rows.map("two.Steps::next").map(f"{tmp_path}/More.java::next")) == [3 * version]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("acme.Gone", "acme.Gone was not found"),
        ("Gone.java", "There is no .java file"),
        ("Broken.java", "does not compile"),
        ("Features.java::of", "names a method"),
        ("Features.kt", "kotlinc"),
        (3, "not a int"),
    ],
)
def test_java_class_refuses_what_is_no_class_with_the_reason(acme, source, message):
    (acme / "Broken.java").write_text("class {")
    with pytest.raises(BridgeError, match=message):
        java_class(source)


def test_a_static_initialiser_that_fails_keeps_its_cause(tmp_path):
    (tmp_path / "Bad.java").write_text(
        'public class Bad { public static int n = Integer.parseInt("seven"); }'
    )
    with pytest.raises(JavaError, match="seven"):
        java_class(tmp_path / "Bad.java")


@pytest.mark.slow
def test_the_static_fields_of_plain_sources_do_not_fill_the_heap(tmp_path):
    script = """
        import gc, pathlib
        pybridge.start(jvm_args=["-Xmx128m"])
        for n in range(6):
            pathlib.Path(f"Big{n}.java").write_text(
                f"class Big{n} {{ static final byte[] TABLE = new byte[32 << 20];"
                "static java.util.List<Integer> read() { return java.util.List.of(TABLE.length); }}"
            )
            with pybridge.Loader(f"Big{n}.java::read", batch_size=1) as loader:
                print(len(list(loader)), end="")
            del loader
            gc.collect()
    """
    assert run_script(tmp_path, script).stdout == "1" * 6
