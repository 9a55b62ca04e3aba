"""Compressed files, read at many places in turn."""

import numpy as np
import pyarrow as pa
import pytest

from pybridge import Field, memory_stats

from .rows_support import columns, loader, save

PLACES = {"shuffle": True, "interleave": 16, "shuffle_buffer": 160, "batch_size": 20}
#: Batches that are made ahead count as in use, and a worker that is done holds nothing else.
IN_STEP = PLACES | {"prefetch": 0}


@pytest.mark.parametrize("limit", [None, "64KiB"], ids=["kept", "reopened"])
@pytest.mark.parametrize("dictionaries", ["one a file", "replaced", "extended"])
def test_each_place_keeps_its_own_dictionary(tmp_path, dictionaries, limit):
    words = [f"{number:30}" for number in range(1200)]
    options = pa.ipc.IpcWriteOptions(
        compression="zstd", emit_dictionary_deltas=dictionaries == "extended"
    )
    schema = pa.schema({"id": pa.int64(), "word": pa.dictionary(pa.int32(), pa.string())})
    for first in range(0, 1200, 300):
        with pa.ipc.new_stream(tmp_path / f"{first}.arrow", schema, options=options) as writer:
            for start in range(first, first + 300, 100):
                low = start if dictionaries == "replaced" else first
                high = first + 300 if dictionaries == "one a file" else start + 100
                ids = np.arange(start, start + 100)
                word = pa.DictionaryArray.from_arrays((ids - low).astype("int32"), words[low:high])
                writer.write_batch(pa.record_batch([ids, word], schema))
    fields = {"id": "id", "word": "word", "code": Field("word", vocab=words)}
    found = columns(tmp_path, fields=fields, memory_limit=limit, **PLACES)
    assert sorted(found["id"]) == list(range(1200))
    assert found["code"] == found["id"]
    assert found["word"] == [words[one] for one in found["id"]]


def test_places_share_a_record_batch(tmp_path):
    path = save(tmp_path / "a.arrow", {"x": np.zeros(1 << 17)}, compression="zstd")
    with loader(path, **IN_STEP | {"batch_size": 2000, "shuffle_buffer": 8000}) as batches:
        assert max(memory_stats().in_use for _ in batches) < 2 << 20


def test_record_batches_share_a_dictionary(tmp_path):
    words = pa.array(f"{number:1000}" for number in range(1000))
    column = pa.DictionaryArray.from_arrays(np.arange(1600, dtype="int32") % 1000, words)
    path = save(tmp_path / "a.arrow", {"word": column}, 100, compression="zstd")
    with loader(path, fields={"code": Field("word", hash=9)}, **IN_STEP) as batches:
        assert max(memory_stats().in_use for _ in batches) < 4 << 20


def test_the_default_window_has_rows_from_all_over(tmp_path):
    """The headers show the size of a row, from which follows that of a turn."""
    zeros = pa.ListArray.from_arrays(np.arange(401, dtype="int32") * 2000, np.zeros(400 * 2000))
    with pa.ipc.new_file(
        tmp_path / "a.arrow",
        pa.schema({"part": pa.int64(), "x": zeros.type}),
        options=pa.ipc.IpcWriteOptions(compression="zstd"),
    ) as writer:
        for part in range(64):
            writer.write_table(pa.table({"part": [part] * 400, "x": zeros}))
    with loader(tmp_path / "a.arrow", shuffle=True) as batches:
        assert len(set(next(iter(batches))["part"].div(8).long().tolist())) == 8


@pytest.mark.slow
def test_the_default_takes_fewer_places_if_each_holds_much(tmp_path):
    """A record batch has 240 MB, so four fit in 1 GiB. Each is in another quarter of its file."""
    parts = np.repeat(np.arange(32), 30_000_000 // 32)
    path = save(tmp_path / "0.arrow", {"part": parts}, compression="zstd")
    for number in range(1, 5):
        (tmp_path / f"{number}.arrow").hardlink_to(path)
    with loader(tmp_path, 4096, shuffle=True, shuffle_buffer=4096, memory_limit="300MiB") as rows:
        assert len(next(iter(rows))["part"].unique()) == 4
