"""What the ranks of a test job share. Each rank imports it."""

import warnings

import torch
import torch.distributed as dist

import pybridge
from tests import support


def lopsided(counts, options=None, **settings):
    args = [counts, options or {}]
    return pybridge.Loader("fixtures.Lopsided", args, classpath=support.FIXTURES, **settings)


def outcome(loader, state=None, read=support.ids):
    """What ``read`` makes of an epoch, or the error as text. Its warnings are left out."""
    with loader, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Resuming replays|Another rank ran out")
        try:
            if state is not None:
                loader.load_state_dict(state)
            return read(iter(loader))
        except pybridge.BridgeError as error:
            kind = "ShardingError" if isinstance(error, pybridge.ShardingError) else type(error)
            return f"{kind}: {error}"


def from_rank_0(value):
    values = [value]
    dist.broadcast_object_list(values)
    return values[0]


def barriers_after(owner, name, count=1):
    """Has the next call of a method end with barriers, so that no clock orders the ranks."""
    method = getattr(owner, name)

    def once(*args):
        setattr(owner, name, method)
        result = method(*args)
        for _ in range(count):
            dist.barrier()
        return result

    setattr(owner, name, once)


def plain(value):
    """A batch's names, types, shapes and values."""
    if isinstance(value, dict):
        return [(name, plain(item)) for name, item in value.items()]
    if isinstance(value, pybridge.Ragged):
        return {"values": plain(value.values), "offsets": plain(value.offsets)}
    if isinstance(value, torch.Tensor):
        return value.dtype, value.shape, value.tolist()
    return value
