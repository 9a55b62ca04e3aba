"""With default settings, a mistake that would lose or repeat rows is an error."""

import itertools

import pytest
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

import pybridge
from pybridge import Loader, ShardingError
from tests import support
from tests.support import ids

from .test_check import UNTRACKED_WAYS, WAYS, read, stages
from .test_rows import rows

PUTS = {
    "BOOL": "putBoolean(i, true)",
    "UINT8": "putByte(i, (byte) 1)",
    "INT16": "putShort(i, (short) 1)",
    "BFLOAT16": "putFloat(i, 1)",
    "INT32": "putInt(i, 1)",
    "FLOAT32": "putFloat(i, 1)",
    "INT64": "putLong(i, 1)",
    "FLOAT64": "putDouble(i, 1)",
}
LOST = 'nextBatch wrote rows to the field "x" and then returned false.*truncate'
UNWRITTEN = 'The field "x", .* last element that was never written.*truncate a short batch'


@stages
@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("way", [*WAYS, *UNTRACKED_WAYS, "zeros", "zeros buffer", "ragged", "text"])
def test_rows_before_false_are_an_error_and_an_allocation_is_not(way, check, stage):
    assert read(way, 4, 0, result=False, check=check, **stage) == []
    with pytest.raises(pybridge.JavaError, match=f"Careless: {LOST}"):
        read(way, 4, 3, result=False, check=check, **stage)


@pytest.mark.parametrize("check", [False, True])
def test_a_scalar_or_an_empty_batch_before_false_is_no_lost_row(check):
    assert read("scalar", 1, 1, result=False, check=check) == []
    assert read("truncated", 0, 3, result=False, check=check) == []


def counter(folder, last):
    """A source of scalars, which runs ``last`` after writing its third."""
    (folder / "Counter.java").write_text(f"""
        import org.pybridge.*;
        public class Counter implements BatchIterator {{
          int n;
          public boolean nextBatch(Batch batch) {{
            batch.empty("x", DType.INT64).putLong(0, n);
            if (++n < 3) return true;
            {last}
            return false;
          }}
        }}""")
    return Loader(folder / "Counter.java")


def test_a_last_batch_of_scalars_before_false_is_an_error(tmp_path):
    with counter(tmp_path, "") as loader:
        batches = iter(loader)
        assert [int(next(batches)["x"]) for _ in range(2)] == [0, 1]
        with pytest.raises(ValueError, match=LOST):
            next(batches)


def test_truncating_to_nothing_drops_any_fields(tmp_path):
    last = """batch.empty("y", DType.INT8, 2).put(0, new byte[2]);
        batch.putStrings("z", java.util.List.of("a"));
        batch.truncate(0);"""
    with counter(tmp_path, last) as loader:
        assert [int(batch["x"]) for batch in loader] == [0, 1]


@stages
@pytest.mark.parametrize("way", [way for way in WAYS + UNTRACKED_WAYS if way != "truncated"])
def test_a_short_batch_that_is_not_truncated_is_an_error(way, stage):
    assert read(way, 4, 12, check=False, **stage) == list(range(1, 13))
    with pytest.raises(pybridge.JavaError, match=f"Careless: {UNWRITTEN}"):
        read(way, 4, 9, check=False, **stage)


@pytest.mark.slow
def test_an_unwritten_last_element_of_any_dtype_is_an_error(tmp_path):
    cases = "".join(
        f'case "{dtype}" -> {{ for (int i = 0; i < count; i++) x.{put}; }}'
        for dtype, put in PUTS.items()
    )
    members = """final String dtype; final int size, count;
        public Short(String d, int s, int c) { dtype = d; size = s; count = c; }"""
    body = f'Tensor x = batch.empty("x", DType.valueOf(dtype), size); switch (dtype) {{ {cases} }}'
    source = support.write_source(tmp_path, "Short", body, members)
    classes = support.javac(tmp_path / "classes", source)
    for dtype, size in itertools.product(PUTS, [1, 3, 1001]):
        with Loader("Short", [dtype, size, size], classpath=classes) as loader:
            assert [batch["x"].tolist() for batch in loader] == [[1] * size]
        with Loader("Short", [dtype, size, size - 1], classpath=classes) as loader:
            with pytest.raises(ValueError, match=UNWRITTEN):
                list(loader)


def test_no_narrow_value_is_taken_for_a_missing_one(tmp_path):
    body = """for (int size = 1; size <= 9; size++) for (int value = 0; value < 256; value++) {
          byte[] same = new byte[size];
          Arrays.fill(same, (byte) value);
          batch.empty(size + " put " + value, DType.UINT8, size).put(0, same);
          batch.empty(size + " buffer " + value, DType.UINT8, size).asByteBuffer().put(same);
        }"""
    with Loader(support.write_source(tmp_path, "Any", body)) as loader:
        [batch] = loader
    assert all(batch[f"3 buffer {value}"].tolist() == [value] * 3 for value in range(256))


def test_a_row_source_that_leaves_out_its_last_row_is_an_error():
    with Loader("fixtures.Careless$Rows", [7], batch_size=4) as loader:
        with pytest.raises(ValueError, match='Rows: The field "id".* last element'):
            list(loader)


def test_an_iterator_that_another_has_replaced_raises():
    with Loader("fixtures.Numbers", [5]) as loader:
        training = iter(loader)
        next(training)
        assert ids(loader) == [0, 1, 2, 3, 4]
        for _ in range(2):
            with pytest.raises(pybridge.ClosedError, match="lost the rest.*second Loader"):
                next(training)


def test_an_iterator_that_had_ended_stays_ended_in_a_later_epoch():
    with Loader("fixtures.Numbers", [2]) as loader:
        first = iter(loader)
        assert ids(first) == ids(loader) == [0, 1]
        assert list(first) == []


@pytest.mark.parametrize(
    "make",
    [
        lambda **more: rows(7, 8, **more),
        lambda **more: rows(7, 4, rank=0, world_size=2, **more),
        lambda **more: Loader("fixtures.Slices", [7, 2, {}], batch_size=8, **more),
        lambda **more: Loader("fixtures.Unsplit::rows", [7, "split"], batch_size=8, **more),
        lambda **more: Loader("fixtures.Unsplit", [7, "split"], batch_size=4, workers=3, **more),
    ],
)
@pytest.mark.parametrize("shuffle", [False, True])
def test_drop_last_may_not_drop_everything(make, shuffle):
    with make(drop_last=True, shuffle=shuffle) as loader:
        with pytest.raises(ValueError, match="drop_last leaves this epoch empty: its 7 row"):
            next(iter(loader))


def test_drop_last_may_empty_a_worker_a_resumed_epoch_or_no_data():
    settings = {"batch_size": 4, "workers": 2, "drop_last": True}
    with Loader("fixtures.Unsplit::rows", [7, "split"], **settings) as loader:
        assert ids([next(iter(loader))]) == [0, 2, 4, 6]
        loader.load_state_dict(loader.state_dict())
        assert list(loader) == []
    with Loader("fixtures.Unsplit::rows", [0, "split"], **settings) as loader:
        assert list(loader) == []
    with rows(0, 4, drop_last=True) as loader:
        assert list(loader) == []


@pytest.mark.parametrize("way", ["same", "shuffled"])
@pytest.mark.parametrize(
    ("source", "settings"),
    [
        ("", {}),
        ("", {"batch_size": 4}),
        ("::rows", {"batch_size": 4}),
        ("::rows", {"batch_size": 4, "shuffle": True, "drop_last": True}),
    ],
)
def test_check_finds_shards_that_give_the_same_rows(source, settings, way):
    def loader(way):
        return Loader(f"fixtures.Unsplit{source}", [24, way], workers=2, check=True, **settings)

    with loader(way) as twice, pytest.raises(ShardingError, match="same rows.*shard.select"):
        list(twice)
    with loader("split") as once, loader("labels") as labels:
        assert [sorted(ids(once)) for _ in range(2)] == [list(range(24))] * 2
        assert sorted(ids(labels)) == [0] * 8 + [1] * 8 + [2] * 8


def test_check_finds_the_same_rows_in_the_shards_of_an_endless_source():
    settings = {"batch_size": 100, "workers": 2, "check": True}
    with Loader("fixtures.Unsplit::rows", [0, "endless"], **settings) as loader:
        with pytest.raises(ShardingError, match="same rows"):
            list(itertools.islice(loader, 100))


@pytest.mark.parametrize("prefetch", [0, None])
def test_a_live_stream_is_read_about_a_window_ahead(tmp_path, prefetch):
    (tmp_path / "Topic.java").write_text("""
        import java.util.concurrent.*;
        import java.util.stream.*;
        class Topic {
          static Stream<Long> read() {
            BlockingQueue<Long> queue = new LinkedBlockingQueue<>();
            LongStream.range(0, 64).forEach(queue::add);
            return Stream.generate(() -> {
              try { return queue.take(); } catch (InterruptedException e) { throw new Error(e); }
            });
          }
        }""")
    settings = {"batch_size": 4, "shuffle": True, "shuffle_buffer": 16, "prefetch": prefetch}
    with Loader(f"{tmp_path}/Topic.java::read", timeout=60, **settings) as loader:
        taken = [n for batch in itertools.islice(loader, 8) for n in batch["data"].tolist()]
    assert sorted(taken) == list(range(32)) != taken


@pytest.mark.slow
def test_a_loader_in_a_dataloaders_workers_is_refused_unless_each_has_its_rank(tmp_path):
    script = """
        from tests.loader.test_lost_rows import in_workers
        if __name__ == "__main__":
            for ranks in (0, 1), (None, 1), (0, 2), (0, 4), "own":
                print(in_workers(ranks))
    """
    lines = support.run_script(tmp_path, script, deadline=200).stdout.splitlines()
    assert lines == ["refused"] * 4 + [str(list(range(6)))]


class Wrapping(IterableDataset):
    def __init__(self, ranks):
        self.ranks = ranks

    def __iter__(self):
        rank, size = (get_worker_info().id, 2) if self.ranks == "own" else self.ranks
        settings = {"rank": rank, "world_size": size, "even": False}
        with Loader("fixtures.Numbers", [6], classpath=support.FIXTURES, **settings) as loader:
            yield from ids(loader)


def in_workers(ranks):
    try:
        return sorted(DataLoader(Wrapping(ranks), batch_size=None, num_workers=2))
    except ShardingError as error:
        return "refused" if "workers of this DataLoader" in str(error) else error
