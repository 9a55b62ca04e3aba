"""What a loader must know of Lightning for its checkpoints to lose no batch.

Lightning tells a loader nothing, so this looks at who called ``iter()``. With no ``len()`` it reads
a batch ahead. With one it never asks for the batch after the last. It never calls ``set_epoch``,
and it restores a loader's state only from a checkpoint that was taken in mid-epoch.
"""

import sys
import weakref
from dataclasses import dataclass
from types import FrameType
from typing import Any

_PACKAGES = ("lightning.pytorch.loops.", "pytorch_lightning.loops.")
_FRAMES_SEARCHED = 12


@dataclass
class Caller:
    _fetcher: weakref.ref[Any]
    #: The trainer's epoch, if this is its training data.
    epoch: int = 0
    #: This loader's state in the checkpoint, if Lightning has left it unloaded.
    unloaded_state: Any = None

    def batches_ahead(self) -> int:
        """Known only once the fetcher has begun."""
        fetcher = self._fetcher()
        sized = getattr(fetcher, "length", None) is not None
        return 0 if sized else int(getattr(fetcher, "prefetch_batches", 0))


def caller_of(loader: object) -> Caller | None:
    found = {}
    frame: FrameType | None = sys._getframe()
    for _ in range(_FRAMES_SEARCHED):
        if frame is None:
            break
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_PACKAGES) and "self" in frame.f_locals:
            found[module.rpartition(".")[2]] = frame.f_locals["self"]
        frame = frame.f_back
    if "fetchers" not in found:
        return None
    caller = Caller(weakref.ref(found["fetchers"]))
    if (fit := found.get("fit_loop")) is not None and "evaluation_loop" not in found:
        caller.epoch = fit.trainer.current_epoch
        loaders = getattr(getattr(fit, "_combined_loader", None), "flattened", ())
        stateful = [one for one in loaders if hasattr(one, "load_state_dict")]
        states = getattr(fit, "_combined_loader_states_to_load", [])
        for index, (one, state) in enumerate(zip(stateful, states, strict=False)):
            if one is loader:
                # It must apply once, though Lightning may make a new loader for each epoch.
                caller.unloaded_state, states[index] = state, None
    return caller
