"""The ``pybridge`` command.

Exit status: 0 fine, 1 a problem was found, 2 bad usage, 130 Ctrl-C, 141 the output's reader left.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from .. import __version__
from .._errors import BridgeError
from .._jvm.classpath.entries import COORDINATE
from .._jvm.libraries import SETS
from .._jvm.signals import holding_ctrl_c
from .jars import JARS

_EXAMPLES = """\
examples:
  pybridge doctor
  pybridge inspect sources.parquet clicks/ --fields age,label
  pybridge schema sources.parquet clicks/ --map Features.java::of
  pybridge inspect Clicks.java::read 1000
  pybridge bench com.acme.Clicks::read logs/ -cp 'lib/*' --batch-size 1024
  javac -cp "$(pybridge classpath)" Clicks.java
"""
_COMMANDS = {
    "doctor": (
        "check Java, JPype, torch and the jars",
        "With --classpath, it also names the classes that two entries both hold.",
    ),
    "classpath": (
        "print pybridge's jars, for javac or a build tool",
        "core has org.pybridge, arrow has org.pybridge.arrow, and spark is for spark-submit.",
    ),
    "fetch": (
        "download the jars of Maven coordinates ahead of their use",
        "Run it for each class path while building an image, or for machines with no network.",
    ),
    "schema": (
        "list a source's columns and count its rows",
        "It shows the columns that maps add, and why any column cannot be read.",
    ),
    "inspect": (
        "describe a source's first batches",
        "It shows each field's dtype, shape, range and nulls, and checks the source for mistakes.",
    ),
    "bench": (
        "measure a source's speed",
        "It runs with no training step, and says whether more workers would help.",
    ),
}
_CLASSPATH_HELP = "a jar, a folder, 'lib/*' or group:artifact:version; may be repeated"


def main(argv: Sequence[str] | None = None) -> int:
    try:
        try:
            return _run(argv)
        finally:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
    except BrokenPipeError:
        # Python flushes both again at exit, and would report the failure.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
        return 141
    except KeyboardInterrupt:
        return 130


def _run(argv: Sequence[str] | None) -> int:
    options = _parser().parse_args(argv)
    as_json = getattr(options, "json", False)
    # Each command loads only when it is chosen, so that --help is quick and doctor needs no torch.
    with holding_ctrl_c():
        command = getattr(import_module(f".{options.module}", __name__), options.command)
    try:
        with _stdout_on_stderr() if as_json else nullcontext():
            facts, text = command(options)
    except BridgeError as error:
        print(f"pybridge: {error}", file=sys.stderr)
        if as_json:
            print(json.dumps({"ok": False, "error": type(error).__name__, "message": str(error)}))
        return 1
    report = {"ok": True, **facts}
    print(json.dumps(report, indent=2, allow_nan=False) if as_json else text)
    return 0 if report["ok"] else 1


@contextmanager
def _stdout_on_stderr() -> Iterator[None]:
    """Keeps what a Java source prints out of the JSON."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)


def _checked(convert: Callable[[str], Any], holds: Callable[[Any], Any], what: str) -> Any:
    """An argument's type. Before Python 3.12, ``choices`` refuses an empty list of words."""

    def read(text: str) -> Any:
        with suppress(ValueError):
            if holds(value := convert(text)):
                return value
        raise argparse.ArgumentTypeError(f"{text!r} is not {what}")

    return read


_positive = _checked(int, lambda number: number > 0, "a whole number from 1 up")
_seconds = _checked(float, lambda number: 0 < number < float("inf"), "a number of seconds above 0")
_jar = _checked(str, JARS.__contains__, f"one of {', '.join(JARS)}")
_FORM = "group:artifact:version[:classifier]"
_coordinates = _checked(str, lambda text: text in SETS or COORDINATE.fullmatch(text), _FORM)


def _bounds(text: str) -> list[int | None]:
    start, stop = text.split(":")
    return [int(start or 0), int(stop) if stop else None]


_rows = _checked(_bounds, bool, "a range of rows, such as 100:200, 100: or :200")


class _Step(argparse.Action):
    """Keeps the maps, filters and slices in their order."""

    def __call__(self, parser: Any, options: Any, values: Any, flag: str | None = None) -> None:
        options.steps = [*options.steps, (self.const, values)]


def _parser() -> argparse.ArgumentParser:
    output = argparse.ArgumentParser(add_help=False)
    add: Callable[..., object] = output.add_argument
    add("--json", action="store_true", default=argparse.SUPPRESS, help="print the result as JSON")
    source = argparse.ArgumentParser(add_help=False, parents=[output])
    add = source.add_argument
    named = "a class or a .java file, with or without ::method"
    add("source", metavar="SOURCE", help=f"{named}; or a function such as sources.parquet")
    add("args", metavar="ARGS", nargs="*", help="its arguments: JSON values, or else text")
    add("--classpath", "-cp", action="append", default=[], help=_CLASSPATH_HELP)
    add("--jvm-arg", action="append", default=[], help="as in --jvm-arg=-Xmx2g")
    for verb, does in ("map", "run a Java method on each row"), ("filter", "keep rows by one"):
        shown: dict[str, Any] = {"metavar": ("METHOD", "ARG"), "help": f"{does}; may be repeated"}
        add(f"--{verb}", action=_Step, const=verb, dest="steps", default=[], nargs="+", **shown)
    shown = {"metavar": "START:STOP", "help": "keep these rows; either number may be left out"}
    add("--slice", action=_Step, const="slice", dest="steps", type=_rows, **shown)
    loader = argparse.ArgumentParser(add_help=False, parents=[source])
    add = loader.add_argument
    add("--workers", type=_positive, default=1, help="Java threads (default: 1)")
    add("--batch-size", type=_positive, help="rows (default: a source's own, else 256)")
    add("--fields", help="columns, as in a,b, or JSON with each field's column or Field arguments")
    add("--shuffle", action="store_true", help="shuffle the rows")
    add("--shuffle-buffer", type=_positive, help="shuffle in windows of this many rows")
    add("--drop-last", action="store_true", help="drop a short last batch")
    add("--memory-limit", help="such as 2GiB")

    parser = argparse.ArgumentParser(
        prog="pybridge",
        description="Training batches from the JVM into PyTorch. This command checks the set-up, "
        "and tries\na source of batches. Training itself uses pybridge.Loader, from Python.",
        epilog=f"{_EXAMPLES}\nThe manual starts at {_manual()}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        parents=[output],
    )
    parser.add_argument("--version", action="version", version=f"pybridge {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, module: str, parent: argparse.ArgumentParser) -> Callable[..., object]:
        """Adds a command, which is the module's function of that name. Returns its adder."""
        summary, more = _COMMANDS[name]
        description = f"{summary[0].upper()}{summary[1:]}. {more}"
        added = commands.add_parser(name, parents=[parent], help=summary, description=description)
        added.set_defaults(module=module)
        return added.add_argument

    add = command("doctor", "doctor", output)
    add("--classpath", "-cp", action="append", default=[], help=_CLASSPATH_HELP)
    add = command("classpath", "jars", output)
    add("jars", metavar="JAR", nargs="*", type=_jar, help="core, arrow (the default two) or spark")
    add("--libraries", action="store_true", help="add Arrow's and Parquet's own jars")
    add = command("fetch", "jars", output)
    together = f"{_FORM}, resolved together as in one classpath"
    add("coordinates", metavar="COORDINATES", nargs="*", type=_coordinates, help=together)
    command("schema", "inspect", source)
    add = command("inspect", "inspect", loader)
    add("--batches", type=_positive, default=3, help="how many (default: 3)")
    add = command("bench", "bench", loader)
    add("--seconds", type=_seconds, default=3.0, help="for each trial (default: 3)")
    return parser


def _manual() -> Path:
    """A wheel has the manual inside the package, and a checkout beside it."""
    package = Path(__file__).resolve().parents[1]
    shipped = package / "manual" / "README.md"
    return shipped if shipped.exists() else package.parent / "README.md"
