"""Py4J and pyjnius reach Java in ways that pybridge cannot share, and the error says so."""

import pytest
from py4j.java_gateway import JavaGateway

from pybridge import Loader
from pybridge._jvm import jdks


@pytest.fixture(scope="module")
def remote():
    java = str(jdks.find().home / "bin/java")
    gateway = JavaGateway.launch_gateway(java_path=java, die_on_exit=True)
    yield gateway.jvm
    gateway.shutdown()


def test_a_py4j_object_as_the_source_is_refused(remote):
    for source in remote.java.io.File("A.java"), remote.java.util.Random, remote.com.acme.Gone:
        with pytest.raises(TypeError, match=r"source is a Py4J .* another process.*class's name"):
            Loader(source)


def test_a_py4j_object_in_args_is_refused(remote):
    one, many = remote.java.util.Random(), remote.java.util.ArrayList()
    for args in [one], [1, {"a": (many,)}], iter([{one}]), [remote.java.util.Random]:
        with pytest.raises(TypeError, match=r"in args is a Py4J .* another process.*plain values"):
            Loader("fixtures.Numbers", args)
    many.append(3)
    with Loader("fixtures.Numbers", many) as loader:
        assert len(list(loader)) == 3


@pytest.mark.slow
def test_a_jvm_that_pyjnius_started_is_refused_and_keeps_working(child):
    result = child("""
        import jnius
        random = jnius.autoclass("java.util.Random")()
        for attempt in (
            pybridge.start,
            lambda: list(fixture("Numbers", 3)),
            lambda: pybridge.Loader(random),
            lambda: fixture("Numbers", random),
        ):
            try:
                attempt()
            except pybridge.BridgeError as error:
                print(type(error).__name__, "pyjnius" in str(error))
        print(random.nextInt(1))
    """)
    errors = ["JVMUnavailableError True"] * 2 + ["BridgeTypeError True"] * 2
    assert (result.stdout.splitlines(), result.stderr) == ([*errors, "0"], "")


def test_a_jvm_library_that_is_only_loaded_is_no_obstacle(child):
    result = child("""
        import ctypes
        from pybridge._jvm import jdks
        ctypes.CDLL(jdks.find().library)
        pybridge.start()
        print(jpype.isJVMStarted())
    """)
    assert result.stdout == "True\n"
