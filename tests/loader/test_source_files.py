"""A .java file as editors and build tools leave it, and files that are no Java source."""

import pytest

from pybridge import BridgeError, Loader
from tests import support
from tests.support import write_source

from .test_sources import SAY, said

MARK = "\ufeff"
WORD = "café € 表 😀"


def save(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))


def project(folder, change=lambda text: text, word=WORD):
    """A source that says the word thrice: itself, by a sibling, and by another package."""
    body = SAY(f'"{word}|" + Near.WORD + "|" + far.Far.WORD')
    main = write_source(folder / "app", "Main", body, package="app")
    holder = 'package {};\npublic class {} {{ public static String WORD = """\n  {}"""; }}\n'.format
    save(main, change(main.read_text("utf-8")))
    save(folder / "app/Near.java", change(holder("app", "Near", word)))
    save(folder / "far/Far.java", change(holder("far", "Far", word)))
    return main


@pytest.mark.parametrize("mark", ["", MARK], ids=["bare", "marked"])
def test_a_source_file_is_utf_8_with_or_without_a_byte_order_mark(tmp_path, mark):
    main = project(tmp_path, lambda text: mark + text)
    assert said(main).split("|") == [WORD] * 3


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_line_ends_do_not_reach_a_text_block(tmp_path, end):
    block = '"""\n  a\n  b"""'
    main = write_source(tmp_path, "Main", "// A comment.\n" + SAY(block))
    save(main, main.read_text().replace("\n", end) + "\x1a")
    assert said(main) == "a\nb"


def test_a_byte_order_mark_in_a_literal_stays(tmp_path):
    main = project(tmp_path, lambda text: MARK + text, f"a{MARK}b")
    assert said(main).split("|") == [f"a{MARK}b"] * 3


@pytest.mark.parametrize("name", ["app/Main.java", "app/Near.java", "far/Far.java"])
@pytest.mark.parametrize(
    ("encoding", "comment"),
    [("cp1252", "José"), ("shift_jis", "表"), ("utf-16", ""), ("utf-16-le", ""), ("utf-32-be", "")],
)
def test_another_encoding_is_an_error(tmp_path, name, encoding, comment):
    main = project(tmp_path, word="plain")
    save(tmp_path / name, f"// {comment}\n{(tmp_path / name).read_text()}", encoding)
    with pytest.raises(ValueError, match=rf"{name}.*it is not UTF-8. Save it as UTF-8"):
        said(main)


@pytest.mark.parametrize(("package", "folder"), [("", "."), ("app", "app"), ("app", ".")])
def test_what_else_lies_in_the_folder_is_ignored(tmp_path, package, folder):
    main = write_source(tmp_path / folder, "Main", SAY(1), package=package)
    save(tmp_path / "module-info.java", "module app { requires org.pybridge; requires gone; }")
    save(main.with_name("package-info.java"), f"package {package or 'other'};")
    save(main.with_name("._Main.java"), "\0\5\x16\7 Mac OS X \xff", "latin-1")
    main.with_name(".#Main.java").symlink_to("an editor's lock")
    main.with_name("Folder.java").mkdir()
    assert said(main) == "1"
    with pytest.raises(ValueError, match="module-info.java describes a module"):
        said(tmp_path / "module-info.java")


def test_a_java_suffix_in_capitals_is_accepted(tmp_path, monkeypatch):
    main = project(tmp_path)
    for path in list(tmp_path.rglob("*.java")):
        path.rename(path.with_suffix(".JAVA"))
    monkeypatch.chdir(main.parent)
    assert said("Main.JAVA").split("|") == [WORD] * 3
    with pytest.raises(ValueError, match="class com.acme.Jar was not found"):
        said("com.acme.Jar")


def test_a_source_file_may_be_a_link_to_a_file_named_by_its_hash(tmp_path):
    write_source(tmp_path, "Main", SAY(1)).rename(tmp_path / "3f9a")
    (tmp_path / "Main.java").symlink_to("3f9a")
    assert said(tmp_path / "Main.java") == "1"


@pytest.mark.slow
def test_source_files_that_use_lombok_compile_and_leave_no_file(child, tmp_path):
    write_source(tmp_path / "plain", "Main", SAY(1))
    own = "@lombok.Getter int n = 2; @lombok.SneakyThrows void io() { throw new Exception(); }"
    write_source(tmp_path / "own", "Main", SAY("getN()"), own)
    # Without Lombok this one compiles too, and says something else.
    write_source(tmp_path / "quiet", "Main", SAY("new Near()"))
    save(tmp_path / "quiet/Near.java", MARK + "@lombok.ToString class Near { int n = 3; }")
    write_source(tmp_path / "deep/app", "Main", SAY("new Near().far().n()"), package="app")
    near = "package app; import lombok.*; @Data class Near { far.Far far = new far.Far(4); }"
    save(tmp_path / "deep/app/Near.java", near)
    save(tmp_path / "deep/app/Unused.java", "import lombok.*; this does not compile")
    save(tmp_path / "deep/far/Far.java", "package far; @lombok.Value public class Far { int n; }")
    save(tmp_path / "deep/lombok.config", "lombok.accessors.fluent = true")
    save(tmp_path / "deep/module-info.java", "module app { requires static lombok; }")
    write_source(tmp_path / "wrong", "Main", SAY("getGone()"), own)
    before = {*tmp_path.rglob("*"), tmp_path / "script.py"}
    result = child(f"""
        lombok = {support.deps("lombok")!r}
        for folder in "plain", "own", "quiet", "deep/app", "wrong":
            try:
                loader = pybridge.Loader(f"{{folder}}/Main.java", classpath=lombok)
                print(*next(iter(loader))["said"])
            except ValueError as error:
                print("method getGone()" in str(error))
    """)
    assert result.stdout.splitlines() == ["1", "2", "Near(n=3)", "4", "True"]
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.slow
def test_a_lombok_that_cannot_run_on_this_jdk_is_named(tmp_path):
    home = support.jdk_home(25) or pytest.skip("no JDK 25: set JAVA25_HOME")
    write_source(tmp_path, "Plain", SAY(1))
    write_source(tmp_path, "Main", SAY("getN()"), "@lombok.Getter int n;")
    script = f"""
        pybridge.start({support.deps("lombok")!r}, "--sun-misc-unsafe-memory-access=deny")
        print(len(list(pybridge.Loader("Plain.java"))))
        list(pybridge.Loader("Main.java"))
    """
    result = support.run_script(tmp_path, script, JAVA_HOME=home, status=1)
    assert result.stdout == "1\n"
    assert "uses Lombok, which failed on Java 25" in result.stderr


@pytest.mark.parametrize("kind", [str, lambda path: path], ids=["str", "path"])
@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("Clicks.scala", "scalac.*scala-library"),
        ("Clicks.kt", "kotlinc.*kotlin-stdlib"),
        ("Clicks.kts", "kotlinc.*kotlin-stdlib"),
        ("Clicks.groovy", "groovyc"),
        ("Clicks.class", "the folder above its package's"),
        ("clicks.JAR", "this jar in classpath"),
    ],
)
def test_a_file_of_another_kind_gets_its_own_remedy(tmp_path, kind, name, advice):
    (tmp_path / name).touch()
    with pytest.raises(BridgeError, match=rf"{name} is .*{advice}"):
        Loader(kind(tmp_path / name))
