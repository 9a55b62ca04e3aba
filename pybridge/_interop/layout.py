"""Builds a ``Batch`` from Java's description of one: a layout, and an array of 64-bit words.

The layout is JSON, with each tensor's name, role, dtype and number of dimensions. Word 0 is a
status. Then come each tensor's lease slot and address, and last the sizes of all their dimensions.
"""

import functools
import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from .._data import dtypes, strings
from .._data.batch import Batch
from .._data.ragged import Ragged
from . import leases

_DECODERS: dict[str, Any] = {"STRINGS": strings.decode, "STRING_LISTS": strings.decode_lists}
_templates = functools.lru_cache(maxsize=16)(leases.Templates)


class Packed(Batch):
    """A batch for a GPU, whose small tensors Java has copied into one: the pack.

    Its keys are the indices of the parts that have a lease. ``Layout.build`` makes the real batch.
    """

    layout: "Layout"
    words: Sequence[int]


class Layout:
    """The names and types of a batch's tensors, and where each one's words are."""

    def __init__(self, description: str) -> None:
        self._fields: list[tuple[str, str, str, int]] = json.loads(description)
        #: Whether the batch is only plain tensors: no ragged rows, strings or bfloat16 to assemble.
        self.plain = all(
            role == "TENSOR" and dtype != "BFLOAT16" for _, role, dtype, _ in self._fields
        )
        roles = [role for _, role, _, _ in self._fields]
        #: The index of the pack, or None. A part in it has no slot, and an offset for an address.
        self.pack = roles.index("PACK") if "PACK" in roles else None
        #: The indices of the parts that hold strings.
        self.texts = {index for index, role in enumerate(roles) if role in _DECODERS}
        self._names = [name for name, role, _, _ in self._fields if role != "PACK"]
        self._to_convert = [
            (index, name, role, dtype)
            for index, (name, role, dtype, _) in enumerate(self._fields)
            if role in ("VALUES", "OFFSETS", *_DECODERS) or dtype == "BFLOAT16"
        ]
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
            if words[at] >= 0
        ]

    def sizes(self, words: Sequence[int]) -> Sequence[int]:
        """All dimensions' sizes, end to end. They decide the ``places`` too."""
        return words[1 + 2 * len(self._parts) :]

    def places(self, words: Sequence[int]) -> Iterator[tuple[int, str, int, tuple[int, ...]]]:
        """The index, dtype, offset in bytes and shape of each part in the pack."""
        for index, (_, at, sizes, _) in enumerate(self._parts):
            if words[at] < 0:
                yield index, self._fields[index][2], words[at + 1], tuple(words[sizes])

    def complete(self, wrapped: Batch, parts: list[leases.Part], words: Sequence[int]) -> Batch:
        """Wraps the parts that are missing, and returns the batch."""
        missing = [part for part in parts if part[0] not in wrapped] if wrapped else parts
        if not torch.is_inference_mode_enabled():
            leases.wrap(wrapped, missing, words)
            return self.assemble(wrapped, words)
        # A tensor made in inference mode could never be trained on.
        with torch.inference_mode(False):
            return self.complete(wrapped, parts, words)

    def assemble(self, wrapped: Batch, words: Sequence[int]) -> Batch:
        if self.plain:
            return wrapped
        if self.pack is None:
            return self.build(wrapped)
        packed = Packed(wrapped)
        packed.layout, packed.words = self, words[:]
        return packed

    def build(self, parts: dict[Any, Any]) -> Batch:
        """Makes the fields from each part's tensor, by index. bfloat16 comes as int16."""
        tensors = map(parts.__getitem__, range(len(self._names)))
        batch = Batch(zip(self._names, tensors, strict=True))
        for index, name, role, dtype in self._to_convert:
            value = parts[index]
            if dtype == "BFLOAT16":
                value = value.view(torch.bfloat16)
            elif role == "OFFSETS":
                value = Ragged(batch[name], value)
            elif role in _DECODERS:
                value = _DECODERS[role](value.numpy())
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
