"""Builds a ``Batch`` from Java's description of one: a layout, and an array of 64-bit words.

The layout is JSON, with each tensor's name, role, dtype and number of dimensions. Word 0 is a
status. Then come each tensor's lease slot and address, and last the sizes of all their dimensions.
"""

import functools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .._data import dtypes, strings
from .._data.batch import Batch
from .._data.ragged import Ragged
from . import leases

_templates = functools.lru_cache(maxsize=16)(leases.Templates)


class Layout:
    """The names and types of a batch's tensors, and where each one's words are."""

    def __init__(self, description: str) -> None:
        self._fields: list[tuple[str, str, str, int]] = json.loads(description)
        #: Whether the batch is only plain tensors: no ragged rows, strings or bfloat16 to assemble.
        self.plain = all(
            role == "TENSOR" and dtype != "BFLOAT16" for _, role, dtype, _ in self._fields
        )
        self._parts = []
        end = 1 + 2 * len(self._fields)
        for index, (name, _, dtype, dimensions) in enumerate(self._fields):
            sizes = slice(end, end + dimensions)
            key = name if self.plain else index
            self._parts.append((key, 1 + 2 * index, sizes, dtypes.NUMPY[dtype]))
            end = sizes.stop
        self.word_count = end

    def parts(self, words: Sequence[int]) -> list[leases.Part]:
        """The tensors to wrap. The result is valid for every batch with the same shapes."""
        return [
            (key, at, _templates(tuple(words[sizes]), dtype))
            for key, at, sizes, dtype in self._parts
        ]

    def complete(self, wrapped: Batch, parts: list[leases.Part], words: Sequence[int]) -> Batch:
        """Wraps the parts that are missing, and returns the batch."""
        missing = [part for part in parts if part[0] not in wrapped] if wrapped else parts
        if not torch.is_inference_mode_enabled():
            leases.wrap(wrapped, missing, words)
            return self.assemble(wrapped)
        # A tensor made in inference mode could never be trained on.
        with torch.inference_mode(False):
            return self.complete(wrapped, parts, words)

    def assemble(self, wrapped: Any) -> Batch:
        if self.plain:
            return wrapped  # type: ignore[no-any-return]
        batch = Batch()
        for index, (name, role, dtype, _) in enumerate(self._fields):
            value = wrapped[index]
            if dtype == "BFLOAT16":
                value = value.view(torch.bfloat16)
            elif role == "OFFSETS":
                value = Ragged(batch[name], value)
            elif role == "STRINGS":
                value = strings.decode(value.numpy())
            batch[name] = value
        return batch


@functools.lru_cache(maxsize=64)
def layout_of(description: str) -> Layout:
    return Layout(description)


def unpack(parcel: Any) -> Batch:
    """Wraps a batch for ``from_java`` or a ``function``, and takes over its leases."""
    words = [0, *np.asarray(parcel.words()).tolist()]
    layout = layout_of(str(parcel.layoutJson()))
    return layout.complete(Batch(), layout.parts(words), words)
