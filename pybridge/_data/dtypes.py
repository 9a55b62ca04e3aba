"""The ten dtypes in Java, NumPy and torch."""

from typing import Any

import numpy as np
import torch

#: In the order of Java's ``DType``.
NAMES = (
    "BOOL", "UINT8", "INT8", "INT16", "INT32", "INT64", "FLOAT16", "BFLOAT16", "FLOAT32", "FLOAT64"
)  # fmt: skip

#: NumPy has no bfloat16, so its bits travel as int16.
NUMPY: dict[str, np.dtype[Any]] = {
    name: np.dtype("int16" if name == "BFLOAT16" else name.lower()) for name in NAMES
}

#: The ordinal of Java's ``DType`` for each of torch's dtypes.
TORCH_ORDINALS: dict[torch.dtype, int] = {
    getattr(torch, name.lower()): ordinal for ordinal, name in enumerate(NAMES)
}

SUPPORTED = ", ".join(name.lower() for name in NAMES)
