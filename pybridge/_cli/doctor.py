"""``pybridge doctor``: what is installed, and whether it works."""

import os
import platform
import sys
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pybridge

from .. import _machine
from .._errors import BridgeError, warn
from .._jvm import jdks, libraries
from .._jvm.classpath import entries, jars, overlaps
from .._jvm.maven import resolution

_PROBE = """
public class Probe implements org.pybridge.BatchIterator {
  public boolean nextBatch(org.pybridge.Batch batch) {
    var x = batch.empty("x", org.pybridge.DType.INT64, 1);
    x.putLong(0, x.address());
    return true;
  }
}
"""


def doctor(options: Namespace) -> tuple[dict[str, Any], str]:
    checks: dict[str, Callable[[], str]] = {
        "python": lambda: f"{platform.python_version()} at {sys.executable}",
        "jpype": partial(_package, "jpype", "JPype1"),
        "numpy": partial(_package, "numpy", "numpy"),
        "torch": partial(_package, "torch", "torch"),
        "java": _java,
        "jar": _jar,
        "memory": _memory,
        "maven": _maven,
        "libraries": _libraries,
    }
    results = {name: _attempt(check) for name, check in checks.items()}
    for name, check in ("jvm", _start), ("round_trip", _round_trip):
        if all(result["ok"] for result in results.values()):
            results[name] = _attempt(check)
    if options.classpath:
        results["classpath"] = _classpath(options.classpath)
    lines = [
        f"{_verdict(result):6} {name.replace('_', ' '):10} {result['detail']}"
        for name, result in results.items()
    ]
    return {"ok": all(one["ok"] for one in results.values()), "checks": results}, "\n".join(lines)


def _verdict(result: dict[str, Any]) -> str:
    if any(overlap["different"] for overlap in result.get("overlaps", ())):
        return "WARN"
    return "ok" if result["ok"] else "FAILED"


def _attempt(check: Callable[[], str]) -> dict[str, Any]:
    try:
        with warnings.catch_warnings(record=True) as caught:
            detail = check()
    except Exception as error:
        return {"ok": False, "detail": str(error) or repr(error)}
    return {"ok": True, "detail": "; warning: ".join([detail, *(str(w.message) for w in caught)])}


def _package(module: str, distribution: str) -> str:
    try:
        return str(import_module(module).__version__)
    except Exception as error:
        raise BridgeError(
            f"It cannot be imported ({error}). Run: pip install --force-reinstall {distribution}"
        ) from error


def _java() -> str:
    jdk = jdks.find()
    return f"{jdk.version} in {jdk.home}, from {jdk.origin}"


def _jar() -> str:
    others = " and ".join(jdks.own_jar(name).name for name in (jdks.ARROW_JAR, jdks.SPARK_JAR))
    return f"pybridge {pybridge.__version__} at {jdks.own_jar()}, with {others}"


def _memory() -> str:
    total, limit = _machine.total_memory(), _machine.default_memory_limit()
    return (
        f"{_machine.format_bytes(total)} for {_machine.local_ranks()} rank(s); the default "
        f"memory_limit is {_machine.format_bytes(limit)}"
    )


def _maven() -> str:
    """Never a failure, since only coordinates need Maven."""
    try:
        return resolution.describe_settings()
    except (BridgeError, ImportError) as error:
        warn(str(error))
        return "coordinates in classpath cannot be resolved"


def _libraries() -> str:
    sets = {name: [jar.stem for jar in libraries.jars(name)] for name in ("arrow", "parquet")}
    listed = "; ".join(f"{name}: {', '.join(jars)}" for name, jars in sets.items())
    return f"in {libraries.FOLDER}; {listed}"


def _classpath(classpath: list[str]) -> dict[str, Any]:
    """An overlap is no failure, since many a working class path has some."""
    found: list[dict[str, Any]] = []

    def check() -> str:
        import jpype

        paths = entries.resolve(entries.parse(classpath))
        inherited = filter(os.path.exists, jpype.getClassPath().split(os.pathsep))
        order = [jdks.own_jar(), *map(Path, inherited), jdks.own_jar(jdks.ARROW_JAR), *paths]
        order = jars.with_neighbours(path.resolve() for path in order)
        lines = []
        for one in sorted(overlaps.find(order, order), key=lambda one: not one.different):
            found.append({**vars(one), "used": str(one.used), "hidden": str(one.hidden)})
            lines.append(f"\n  {one.used} comes before {one.hidden}")
            for kind, names in ("different", one.different), ("identical", one.identical):
                some = ", ".join(sorted(names, key=lambda name: "$" in name)[:3])
                more = f" and {len(names) - 3} more, which --json lists" if len(names) > 3 else ""
                lines.append(f"\n    {len(names)} {kind}: {some}{more}" if names else "")
        if found and found[0]["different"]:
            lines.append("\n  Keep one version of each library, or put the one you want first.")
        counted = f"{len(paths)} {'entry' if len(paths) == 1 else 'entries'}"
        if not found:
            return f"{counted}, and no class is held twice"
        return f"{counted}. Where two hold a class, the JVM uses the first:{''.join(lines)}"

    return {**_attempt(check), "overlaps": found}


def _start() -> str:
    from .._jvm.runtime import java_class

    heap = java_class("java.lang.Runtime").getRuntime().maxMemory()
    return f"started, with a heap of up to {_machine.format_bytes(heap)}"


def _round_trip() -> str:
    import torch

    from .._jvm.runtime import has_compiler

    tensor = torch.zeros(2)
    with pybridge.to_java(tensor) as java:
        java.putFloat(1, 2.5)
        back = pybridge.from_java(java)
    shared = back.data_ptr() == tensor.data_ptr() and tensor.tolist() == [0, 2.5]
    detail = "torch to Java and back with no copy; no javac, so .java files need a full JDK"
    if has_compiler():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "Probe.java").write_text(_PROBE)
            with pybridge.Loader(Path(folder, "Probe.java"), world_size=1) as loader:
                x = next(iter(loader))["x"]
        shared = shared and x.item() == x.data_ptr()
        detail = "compiled a source, and shared tensors both ways with no copy"
    if not shared:
        raise BridgeError("Java and torch saw different bytes. Install pybridge and torch again.")
    return detail
