"""What a loader reads: a class or a ``.java`` file, a method of either, a live object, or files."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import jpype

from .._data.stored import readable
from .._errors import BridgeTypeError, BridgeValueError
from .._files.partitions import Where
from .._files.paths import Paths, Search, items_of
from .._files.snapshot import File, Snapshot
from .._files.summary import Summary
from .._interop import classes
from .._interop.failures import translated
from .._jvm import runtime
from .._jvm.classpath import entries
from .._jvm.runtime import java_class
from .._jvm.secrets import Guarded, restored
from .._stores.objects import Objects
from . import arguments, files
from .engine import Engine
from .launch import Launch
from .steps import Step, of_pack, of_slice

Method = str | os.PathLike[str]

#: A release that knows only format 1 would pass over the steps in silence.
_FORMAT = 2

_OTHER_BRIDGES = {
    "py4j": "a Py4J object, which lives in the JVM of another process",
    "jnius": "a pyjnius object, which lives in a JVM that pybridge cannot join",
}


@dataclass(frozen=True, repr=False)
class Source:
    """A description of data, and a ``Loader``'s first argument. Make one with ``pybridge.sources``.

    It never changes: ``map``, ``filter``, ``slice`` and ``pack`` each return another. It brings its
    class path, and pickles without its passwords, unless it holds Java objects.
    """

    __module__ = "pybridge.sources"

    #: Names it in errors, without its steps, and so holds no password.
    label: str
    #: A class's name, a ``.java`` file, a Java class or a live object.
    target: Any
    args: list[Any]
    #: What follows ``::`` in the source's name.
    method: str | None = None
    #: Its own, and then that of each step.
    classpath: Sequence[Path | str] = ()
    #: Whether the target is an object that the caller constructed.
    live: bool = False
    #: The files of a ready-made source, which states and ranks compare in place of its args.
    files: Snapshot | None = None
    searches: Sequence[Search] = ()
    #: Whether the target is pybridge's own, whose batches are of no size that a user chose.
    ready_made: bool = False
    steps: tuple[Step, ...] = ()
    #: What its method is called with, one at a time.
    splits: list[Any] | None = None
    #: How many of the args say which data it is, and so count for states and ranks. None is all.
    compared: int | None = None

    def map(
        self, method: Method, args: Iterable[Any] = (), *, classpath: entries.ClassPath = ()
    ) -> "Source":
        """Runs Java code on each row, on the workers, after the rows are shared out.

        From a table the method gets a record whose members name columns, and its result's members
        are added to the row. From a source of objects it gets each object, and replaces it. An
        empty ``Optional`` drops the row.

        Args:
            method: As in ``"com.acme.Features::of"`` or ``"Features.java::of"``.
            args: They follow the row if the method is static, and else go to the constructor.
            classpath: Is added to the source's.
        """
        return self._with_method("map", method, args, classpath)

    def filter(
        self, method: Method, args: Iterable[Any] = (), *, classpath: entries.ClassPath = ()
    ) -> "Source":
        """Keeps the rows for which a Java method returns true. The arguments are as for ``map``."""
        return self._with_method("filter", method, args, classpath)

    def slice(self, start: int, stop: int | None = None) -> "Source":
        """The rows from ``start`` up to ``stop`` or the end, in stored order. It needs a count."""
        return replace(self, steps=(*self.steps, of_slice(start, stop)))

    def pack(self, column: str, length: int, *, pad: float = 0) -> "Source":
        """Joins a column's lists within each split, and cuts them into rows of ``length``.

        The only other column is ``"position"``: each item's index in its own list, and -1 where a
        split's last row is filled up with ``pad``.
        """
        return replace(self, steps=(*self.steps, of_pack(column, length, pad)))

    def count(self) -> int | None:
        """The number of rows, or None if only reading them would tell. It starts the JVM."""
        launch = self._load()
        if not launch.factory.traits().counted():
            return None
        with Engine.borrowing(launch, "count()") as engine:
            return engine.size()

    def schema(self) -> dict[str, str]:
        """Each column's type, as text. It starts the JVM.

        A source that does not declare its columns is opened, and its first rows are read.
        """
        with Engine.borrowing(self._load(), "schema()") as engine:
            return engine.schema()

    def __repr__(self) -> str:
        return self.label + "".join(str(step) for step in self.steps)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __getstate__(self) -> dict[str, Any]:
        if self.live:
            raise BridgeTypeError(
                "A source of a live Java object cannot be pickled. Pass the class's name and args."
            )
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        state["steps"] = [step._asdict() for step in self.steps]
        if self.files:
            state["files"] = [tuple(file) for file in self.files.files]
            state["keeper"] = self.files._keeper  # It must learn that it was pickled.
        if isinstance(self.files, Objects):
            state["store"] = self.files.stored()
        return {"format": _FORMAT, **state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = state if "format" in state else _migrated(state)
        if state["format"] == 1:
            state = {**state, "ready_made": state["label"].endswith("(…)"), "steps": []}
        state = readable(state, _FORMAT)
        snapshot = Snapshot((), state.pop("keeper", None))
        if store := state.pop("store", None):
            snapshot = Objects(**store | {"options": Guarded(restored(store["options"]))})
        snapshot.files = [File(*file) for file in state["files"] or ()]
        state["files"] = snapshot if snapshot.files else None
        state["classpath"] = tuple(state["classpath"])
        state["steps"] = tuple(
            Step(**step | {"args": arguments.unpickled(step["args"])}) for step in state["steps"]
        )
        state["splits"] = state.get("splits") and arguments.unpickled(state["splits"])
        vars(self).update(state, args=arguments.unpickled(state["args"]))

    @cached_property
    def _summary(self) -> Summary | None:
        return Summary(self.files, files.log_in(self.args)) if self.files else None

    def _summary_like(self, saved: str | None) -> Summary | None:
        """A state that was saved from files on a disk tells them by content, and not by tags."""
        own = self._summary
        if isinstance(self.files, Objects) and own and saved and own.differs_only_in_content(saved):
            by_content = Summary(self.files.as_on_disk(), files.log_in(self.args))
            return max(own, by_content, key=lambda one: one.likeness(saved))
        return own

    def _with_classpath(self, classpath: entries.ClassPath) -> "Source":
        joined = dict.fromkeys([*self.classpath, *entries.parse(classpath)])
        return replace(self, classpath=tuple(joined))

    def _with_method(
        self, verb: str, method: Method, args: Iterable[Any], classpath: entries.ClassPath
    ) -> "Source":
        if not isinstance(method, str | os.PathLike) or _split_method(method)[1] is None:
            remedy = " Python code belongs in the training loop." * callable(method)
            raise (BridgeValueError if isinstance(method, str) else BridgeTypeError)(
                f"{verb}() takes the name of a Java method, such as 'com.acme.Features::of' or "
                f"'Features.java::of', not {method!r}.{remedy}"
            )
        named = of(method, args, ())
        step = Step(verb, named.args, named.target, named.method)
        return replace(self._with_classpath(classpath), steps=(*self.steps, step))

    def _load(self) -> Launch:
        """Starts the JVM, and finds or compiles the classes."""
        paths = entries.resolve(list(self.classpath))
        runtime.start_for(self.target if isinstance(self.target, str) else None, paths)
        factories = java_class("org.pybridge.internal.launch.SourceFactory")
        args = self.args
        if self.files:
            self.files.check_unchanged(self.label)
            found, args = files.reader_of(self.target, self.files, args, self.searches)
        elif not self.live:
            with translated(BridgeValueError):
                found = self._find_class(paths)
        with translated(BridgeTypeError):
            if self.live:
                factory = factories.ofObject(self.target)
            elif self.splits:
                given = map(arguments.to_java, (self.args, self.splits))
                factory = factories.ofSplits(found, self.method, *given)
            else:
                factory = factories.ofClass(found, self.method, arguments.to_java(args))
        # Saved states hold it, so that of files is the public class, whichever reads them.
        name, chain = str(self.target if self.files else factory.name), ""
        for step in self.steps:
            factory, spelt = step.apply(factory, paths)
            chain += spelt
        held = [self.args, self.splits or [], *(step.args for step in self.steps)]
        return Launch(factory, self.label, name, chain, bool(self.files), held)

    def _find_class(self, paths: list[Path]) -> Any:
        if not isinstance(self.target, str | Path):
            return self.target
        shared = any(step.method for step in self.steps)
        return classes.find(self.target, paths, bool(self.method), shared)


def of(source: Any, args: Iterable[Any], classpath: entries.ClassPath) -> Source:
    """From a ``Loader``'s arguments. It checks all that needs no JVM."""
    if isinstance(source, Source):
        if args:
            raise BridgeValueError(f"{source} takes no args. Pass its settings to that call.")
        return source._with_classpath(classpath)
    args = list(args) if isinstance(args, Iterator) else args
    _check_bridges(source, args)
    args, paths = arguments.snapshot(args), tuple(entries.parse(classpath))
    (target, method), live = _split_method(source), False
    if arguments.is_java(target) and not isinstance(target, jpype.JString):
        target = target.class_ if isinstance(target, jpype.JClass) else target
        live = not isinstance(target, jpype.JClass("java.lang.Class"))
        label = type(target).__name__ if live else str(target.getName())
        if live and args:
            raise BridgeValueError(
                "args go to a constructor, and this source is already constructed. Leave args "
                "out, or pass the class's name."
            )
    elif (named := classes.target(target)) is not None:
        target, label = named, named.name if isinstance(named, Path) else named
    else:
        raise BridgeTypeError(
            "A source is a Java class name, a .java file, a live Java object or one of "
            f"pybridge.sources, not a {type(target).__name__}. For data made in Python, use "
            "torch's DataLoader."
        )
    return Source(f"{label}::{method}" if method else label, target, args, method, paths, live)


def in_splits(source: Source, splits: Iterable[Any]) -> Source:
    if not source.method or source.splits or source.steps:
        raise BridgeValueError(
            "splits go to a method, one at a time. Name one, as in 'com.acme.Clicks::read', in "
            f"place of {source}."
        )
    is_one_value = isinstance(splits, str | bytes | Mapping | os.PathLike)
    if is_one_value or not isinstance(splits, Iterable):
        raise BridgeTypeError(
            f"splits must be a list with an item for each, not a {type(splits).__name__}. For "
            "files, write sorted(Path(folder).glob(pattern))."
        )
    # A set's order differs between processes, and a snapshot sorts one that is within it.
    [listed] = arguments.snapshot([splits if isinstance(splits, Set) else list(splits)])
    _check_bridges(None, listed)
    if not listed:
        raise BridgeValueError(
            f"splits is empty, so {source} would give no rows. Pass at least one: if they come "
            "from a glob, check its folder and pattern."
        )
    return replace(source, splits=arguments.snapshot(listed))


def of_files(
    label: str,
    face: str,
    paths: Paths,
    where: Where | None = None,
    storage_options: Mapping[str, Any] | None = None,
    cache: str | os.PathLike[str] | None = None,
    keeper: object = None,
) -> Source:
    items, objects = items_of(paths), Objects.reached_by(storage_options, cache)
    snapshot, others, searches = files.describe(face, items, where, objects, keeper)
    # The others keep a partition's column the type that it has in the whole table.
    found = snapshot.paths()
    values = arguments.snapshot([found, others] if others and face == files.PARQUET else [found])
    return Source(label, face, values, files=snapshot, searches=searches, ready_made=True)


def _migrated(old: dict[str, Any]) -> dict[str, Any]:
    """From the attributes of a released loader's source, or of a released description."""
    snapshot = old.get("files")
    snapshot = snapshot.files if isinstance(snapshot, Source) else snapshot
    return {
        "format": 1,
        **{name: old[name] for name in ("label", "args")},
        "target": old.get("_source") or old["java_class"],
        "method": old.get("_method"),
        "classpath": old.get("_entries", ()),
        "files": snapshot and snapshot.files,
    }


def _split_method(source: Any) -> tuple[Any, str | None]:
    """Splits ``"Class::method"``, and likewise a file's name or path."""
    if not isinstance(source, str | jpype.JString | os.PathLike):
        return source, None
    text = os.fsdecode(source) if isinstance(source, os.PathLike) else str(source)
    owner, colons, method = text.rpartition("::")
    if not colons or "/" in method or os.path.isfile(text):
        return source, None
    if not owner or not method.replace("$", "_").isidentifier():
        raise BridgeValueError(
            f"{text!r} names no method of a class. Write it as in 'com.acme.Clicks::read', with no "
            "parentheses, and pass the arguments in args."
        )
    return Path(owner) if isinstance(source, os.PathLike) else owner, method


def _check_bridges(source: Any, args: Any) -> None:
    """Refuses Py4J's and pyjnius's objects. Call it first: they claim to have every attribute."""
    if what := _of_another_bridge([source]):
        raise BridgeTypeError(
            f"The source is {what}. Pass its class's name, with the jar in classpath, so that "
            "pybridge constructs it in its own JVM."
        )
    if isinstance(args, Iterable) and (what := _of_another_bridge(args)):
        raise BridgeTypeError(
            f"A value in args is {what}. Pass plain values, such as numbers, strings and lists, "
            "from which the source's constructor can build it."
        )


def _of_another_bridge(values: Iterable[Any]) -> str | None:
    for value in values:
        kind = type(value)
        if kind in (int, float, str):
            continue
        for base in (*kind.__mro__, *type(kind).__mro__):
            if what := _OTHER_BRIDGES.get(str(base.__module__).partition(".")[0]):
                return what
        inner = value.items() if isinstance(value, dict) else value
        if isinstance(value, dict | list | tuple | set) and (what := _of_another_bridge(inner)):
            return what
    return None
