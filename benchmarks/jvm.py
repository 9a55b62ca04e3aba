"""Starts the JVM with the benchmark's Java classes."""

import os
import subprocess
from collections.abc import Sequence

import pybridge
from pybridge._jvm import jdks

from .harness import DEPS, HERE

CLASSES = DEPS.parent / "benchmark-classes"

#: Arrow's pooling allocator is its fastest.
ARROW_OPTIONS = (
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "-Darrow.allocation.manager.type=Netty",
    "-Dio.netty.noUnsafe=false",
    "-Dslf4j.internal.verbosity=ERROR",
)


def class_path() -> list[str]:
    sets = "javacpp", "arrow", "netty"
    jars = [jar for name in sets for jar in sorted((DEPS / name).glob("*.jar"))]
    jars += (DEPS / "kafka").glob("kafka-clients-*.jar")  # Arrow brings what it depends on.
    return list(map(str, [CLASSES, jdks.own_jar(), *jars]))


def tool(name: str) -> str:
    return str(jdks.find().home / "bin" / name)


def compile_classes() -> None:
    options = ["-proc:none", "-cp", os.pathsep.join(class_path()), "-d", CLASSES]
    subprocess.run([tool("javac"), *options, *(HERE / "java").glob("*.java")], check=True)


def start(jvm_args: Sequence[str] = ()) -> None:
    pybridge.start(class_path(), [*ARROW_OPTIONS, *jvm_args])
