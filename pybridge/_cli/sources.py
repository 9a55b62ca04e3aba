"""A loader from the command line's words."""

import json
from argparse import Namespace
from typing import Any

from .._errors import BridgeTypeError
from .._jvm.runtime import start
from .._loader.loader import Loader
from .._loader.source import Source

_BATCH_SIZE = 256


class Choice:
    """The source that the options name."""

    def __init__(self, options: Namespace) -> None:
        start(options.classpath, options.jvm_arg)
        self._options = options
        self._args = [_value(word) for word in options.args]
        try:
            self.kind = self._kind()
        except BridgeTypeError as error:
            # A name such as 2024 may be meant as text.
            self._args = options.args
            try:
                self.kind = self._kind()
            except BridgeTypeError:
                raise error from None

    def loader(self, workers: int, prefetch: int | None = None) -> Loader:
        options = self._options
        return Loader(
            options.source,
            self._args,
            workers=workers,
            prefetch=prefetch,
            memory_limit=options.memory_limit,
            batch_size=options.batch_size or (_BATCH_SIZE if self.kind == "ROWS" else None),
            world_size=1,
        )

    def _kind(self) -> str:
        return str(Source(self._options.source, self._args, ()).load().kind())


def _value(word: str) -> Any:
    try:
        return json.loads(word)
    except ValueError:
        return word
