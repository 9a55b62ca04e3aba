"""``Loader(check=True)``. Java raises the errors, and leaves the warning to this side."""

from .._errors import warn
from .._jvm.runtime import java_class


class Check:
    """One epoch's check of a source."""

    def __init__(self, label: str) -> None:
        self.java = java_class("org.pybridge.internal.Check")(label)

    def finish(self) -> None:
        """Called at the end of the data."""
        if (warning := self.java.warning()) is not None:
            warn(str(warning))
