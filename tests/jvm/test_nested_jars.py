"""Spring Boot jars and wars in classpath, as Spring's own tools make them."""

import zipfile

import pytest

import pybridge
from pybridge._jvm import jdks
from pybridge._jvm.classpath import entries
from tests import support

from .test_classpath import make_jar

REPACKAGE = """
import java.io.File;
import org.springframework.boot.loader.tools.*;
public class Repackage {
  public static void main(String[] args) throws Exception {
    for (String name : new String[] {"app.jar", "app.war"}) {
      var packager = new Repackager(new File(name));
      packager.setMainClass("shop.Orders");
      Libraries libraries = callback -> {
        for (String jar : args) callback.library(new Library(new File(jar), LibraryScope.COMPILE));
      };
      var script = name.endsWith("jar") ? new DefaultLaunchScript(null, null) : null;
      packager.repackage(new File("boot-" + name), libraries, script);
    }
  }
}
"""
BODY = """
    batch.putStrings("seen", List.of(
        "" + org.apache.commons.math3.primes.Primes.nextPrime(90),
        "" + ServiceLoader.load(Runnable.class).stream().count(),
        new String(getClass().getResourceAsStream("/application.properties").readAllBytes()),
        new String(getClass().getResourceAsStream("/order.txt").readAllBytes()),
        getClass().getPackage().getImplementationVersion()));
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boot")
    (math,) = entries.parse(support.deps("math"))
    service = "public static class Service implements Runnable { public void run() {} }"
    source = support.write_source(folder, "Orders", BODY, service, "shop")
    classes = support.javac(folder / "classes", source, classpath=[math])
    manifest = {"META-INF/MANIFEST.MF": "Manifest-Version: 1.0\nImplementation-Version: 4.2\n"}
    files = {f"shop/{file.name}": file.read_bytes() for file in classes.glob("shop/*")}
    files["application.properties"] = "a=b"
    files["META-INF/services/java.lang.Runnable"] = "shop.Orders$Service"
    make_jar(folder / "app.jar", manifest | files)
    make_jar(folder / "app.war", manifest | {f"WEB-INF/classes/{k}": v for k, v in files.items()})
    ordered = [make_jar(folder / f"{name}.jar", {"order.txt": name}) for name in ("z", "a")]
    (folder / "Repackage.java").write_text(REPACKAGE)
    java = [jdks.find().home / "bin/java", "-cp", support.deps("spring"), "Repackage.java"]
    support.run([*java, *ordered, math, jdks.own_jar()], cwd=folder)
    with zipfile.ZipFile(folder / "boot-app.jar") as jar:
        jar.extractall(folder / "unzipped")
    return folder


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def resolve(entry):
    return entries.resolve(entries.parse(entry))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["boot-app.jar", "boot-app.war"])
def test_a_source_finds_its_libraries_resources_and_services(built, tmp_path, name):
    script = f"""
        for batch in pybridge.Loader("shop.Orders", classpath="{built / name}"):
            print(*batch["seen"])
    """
    result = support.run_script(tmp_path, script)
    assert (result.stdout, result.stderr) == ("97 1 a=b z 4.2\n", "")


@pytest.mark.slow
def test_an_unzipped_jar_is_used_in_place(built, cache):
    folder = built / "unzipped"
    inner = ["classes", "lib/z.jar", "lib/a.jar"]
    assert resolve(folder)[:4] == [folder, *(folder / "BOOT-INF" / name for name in inner)]
    assert not cache.exists()


def test_a_plain_war_is_unpacked_once_and_again_when_it_changes(tmp_path):
    library = make_jar(tmp_path / "lib.jar", {"a.txt": "a"}).read_bytes()
    builds = []
    for text in "one", "one", "two":
        files = {"WEB-INF/classes/note.txt": text, "WEB-INF/lib/lib.jar": library}
        _, classes, lib = resolve(make_jar(tmp_path / "app.war", files))
        with zipfile.ZipFile(classes) as jar:
            assert (jar.read("note.txt"), lib.read_bytes()) == (text.encode(), library)
        builds.append((classes.stat().st_ino, lib.stat().st_ino))
    assert builds[0] == builds[1] != builds[2]
    assert builds[0][1] == builds[2][1]


def test_a_library_with_a_web_application_in_it_is_left_alone(tmp_path):
    jar = make_jar(tmp_path / "console.jar", {"WEB-INF/classes/note.txt": ""})
    assert resolve(jar) == [jar]


def test_a_damaged_jar_or_an_unwritable_cache_is_named_and_nothing_is_kept(tmp_path, cache):
    jar = make_jar(tmp_path / "app.jar", {"BOOT-INF/classes/note.txt": "sound"})
    cache.touch()
    with pytest.raises(pybridge.BridgeError, match="app.jar keeps.*BOOT-INF.*XDG_CACHE_HOME"):
        resolve(jar)
    cache.unlink()
    jar.write_bytes(jar.read_bytes().replace(b"sound", b"wrong"))
    with pytest.raises(ValueError, match="app.jar is damaged"):
        resolve(jar)
    assert list(cache.rglob("*.jar*")) == []
