"""Small loaders whose ids tell them apart: the n-th of a mix has those from 1000 × n up."""

import json
from itertools import islice

from pybridge import Loader, Mix, sources
from tests import support


def corpus(number, *sizes, **settings):
    """It has a split of each size, and so no ``len()``."""
    starts = [1000 * number + sum(sizes[:index]) for index in range(len(sizes))]
    splits = [f"{start}-{start + size}" for start, size in zip(starts, sizes, strict=True)]
    source = sources.java("fixtures.Splits::stream", splits=splits, classpath=support.FIXTURES)
    return Loader(source, **{"batch_size": 2, "shuffle": True} | settings)


def table(size, **settings):
    """It is read by row, and has the ids from 0 up."""
    settings = {"batch_size": 2, "shuffle": True, "classpath": support.FIXTURES} | settings
    return Loader("fixtures.Rows", [size], **settings)


def mixed(steps=None, weights=(0.5, 0.3, 0.2), **settings):
    """Its loaders' epochs have three, two and one batches."""
    loaders = [table(5, **settings), corpus(1, 3, 1, **settings), corpus(2, 2, **settings)]
    return Mix(loaders, weights, steps=steps)


def ids(batches, count=None):
    return [batch["id"].reshape(-1).tolist() for batch in islice(batches, count)]


def endless(reader):
    """Epoch after epoch."""
    while True:
        yield from reader


def saved(mix):
    return json.loads(json.dumps(mix.state_dict()))
