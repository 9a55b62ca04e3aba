import gc
from collections import Counter

import jpype
import pytest
import torch

import pybridge
from pybridge import Field, Loader, MemoryLimitError
from tests import support


def slices(count, rows, options=None, **settings):
    return Loader("fixtures.Slices", [count, rows, options or {}], **settings)


def checked(batches):
    """Each batch's ids, once every other field is seen to belong to them."""
    result = []
    for batch in batches:
        ids = batch["id"].tolist()
        assert (batch["x"] == batch["id"][:, None]).all()
        assert batch["tokens"].values.tolist() == [n for n in ids for _ in range(n % 5)]
        assert batch["tokens"].offsets.diff().tolist() == [n % 5 for n in ids]
        assert batch["tokens"].offsets[0] == 0
        assert batch["name"] == [f"ż{n}" if n % 7 else None for n in ids]
        result.append(ids)
        batch.close()
    return result


def flat(batches):
    return [n for ids in batches for n in ids]


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("batch_size", [1, 7, 10, 33, 100, 2**31 - 1])
def test_batches_are_cut_and_joined(batch_size, drop_last):
    with slices(100, 10, {"vary": 1}, batch_size=batch_size, drop_last=drop_last) as loader:
        if drop_last and batch_size > 100:
            with pytest.raises(ValueError, match="drop_last leaves this epoch empty"):
                checked(loader)
            return
        batches = checked(loader)
    whole = [list(range(100))[start : start + batch_size] for start in range(0, 100, batch_size)]
    assert batches == [ids for ids in whole if len(ids) == batch_size or not drop_last]


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_source_with_no_rows_gives_no_batch(shuffle):
    with slices(0, 4, batch_size=2, shuffle=shuffle) as loader:
        assert list(loader) == []


def test_a_cut_batch_does_not_keep_the_rest():
    with slices(1000, 1000, batch_size=10, fields=["id"]) as loader:
        first = next(iter(loader))
    assert pybridge.memory_stats().in_use == 80
    assert first["id"].tolist() == list(range(10))


def test_the_number_of_batches_is_not_known():
    with slices(3, 2, batch_size=2) as loader, pytest.raises(TypeError, match="len"):
        len(loader)


@pytest.mark.parametrize(
    ("body", "match"),
    [
        (
            'batch.zeros("a", DType.INT8, 2); batch.zeros("b", DType.INT8, 3);',
            '"b" has 3 rows and "a" has 2',
        ),
        (
            'batch.zeros("a", n++ == 0 ? DType.INT8 : DType.BOOL, 1);',
            '"a" is bool in row 0 of the source.s batch 1, and int8',
        ),
        ('batch.zeros("a", DType.INT8, 1, ++n);', r'"a" is int8\[2\].*int8\[1\].*pad'),
        ('batch.zeros("a" + n++, DType.INT8, 1);', 'columns are "a1".*"a0" elsewhere'),
        ("", "no columns"),
        ('batch.zeros("a", DType.INT8);', '"a" is 0-d'),
        (
            'Ragged r = batch.ragged("a", DType.INT8); r.add(new byte[2]); r.add(new byte[1]);'
            "r.offsets().putLong(1, 1L << 40);",
            "offsets of a list column go backwards",
        ),
    ],
)
def test_batches_that_cannot_be_joined_are_refused_with_the_reason(tmp_path, body, match):
    path = support.write_source(tmp_path, "Odd", "done = false;" + body, members="int n;")
    with Loader(path, batch_size=5) as loader, pytest.raises(ValueError, match=match):
        next(iter(loader))


def test_a_pad_joins_batches_of_other_widths_and_orders(tmp_path):
    body = """done = ++n == 3;
        for (String name : n == 2 ? List.of("a", "b") : List.of("b", "a"))
          batch.zeros(name, DType.INT8, 1, name.equals("a") ? n : 1);"""
    path = support.write_source(tmp_path, "Wider", body, members="int n;")
    with Loader(path, batch_size=3, fields={"a": Field("a", pad=1)}) as loader:
        assert [batch["a"].tolist() for batch in loader] == [[[0, 1, 1], [0, 0, 1], [0, 0, 0]]]


@pytest.mark.parametrize("shuffle", [False, True])
def test_fields_are_joined_by_name_after_a_batch_with_no_rows(tmp_path, shuffle):
    body = """done = ++n == 3;
        if (n == 1) batch.zeros("a", DType.INT64, 0);
        else for (String name : n == 2 ? List.of("a", "b") : List.of("b", "a"))
          batch.zeros(name, DType.INT64, 1).putLong(0, name.equals("a") ? 1 : 2);"""
    path = support.write_source(tmp_path, "Turned", body, members="int n;")
    with Loader(path, batch_size=2, shuffle=shuffle) as loader:
        [batch] = loader
        assert (batch["a"].tolist(), batch["b"].tolist()) == ([1, 1], [2, 2])


@pytest.mark.parametrize("settings", [{"shuffle": True}, {"drop_last": True}])
def test_shuffle_and_drop_last_need_a_batch_size(settings):
    with (
        slices(4, 2, **settings) as loader,
        pytest.raises(ValueError, match="only with batch_size"),
    ):
        list(loader)


def test_a_row_source_has_no_window():
    with Loader("fixtures.Rows", [4], batch_size=2, shuffle=True, shuffle_buffer=2) as loader:
        with pytest.raises(ValueError, match="shuffled whole"):
            list(loader)


@pytest.mark.parametrize("buffer", [1, 5, 64, 200, None])
def test_rows_stay_in_their_windows(buffer, events):
    with slices(500, 30, {"vary": 1}, batch_size=16, shuffle=True, shuffle_buffer=buffer) as loader:
        first, second = checked(loader), checked(loader)
    assert [len(ids) for ids in first] == [16] * 31 + [4]
    size = buffer or 500
    for start in range(0, 500, size):
        assert sorted(flat(first)[start : start + size]) == list(range(500))[start : start + size]
    assert (first == second) == (buffer == 1)
    assert "open shuffled=true" in events()


def test_the_order_depends_on_the_seed_and_not_on_timing_or_room():
    def order(rows, **settings):
        with slices(
            3000, rows, batch_size=50, shuffle=True, shuffle_buffer=400, **settings
        ) as loader:
            return checked(loader)

    usual = order(64, workers=2)
    assert sorted(flat(usual)) == list(range(3000))
    assert usual == order(7, workers=2, prefetch=0) == order(64, workers=2, memory_limit="96KiB")
    assert usual != order(64, workers=2, seed=1)
    assert [n // 2 for n in usual[0]] != [n // 2 for n in usual[1]]


def test_the_shuffle_is_uniform_within_its_window():
    def chi_squared(counts, cells):
        mean = counts.total() / cells
        return sum(count**2 for count in counts.values()) / mean - counts.total()

    def windows(size, count):
        options = {"batch_size": size, "shuffle": True, "shuffle_buffer": size, "fields": ["id"]}
        with slices(size * count, 1000, **options) as loader:
            return [tuple(n % size for n in batch["id"].tolist()) for batch in loader]

    # A fair shuffle exceeds either bound for about one seed in a million.
    assert chi_squared(Counter(windows(4, 4800)), 24) < 71
    places = Counter(pair for order in windows(20, 2000) for pair in enumerate(order))
    assert chi_squared(places, 400) < 530


def test_the_order_is_part_of_the_states_format():
    with slices(10, 3, batch_size=10, shuffle=True, shuffle_buffer=6, seed=7) as loader:
        assert checked(loader) == [[2, 3, 0, 4, 1, 5, 9, 6, 8, 7]]
        with slices(10, 3, batch_size=4, shuffle=True, shuffle_buffer=6, seed=7) as other:
            next(iter(other))
            assert other.state_dict()["checksum"] == "3619181465/0:4b542051a2369771.1"


def test_the_default_window_makes_128_mib():
    width = 2**16 - 4  # With an id and an entry of the index, a row is 256 KiB.
    with slices(600, 8, {"width": width}, batch_size=8, shuffle=True, fields=["id", "x"]) as loader:
        order = support.ids(loader)
    assert sorted(order[:512]) == list(range(512))
    assert max(order[:64]) > 400


def test_rows_that_grow_do_not_outgrow_the_default_window(tmp_path):
    body = """done = ++n == 1300;
        batch.zeros("id", DType.INT64, 1).putLong(0, n);
        batch.ragged("r", DType.INT8).add(new byte[n > 1024 ? 1 << 20 : 0]);"""
    path = support.write_source(tmp_path, "Growing", body, members="int n;")
    with Loader(path, batch_size=8, shuffle=True, memory_limit="200MiB") as loader:
        order = support.ids(loader)
    assert sorted(order[: 1024 + 144]) == list(range(1, 1024 + 145))
    assert sorted(order) == list(range(1, 1301))


@pytest.mark.parametrize("workers", [1, 3])
def test_a_window_counts_under_the_limit(workers):
    options = {"batch_size": 16, "shuffle": True, "workers": workers, "memory_limit": "1MiB"}
    with slices(5000, 16, {"width": 250}, shuffle_buffer=750 // workers, **options) as loader:
        for batch in loader:
            assert 500_000 / workers < pybridge.memory_stats().in_use < 2**20 + 60_000 or (
                batch["id"].max() > 4000
            )
    with slices(5000, 16, {"width": 250}, shuffle_buffer=1100 // workers, **options) as loader:
        with pytest.raises(MemoryLimitError, match="shuffle_buffer.*memory_limit"):
            list(loader)


def test_kept_batches_and_a_window_are_both_named():
    options = {"batch_size": 16, "shuffle": True, "shuffle_buffer": 500, "memory_limit": "1MiB"}
    with slices(5000, 16, {"width": 250}, **options) as loader:
        batches, kept = iter(loader), []
        with pytest.raises(MemoryLimitError, match='tensors of "x".*Shuffle windows'):
            kept.extend(batches)
        seen = checked(kept)
        assert sorted(flat(seen + checked(batches))) == list(range(5000))


def test_source_batches_that_the_workers_cannot_all_keep_are_a_memory_error():
    options = {"batch_size": 4, "workers": 4, "memory_limit": "1MiB"}
    with slices(5000, 400, {"width": 250}, **options) as loader:
        with pytest.raises(MemoryLimitError, match="each of its 4 workers.*smaller batches"):
            support.ids(loader)


@pytest.mark.parametrize(
    ("settings", "arrive"), [({}, 24), ({"shuffle": True, "shuffle_buffer": 10}, 20)]
)
def test_a_failure_comes_after_the_batches_before_it(settings, arrive, events):
    seen = []
    with slices(100, 1, {"failAt": 25}, batch_size=2, **settings) as loader:
        with pytest.raises(pybridge.JavaError, match="bad record 25"):
            seen.extend(n for batch in loader for n in batch["id"].tolist())
    assert sorted(seen) == list(range(arrive))
    assert events().count("close") == 1


def test_an_abandoned_epoch_stops_filling_its_window(tmp_path):
    body = 'done = false; Thread.yield(); batch.zeros("a", DType.INT8, 0);'
    with Loader(
        support.write_source(tmp_path, "Endless", body), batch_size=1, shuffle=True, timeout=0.05
    ) as loader:
        with pytest.raises(TimeoutError):
            next(iter(loader))
    # A worker that went on would make close() warn.


def test_batches_outlive_their_window():
    with slices(200, 9, batch_size=8, shuffle=True, shuffle_buffer=20) as loader:
        kept = list(loader)
        assert not torch.equal(kept[0]["id"], next(iter(loader))["id"])
    gc.collect()
    assert sorted(flat(checked(kept))) == list(range(200))


def test_a_shard_for_tests_may_be_shuffled():
    shard = jpype.JClass("org.pybridge.Shard")
    assert shard.of(0, 1, 0, 5, True).shuffled()
    assert not shard.of(0, 1, 0, 5).shuffled()
