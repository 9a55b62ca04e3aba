"""Ranks that take turns in one process, with no process group."""

import itertools
import json
import warnings

import pytest

from pybridge import Loader
from tests import support

#: The splits of each kind of source in ``conftest``, and the ids that its filter keeps.
SIZES = (130, 0, 7, 420, 64, 1, 255, 123)
ROWS = sum(SIZES)
KEEP, DRAW = "fixtures.Splits::keep", "fixtures.Splits::draw"
KEPT = [one for one in range(ROWS) if one % 3 and one // 100 % 5 != 2]


def ranges(*sizes):
    """Splits for ``fixtures.Splits``, which together have the ids from 0 up."""
    bounds = itertools.accumulate(sizes, initial=0)
    return [f"{start}-{stop}" for start, stop in itertools.pairwise(bounds)]


def read(source, state=None, steps=None, **settings):
    """Returns the batches of so many steps as lists, and the state after them."""
    with warnings.catch_warnings(), Loader(source, **settings) as loader:
        warnings.filterwarnings("ignore", "even=True needs torch.distributed|The last .* dropped")
        if state is not None:
            loader.load_state_dict(state)
        batches = [
            {
                name: values if isinstance(values, list) else values.tolist()
                for name, values in batch.items()
            }
            for batch in itertools.islice(loader, steps)
        ]
        return batches, json.loads(json.dumps(loader.state_dict()))


def read_all(source, ranks, state=None, steps=None, **settings):
    """As ``read``, for each rank. ``steps`` may be a list with a number for each."""
    counts = steps if isinstance(steps, list) else [steps] * ranks
    results = [
        read(source, state, count, rank=rank, world_size=ranks, **settings)
        for rank, count in enumerate(counts)
    ]
    return [batches for batches, _ in results], [state for _, state in results]


def await_lull(batches, *splits):
    """No batch may come. The timeouts name the quiet splits once a worker has asked each."""

    def is_named():
        with pytest.raises(TimeoutError) as caught:
            next(batches)
        return f"no new rows: {', '.join(map(repr, splits))}." in str(caught.value)

    support.eventually(is_named, 120)


def ids_of(*batch_lists):
    return [one for batches in batch_lists for batch in batches for one in batch["id"]]
