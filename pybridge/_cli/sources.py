"""A loader from the command line's words."""

import inspect
import json
import re
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import sources
from .._data.field import Field, Fields
from .._errors import BridgeTypeError, BridgeValueError
from .._jvm.runtime import start
from .._loader.loader import Loader

_BATCH_SIZE = 256
_READY_MADE = [name for name in sources.__all__ if name not in ("Source", "env", "java")]


class Choice:
    """The source that the options name."""

    def __init__(self, options: Namespace) -> None:
        self._options = options
        fields = getattr(options, "fields", None)
        self._fields = None if fields is None else _fields(fields)
        start(options.classpath, options.jvm_arg)
        try:
            self._choose(_value)
        except BridgeTypeError as error:
            # A name such as 2024 may be meant as text.
            try:
                self._choose(str)
            except BridgeTypeError:
                raise error from None

    def loader(self, workers: int, prefetch: int | None = None, check: bool = False) -> Loader:
        options = self._options
        shuffle = options.shuffle or options.shuffle_buffer is not None
        has_batches = self.traits.batched() and not self.source.ready_made
        keeps_batches = has_batches and not shuffle and not options.drop_last
        return Loader(
            self.source,
            workers=workers,
            prefetch=prefetch,
            memory_limit=options.memory_limit,
            batch_size=options.batch_size or (None if keeps_batches else _BATCH_SIZE),
            shuffle=shuffle,
            shuffle_buffer=options.shuffle_buffer,
            drop_last=options.drop_last,
            fields=self._fields,
            world_size=1,
            check=check,
        )

    def _choose(self, read: Callable[[str], Any]) -> None:
        name, words = self._options.source, self._options.args
        # A class's name starts with a capital, so a package named "sources" stays usable.
        if function := re.fullmatch(r"(?:pybridge\.)?sources\.(?!java$)([a-z_]+)", name):
            source = _describe(function[1], words, read)
        else:
            source = sources.java(name, map(read, words))
        for verb, values in self._options.steps:
            given = values if verb == "slice" else [values[0], map(read, values[1:])]
            source = getattr(source, verb)(*given)
        self.source: sources.Source = source
        self.traits = source._load().factory.traits()


def _describe(name: str, words: list[str], read: Callable[[str], Any]) -> Any:
    """Calls a function of ``pybridge.sources``. A word ``key=value`` may name a parameter."""
    if name not in _READY_MADE:
        raise BridgeValueError(f"There is no sources.{name}. Use one of: {', '.join(_READY_MADE)}.")
    function = getattr(sources, name)
    signature = inspect.signature(function)
    args, named = [], {}
    for word in words:
        key, equals, value = word.partition("=")
        if equals and key in signature.parameters:
            named[key] = _value(value)
        else:
            args.append(read(word))
    if isinstance(wanted := named.get("where"), dict):
        named["where"] = partial(_is_among, wanted)
    try:
        signature.bind(*args, **named)
    except TypeError as error:
        usage = " ".join(
            key.upper() if one.default is one.empty else f"[{key}=…]"
            for key, one in signature.parameters.items()
        )
        raise BridgeTypeError(f"sources.{name}: {error}. It takes: {usage}") from None
    return function(*args, **named)


def _is_among(wanted: dict[str, Any], partition: dict[str, Any]) -> bool:
    """For ``where={"day": [1, 2], "region": "eu"}``."""
    return all(
        partition[name] in (values if isinstance(values, list) else [values])
        for name, values in wanted.items()
    )


def _fields(text: str) -> Fields:
    if not text.lstrip().startswith(("{", "[")):
        return [name.strip() for name in text.split(",")]
    try:
        given = json.loads(text)
        if isinstance(given, list):
            return given
        return {
            name: Field(**{"columns": name} | field) if isinstance(field, dict) else Field(field)
            for name, field in given.items()
        }
    except (TypeError, ValueError) as error:
        raise BridgeValueError(
            f"--fields cannot be read: {str(error).rstrip('.')}. Write a,b or JSON such as "
            """'{"y": "label", "x": {"columns": "features", "shape": [443]}}'."""
        ) from None


def _value(word: str) -> Any:
    try:
        return json.loads(word)
    except ValueError:
        return word
