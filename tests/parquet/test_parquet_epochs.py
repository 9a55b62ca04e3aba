"""How rows are dealt to ranks and workers, the loader's length, and resuming."""

import struct
import warnings
from itertools import islice

import pytest

from pybridge import Field, Loader, sources
from tests.support import ids

from .parquet_support import rows_of, write, write_ids


def contents(batches):
    return [(batch["id"].tolist(), rows_of(batch["tokens"])) for batch in batches]


def epoch_of_each_rank(source, ranks, epoch=0, **options):
    """Each rank's batches of ids. It checks len() too."""
    found = []
    for rank in range(ranks):
        with Loader(source, rank=rank, world_size=ranks, **options) as loader:
            loader.set_epoch(epoch)
            found.append([batch["id"].tolist() for batch in loader])
            assert len(loader) == len(found[-1])
    return found


def flat(batches):
    return [number for batch in batches for number in batch]


@pytest.mark.parametrize(
    "sizes", [[103], [1, 0, 95, 7], [98], [96], [97], [119], [5], [2]], ids=str
)
@pytest.mark.parametrize(("ranks", "workers"), [(1, 1), (1, 3), (3, 1), (3, 2)])
def test_ranks_are_even_and_only_a_step_with_too_few_rows_is_dropped(
    tmp_path, sizes, ranks, workers
):
    source, total = write_ids(tmp_path, sizes, row_group_size=30), sum(sizes)
    options = {"batch_size": 8, "workers": workers, "shuffle": True}
    tail = total % (8 * ranks)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        even = epoch_of_each_rank(source, ranks, **options)
    rows = flat(map(flat, even))
    assert len({len(batches) for batches in even}) == 1
    assert len(rows) == len(set(rows)) == total - (tail if tail < ranks else 0)
    assert {f"The last {total - len(rows)} row(s)" in str(one.message) for one in warned} == (
        {True} if len(rows) < total else set()
    )
    assert all(len(batch) == 8 for batches in even for batch in batches[:-1])

    every = epoch_of_each_rank(source, ranks, even=False, **options)
    assert sorted(flat(map(flat, every))) == list(range(total))

    if total < 8 * ranks:
        with pytest.raises(ValueError, match="drop_last leaves this epoch empty"):
            epoch_of_each_rank(source, ranks, drop_last=True, **options)
        return
    whole = epoch_of_each_rank(source, ranks, drop_last=True, **options)
    assert [list(map(len, batches)) for batches in whole] == [[8] * (total // (8 * ranks))] * ranks
    assert len(set(flat(map(flat, whole)))) == total - tail


def test_without_shuffling_rows_keep_the_files_order(tmp_path):
    source = write_ids(tmp_path, [10, 25, 5], row_group_size=7)
    for epoch in range(2):
        assert flat(map(flat, epoch_of_each_rank(source, 2, epoch, batch_size=6))) == list(
            range(40)
        )


@pytest.mark.parametrize("group", [20, 400])
def test_shuffling_deals_the_rows_anew_each_epoch(tmp_path, group):
    source = write_ids(tmp_path, [400], row_group_size=group)
    options = {"batch_size": 10, "shuffle": True, "shuffle_buffer": 20}
    epochs = [epoch_of_each_rank(source, 2, epoch, **options) for epoch in (0, 1, 2, 0)]
    assert len({frozenset(flat(first)) for first, _ in epochs}) == 3
    assert epochs[0] == epochs[3] != epoch_of_each_rank(source, 2, seed=1, **options)


def test_the_order_is_part_of_the_states_format(tmp_path):
    source = write_ids(tmp_path, [12], row_group_size=3)
    options = {"batch_size": 2, "shuffle": True, "shuffle_buffer": 1, "workers": 2}
    pinned = [[[4, 5], [11, 0], [9, 10]], [[1, 2], [8, 3], [6, 7]]]
    assert epoch_of_each_rank(source, 2, interleave=1, **options) == pinned
    pinned = [[[7, 8], [11, 0], [9, 10]], [[1, 2], [5, 6], [3, 4]]]
    assert epoch_of_each_rank(source, 2, **options) == pinned


def test_len_may_be_asked_within_an_epoch_and_leaves_the_state_alone(tmp_path):
    source = write_ids(tmp_path, [1000])
    with Loader(source, batch_size=3, prefetch=1) as loader, Loader(source, batch_size=3) as other:
        before = loader.state_dict()
        assert len(loader) == 334
        assert loader.state_dict() == before
        assert [len(other) for _ in islice(other, 2)] == [334, 334]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"workers": 3, "drop_last": True},
        {"shuffle": True, "check": True},
        {"shuffle": True, "shuffle_buffer": 1},
        {"shuffle": True, "shuffle_buffer": 5},
        {"shuffle": True, "shuffle_buffer": 14, "workers": 2},
        {"shuffle": True, "shuffle_buffer": 31, "drop_last": True},
        {"shuffle": True, "shuffle_buffer": 20, "workers": 2, "rank": 1, "world_size": 2},
        {"shuffle": True, "shuffle_buffer": 9, "rank": 2, "world_size": 3, "even": False},
    ],
    ids=str,
)
def test_a_resume_at_each_batch_gives_what_an_unbroken_run_does(tmp_path, options):
    pages = {"row_group_size": 23, "data_page_size": 30, "write_batch_size": 5}
    source = write_ids(tmp_path, [60, 0, 3, 54], **pages)
    with Loader(source, batch_size=7, **options) as loader:
        whole, states = [], []
        for _ in range(2):
            for batch in loader:
                whole += contents([batch])
                states.append(loader.state_dict())
        length = len(loader)
    assert all(rows == [[one] * (one % 4) for one in numbers] for numbers, rows in whole)
    with Loader(source, batch_size=7, **options) as loader:
        for done, state in enumerate(states, 1):
            loader.load_state_dict(state)
            end = (state["epoch"] + 1) * length
            assert contents(loader) == whole[done:end]


@pytest.mark.filterwarnings("ignore:The last 1 row")
def test_a_resume_with_even_off_gives_the_row_that_even_ranks_would_drop(tmp_path):
    source, found = write_ids(tmp_path, [81]), []
    for rank in range(2):
        options = {"batch_size": 4, "shuffle": True, "rank": rank, "world_size": 2}
        with Loader(source, **options) as first, Loader(source, even=False, **options) as second:
            found += ids(islice(first, 5))
            second.load_state_dict(first.state_dict())
            found += ids(second)
    assert sorted(found) == list(range(81))


@pytest.mark.parametrize("interleave", [1, None])
@pytest.mark.slow
def test_a_resume_is_exact_with_default_windows_whose_rows_grow(tmp_path, interleave):
    """Padding makes 32 KiB of each row, so a span has 4,095. Later rows end their windows early."""
    rows = 9000
    columns = {"id": range(rows), "x": [[1]] * rows}
    columns["raw"] = [b"" if row < 1100 else bytes(8000) for row in range(rows)]
    source = sources.parquet(write(tmp_path / "a.parquet", columns))
    fields = {"id": "id", "x": Field("x", shape=4096, pad=0), "raw": "raw"}
    with Loader(
        source, batch_size=100, shuffle=True, fields=fields, interleave=interleave
    ) as loader:
        whole, states = [], []
        for batch in loader:
            whole.append(batch["id"].tolist())
            states.append(loader.state_dict())
        assert sorted(flat(whole)) == list(range(rows))
        assert (max(flat(whole[:30])) < 4000) == (interleave == 1)
        for done in 5, 40, 41, 79, 85:
            loader.load_state_dict(states[done - 1])
            assert [batch["id"].tolist() for batch in islice(loader, 3)] == whole[done : done + 3]


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_resume_does_not_read_what_came_before(tmp_path, shuffle):
    options = {"use_dictionary": False, "data_page_size": 80, "write_batch_size": 10}
    options["compression"] = "none"
    path = write(tmp_path / "a.parquet", {"id": range(100)}, write_page_checksum=True, **options)
    settings = {"batch_size": 10, "shuffle": shuffle, "shuffle_buffer": 20 if shuffle else None}
    settings["interleave"] = 1
    with Loader(sources.parquet(path), **settings) as loader:
        list(islice(loader, 8))
        state = loader.state_dict()
    # The second page now fails its checksum.
    data = path.read_bytes()
    path.write_bytes(data.replace(struct.pack("<qq", 14, 15), bytes(16)))
    with Loader(sources.parquet(path), **settings) as loader:
        loader.load_state_dict(state | {"args": "any"})
        assert sorted(ids(loader)) == list(range(80, 100))
        with pytest.raises(ValueError, match="checksum"):
            list(loader)
