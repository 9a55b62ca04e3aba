"""The ``pybridge`` command. Exit status: 0 fine, 1 a problem was found, 2 bad usage, 130 Ctrl-C."""

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module

from .. import __version__
from .._errors import BridgeError
from .._jvm.maven import RUN_TIME_SETS as _SETS


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    as_json = getattr(options, "json", False)
    # Each command loads only when it is chosen, so that --help is quick and doctor needs no torch.
    command = import_module(f".{options.command}", __name__)
    try:
        with _stdout_on_stderr() if as_json else nullcontext():
            report = command.run(options)
    except BridgeError as error:
        print(f"pybridge: {error}", file=sys.stderr)
        if as_json:
            print(json.dumps({"ok": False, "error": type(error).__name__, "message": str(error)}))
        return 1
    except KeyboardInterrupt:
        return 130
    print(json.dumps(report, indent=2, allow_nan=False) if as_json else command.render(report))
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


def _positive(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _set(text: str) -> str:
    if text not in _SETS:
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(_SETS)}")
    return text


def _seconds(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return float(text)


def _parser() -> argparse.ArgumentParser:
    output = argparse.ArgumentParser(add_help=False)
    output.add_argument(
        "--json", action="store_true", default=argparse.SUPPRESS, help="print the result as JSON"
    )
    source = argparse.ArgumentParser(add_help=False, parents=[output])
    add = source.add_argument
    add("source", metavar="SOURCE", help="a class, a .java file, Class::method or sources.sql")
    add("args", metavar="ARGS", nargs="*", help="its arguments: JSON values, or else text")
    add("--classpath", "-cp", action="append", default=[], help="jars, folders or coordinates")
    add("--jvm-arg", action="append", default=[], help="as in --jvm-arg=-Xmx2g")
    add("--workers", type=_positive, default=1, help="Java threads (default: 1)")
    add("--batch-size", type=_positive, help="rows (default: a source's own, else 256)")
    add("--fields", help="columns, as in a,b, or JSON with each field's column or Field arguments")
    add("--shuffle", action="store_true", help="shuffle the rows")
    add("--shuffle-buffer", type=_positive, help="shuffle in windows of this many rows")
    add("--drop-last", action="store_true", help="drop a short last batch")
    add("--memory-limit", help="such as 2GiB")

    parser = argparse.ArgumentParser(
        prog="pybridge", description="Check the set-up, or try a Java source.", parents=[output]
    )
    parser.add_argument("--version", action="version", version=f"pybridge {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("doctor", parents=[output], help="check Java, JPype, torch and the jar")
    fetch = commands.add_parser("fetch", parents=[output], help="get now the jars of first use")
    fetch.add_argument(
        "sets",
        metavar="SET",
        nargs="*",
        type=_set,
        help=f"any of {', '.join(_SETS)} (default: all)",
    )
    inspect = commands.add_parser("inspect", parents=[source], help="describe the first batches")
    inspect.add_argument("--batches", type=_positive, default=3, help="how many (default: 3)")
    bench = commands.add_parser("bench", parents=[source], help="measure a source's speed")
    bench.add_argument("--seconds", type=_seconds, default=3.0, help="for each trial (default: 3)")
    return parser
