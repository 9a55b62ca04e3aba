"""Saves the public API of both languages in ``api.txt``, a line for each name."""

import inspect
import os
import re
import subprocess
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pybridge
from pybridge import _cli
from pybridge._jvm import jdks
from pybridge._loader import stats
from pybridge._loader.resumable import Resumable

_PROTOCOLS = ("__init__", "__iter__", "__len__", "__enter__", "__exit__")


def python_api() -> Iterator[str]:
    for name in sorted(pybridge.__all__):
        value = getattr(pybridge, name)
        if inspect.ismodule(value):
            for member in sorted(value.__all__):
                item = getattr(value, member)
                if not inspect.isclass(item):
                    yield f"pybridge.{name}.{member}{_parameters(item)}"
                    continue
                # Only the module's functions construct it, so its methods are all of its API.
                for method, function in inspect.getmembers(item, inspect.isfunction):
                    if not method.startswith("_"):
                        yield f"pybridge.{name}.{member}.{method}{_parameters(function)}"
            continue
        if not inspect.isclass(value):
            yield f"pybridge.{name}{_parameters(value)}"
            continue
        base, members = value.__base__, dict(vars(value))
        if base is Resumable:  # Callers cannot name it, so its members count as the class's own.
            base, members = object, {**vars(base), **members}
        yield f"pybridge.{name}: class({base.__name__})"
        for member, item in sorted(members.items()):
            if not member.startswith("_") or member in _PROTOCOLS:
                yield f"pybridge.{name}.{member}{_parameters(item) if callable(item) else ''}"
    for call, result in (
        ("memory_stats()", stats.MemoryStats()),
        ("Loader.stats()", stats.LoaderStats()),
        ("JavaError()", pybridge.JavaError("")),
        ("Ragged()", pybridge.Ragged(None, None)),
    ):
        yield from (f"pybridge.{call}.{field}" for field in vars(result))


def command_api() -> Iterator[str]:
    parser = _cli._parser()
    commands = next(action.choices for action in parser._actions if action.dest == "command")
    for name, command in {"": parser, **commands}.items():
        for action in command._actions:
            for word in action.option_strings or [action.dest.upper()]:
                yield " ".join(filter(None, ["$ pybridge", name, word]))


def java_api() -> Iterator[str]:
    jars = [jdks.own_jar(), jdks.own_jar(jdks.ARROW_JAR)]
    classes = []
    for path in jars:
        with zipfile.ZipFile(path) as jar:
            names = (
                re.fullmatch(r"(org/pybridge/(?:arrow/|kafka/)?\w+)\.class", n)
                for n in jar.namelist()
            )
            classes += [name[1] for name in names if name]
    javap = [
        jdks.find().home / "bin" / "javap",
        "-protected",
        "-cp",
        os.pathsep.join(map(str, jars)),
    ]
    listing = subprocess.run([*javap, *sorted(classes)], check=True, capture_output=True, text=True)
    owner = None
    for line in listing.stdout.splitlines():
        # Neither a lock nor a superclass that callers cannot name is part of the contract.
        line = re.sub(r" extends org\.pybridge\.internal[\w.]+", "", line)
        text = re.sub(r"synchronized | extends org.pybridge.Region|java\.lang\.|[;{]", "", line)
        if line.endswith("{"):
            found = re.search(r"^public .*?(?:class|interface) ([\w.]+)", line)
            owner = found and found[1]
        if owner and "public" in text:
            yield f"{owner}: {text.strip().removeprefix('public ').replace('org.pybridge.', '')}"


def _parameters(function: object) -> str:
    signature = inspect.signature(function)
    plain = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return str(signature.replace(parameters=plain, return_annotation=signature.empty))


def listing() -> list[str]:
    return [*python_api(), *command_api(), *java_api()]


if __name__ == "__main__":
    snapshot = Path(__file__).resolve().parent.parent / "api.txt"
    snapshot.write_text("".join(f"{line}\n" for line in listing()))
