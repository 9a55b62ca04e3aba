"""A source whose classes are found, and which an engine can run."""

from typing import Any, NamedTuple

from .._errors import BridgeValueError
from .._jvm.runtime import java_class
from . import arguments

#: To read from one of these is to take from it.
_USED_UP = (
    "java.util.Iterator",
    "java.util.stream.BaseStream",
    "java.util.concurrent.BlockingQueue",
    "java.io.InputStream",
    "java.io.Reader",
    "java.sql.ResultSet",
    "org.pybridge.BatchIterator",
)


class Launch(NamedTuple):
    #: Java's ``SourceFactory``.
    factory: Any
    label: str
    #: The source's class and method, as saved states have them. It is empty for a lambda.
    name: str
    #: Likewise its steps, as in ``".filter(Rules::keep).map(Features::of)"``.
    steps: str
    #: Whether Python identifies its files.
    described: bool
    #: Those of the source and of each step.
    args: list[list[Any]]

    @property
    def full_name(self) -> str:
        return f"{self.name or 'a live object'}{self.steps}" if self.steps else self.name

    def check_rereadable(self, caller: str) -> None:
        """Refuses a look at a source whose rows would then be missing from its epoch."""
        held = arguments.java_objects(self.args)
        if self.factory.onePass() or any(
            isinstance(value, java_class(kind)) for value in held for kind in _USED_UP
        ):
            raise BridgeValueError(
                f"{self.label} reads a live Java object that gives one pass, so {caller} would use "
                "up rows. Look at the first batch of the loop instead, or name a class or method "
                "that opens the data itself."
            )
