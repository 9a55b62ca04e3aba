"""What the functions of ``pybridge.sources`` return."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, repr=False)
class Description:
    """A ready-made source, for a ``Loader`` with a ``batch_size``. It pickles."""

    #: Names it in errors, and so holds no password.
    label: str
    java_class: str
    #: For that class's constructor.
    args: list[Any]

    def __repr__(self) -> str:
        return self.label
