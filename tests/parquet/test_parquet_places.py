"""Reading at many places in turn: the rows, what the places share, and how well they mix."""

from decimal import Decimal
from itertools import islice

import numpy as np
import psutil
import pyarrow as pa
import pytest

from pybridge import Field, Loader, memory_stats, sources

from .parquet_support import rows_of, write

RANDOM = np.random.default_rng(0)


def shuffled(path, batch_size=100, shuffle_buffer=1000, interleave=16, **options):
    sizes = {"batch_size": batch_size, "shuffle_buffer": shuffle_buffer, "interleave": interleave}
    return Loader(sources.parquet(path), shuffle=True, **sizes, **options)


def bytes_read(loader):
    """Those of one epoch, from any file."""
    before = psutil.Process().io_counters().read_chars
    for _ in loader:
        pass
    return psutil.Process().io_counters().read_chars - before


def vectors(rows, width=64):
    return pa.array(RANDOM.random((rows, width), np.float32).tolist(), pa.list_(pa.float32()))


@pytest.mark.parametrize("limit", [None, "256KiB"], ids=["kept", "reopened"])
@pytest.mark.parametrize("checksum", [False, True])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.slow
def test_each_row_arrives_once_with_its_own_values(tmp_path, version, checksum, limit):
    ids = range(2000)
    columns = {
        "id": ids,
        "word": [None if one % 11 == 0 else f"{one % 700:20}" for one in ids],
        "full": [[one] * (1 + one % 5) for one in ids],
        "gaps": [[one] * (one % 3 * 40) for one in ids],
        # These stand in a dictionary as marks, which only its first reader made.
        "least": pa.array([Decimal(one % 50 - 2**63) for one in ids], pa.decimal128(38, 0)),
    }
    options = {"data_page_size": 3000, "write_batch_size": 7, "dictionary_pagesize_limit": 4000}
    options |= {"data_page_version": version, "write_page_checksum": checksum}
    path = write(tmp_path / "a", columns, row_group_size=900, **options)
    columns["least"] = columns["least"].to_pylist()
    with shuffled(path, 20, 200, memory_limit=limit) as loader:
        for _ in range(2):
            rows = []
            for batch in loader:
                rows += zip(*(rows_of(batch[name]) for name in columns), strict=True)
                del batch
            assert sorted(rows) == list(zip(*columns.values(), strict=True))


def test_places_in_a_row_group_share_its_dictionary_and_its_pages(tmp_path):
    """Half the rows are in one page of ids, and half in one plain page."""
    options = {"max_rows_per_page": 1 << 20, "data_page_size": 1 << 24}
    path = write(tmp_path / "a", {"x": RANDOM.random(250_000)}, **options)
    with shuffled(path, 1000, 10_000, interleave=32, prefetch=0) as loader:
        assert max(memory_stats().in_use for _ in loader) < 2 * path.stat().st_size
        assert bytes_read(loader) < 2 * path.stat().st_size


def test_a_place_beyond_the_pages_that_need_a_dictionary_does_not_hold_it(tmp_path):
    path = write(tmp_path / "a", {"x": RANDOM.random(300_000)})
    with Loader(sources.parquet(path), batch_size=1000, prefetch=0) as loader:
        held = [memory_stats().in_use for _ in loader]
    assert held[10] > 1 << 20 > held[200]


@pytest.mark.parametrize(("version", "first_epoch"), [("1.0", 2.5), ("2.0", 1.5)])
def test_the_rows_in_a_page_of_lists_are_counted_once(tmp_path, version, first_epoch):
    options = {"data_page_size": 1 << 14, "use_dictionary": False, "data_page_version": version}
    with shuffled(write(tmp_path / "classes", {"x": vectors(9)}, **options)) as loader:
        list(loader)
    path = write(tmp_path / "a", {"x": vectors(16_000)}, **options)
    with shuffled(path) as loader:
        assert bytes_read(loader) < first_epoch * path.stat().st_size
        assert bytes_read(loader) < 1.2 * path.stat().st_size


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("text", [False, True])
def test_places_give_way_under_a_limit_that_one_place_nearly_fills(tmp_path, text, workers):
    """Only the later files have a large page or dictionary, which comes while other places wait."""
    for number in range(12):
        values = RANDOM.integers(0, 10 if number < 8 else 1 << 60, 4000)
        column = [f"{one:250}" for one in values] if text else vectors(4000, 1 + number // 8 * 60)
        write(tmp_path / str(number), {"x": column}, compression="none", use_dictionary=text)
    limit = workers * 1400_000
    for places in 1, 12:
        with shuffled(tmp_path, 50, 200, places, workers=workers, memory_limit=limit) as loader:
            assert sum(1 for _ in islice(loader, 60)) == 60


def test_open_files_are_bounded_whatever_the_places(tmp_path):
    path = write(tmp_path / "a", {"id": range(20_000)}, row_group_size=50)
    before = psutil.Process().num_fds()
    with shuffled(path, interleave=400, prefetch=0) as loader:
        assert max(psutil.Process().num_fds() for _ in loader) - before < 80


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("as_list", [False, True])
def test_a_file_that_is_sorted_by_its_label_is_mixed_by_default(tmp_path, as_list, workers):
    labels = np.arange(60_000) // 6000
    path = write(tmp_path / "a", {"y": labels[:, None].tolist() if as_list else labels})
    fields = {"y": Field("y", shape=(1,)) if as_list else Field("y")}
    with shuffled(path, 500, 5000, None, workers=workers, fields=fields) as loader:
        found = [batch["y"].flatten().tolist() for batch in loader]
    for step in range(0, len(found) - 2 * workers, workers):
        assert len(set().union(*found[step : step + workers])) == 10


def test_a_short_last_window_has_rows_of_every_place(tmp_path):
    """Its 5,000 rows are fewer than two whole turns."""
    path = write(tmp_path / "a", {"y": np.arange(69_000) * 16 // 69_000})
    with shuffled(path, 1000, 64_000) as loader:
        assert len(list(loader)[-1]["y"].unique()) >= 14


def test_the_default_window_has_rows_of_every_day(tmp_path):
    """The footers show the size of a row, from which follows that of a turn."""
    zeros = pa.FixedSizeListArray.from_arrays(np.zeros(4000 * 2000, np.int64), 2000)
    path = write(tmp_path / "_file", {"x": zeros})
    for day in range(30):
        (tmp_path / f"day={day}").mkdir()
        (tmp_path / f"day={day}" / "a").hardlink_to(path)
    with shuffled(tmp_path, 1000, None, None) as loader:
        assert len(next(iter(loader))["day"].unique()) > 15


@pytest.mark.slow
def test_the_default_takes_fewer_places_if_each_holds_much(tmp_path):
    """A page has 240 MB, so four fit in 1 GiB."""
    options = {"max_rows_per_page": 1 << 30, "data_page_size": 1 << 30, "use_dictionary": False}
    path = write(tmp_path / "_file", {"x": np.zeros(30_000_000)}, row_group_size=1 << 25, **options)
    for day in range(30):
        (tmp_path / f"day={day}").mkdir()
        (tmp_path / f"day={day}" / "a").hardlink_to(path)
    with shuffled(tmp_path, 4096, 4096, None, memory_limit="300MiB") as loader:
        assert len(next(iter(loader))["day"].unique()) == 4


def test_the_places_of_each_shard_are_those_that_saved_states_count_on(tmp_path):
    path = write(tmp_path / "a", {"id": range(12_000)}, row_group_size=1000)
    firsts = []
    for rank in range(3):
        with shuffled(path, 100, 400, 4, rank=rank, world_size=3) as loader:
            firsts.append([int(batch["id"][0]) for batch in islice(loader, 4)])
    assert firsts == [
        [1216, 10224, 1267, 7270],
        [11214, 8268, 2252, 2229],
        [3255, 6220, 6244, 6185],
    ]
