"""``sources.arrow`` on files that are damaged, or that change."""

import os
import re
import time

import numpy as np
import pyarrow as pa
import pytest

import pybridge

from .arrow_support import messages
from .rows_support import columns, loader, numbered, save
from .rows_support import compression as compression
from .test_arrow_damage import FAULTS, mixed, patch


@pytest.mark.parametrize("stream", [False, True])
def test_a_file_that_is_cut_is_refused_before_the_first_batch(tmp_path, compression, stream):
    numbered(tmp_path, [20])
    path = save(tmp_path / "z.arrow", {"id": range(9)}, 3, stream, compression=compression)
    data = path.read_bytes()
    last = messages(data)[-1]
    for size in 0, 5, last.start, last.body + 1, last.end, len(data) - 1:
        path.write_bytes(data[:size])
        with (
            loader(tmp_path, 1) as cut,
            pytest.raises(pybridge.JavaError, match="z.arrow is .*cut"),
        ):
            next(iter(cut))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_size_in_a_message_is_an_error_that_names_the_file(tmp_path, fault):
    *change, finding = FAULTS[fault]
    path = save(tmp_path / "a.arrow", mixed(), stream=True)
    patch(path, *change)
    finding = "3 rows" if fault == "more rows" else finding
    # With no fill, the null that the header claims would be the error.
    fields = {"id": pybridge.Field("id", fill=0)} if fault == "no bitmap" else None
    with pytest.raises(pybridge.JavaError, match=finding) as error:
        columns(path, fields=fields, memory_limit="1MiB")
    assert str(path) in str(error.value)


def test_a_record_batch_beyond_the_limit_is_refused_unread(tmp_path):
    path = save(tmp_path / "a.arrow", {"x": np.zeros(1 << 20)}, compression="zstd")
    with pytest.raises(pybridge.MemoryLimitError, match=r'a.arrow: The column "x" claims 8'):
        columns(path, memory_limit="4MiB")


def test_another_kind_of_file_is_named(tmp_path):
    (numbered(tmp_path, [3]) / "notes.csv").write_text("a,b\n1,2\n")
    with pytest.raises(pybridge.JavaError, match="notes.csv is not an Arrow IPC file"):
        columns(tmp_path)


def test_a_file_that_is_written_over_in_mid_epoch_is_an_error(tmp_path, compression):
    path = save(tmp_path / "a.arrow", {"id": [1] * 40}, 10, compression=compression)
    with loader(path, 10, prefetch=0) as changing:
        batches = iter(changing)
        next(batches)
        save(path, {"id": [2] * 40}, 10, compression=compression)
        os.utime(path, (1e9, 1e9))
        with pytest.raises(pybridge.JavaError, match=f"{re.escape(str(path))} has changed"):
            next(batches)


def test_one_file_among_many_that_is_written_over_is_found_by_the_next_batch(tmp_path):
    numbered(tmp_path, [20] * 50, rows=20)
    with loader(tmp_path, 450, shuffle=True, prefetch=0) as changing:
        batches = iter(changing)
        next(batches)
        path = save(tmp_path / "part-008.arrow", {"id": [-1] * 20})
        os.utime(path, (1e9, 1e9))
        time.sleep(0.05)  # A millisecond for each file.
        with pytest.raises(pybridge.JavaError, match=f"{re.escape(str(path))} has changed"):
            next(batches)


@pytest.mark.slow
def test_a_file_that_is_cut_while_mapped_gives_an_error_and_no_wrong_value(child, tmp_path):
    rows = 200_000
    ids = np.arange(1, rows + 1)
    table = {"id": ids, "text": ids.astype(str), "list": ids.reshape(-1, 1).tolist()}
    table["view"] = pa.array(ids.astype(str).tolist(), pa.string_view())
    table["encoded"] = pa.array(ids, mask=ids % 9 == 0).cast("float32").dictionary_encode()
    save(tmp_path / "whole.arrow", table)
    script = """
        import shutil
        size = os.path.getsize("whole.arrow")
        # Between two batches, and then at some moment of one, when the code is compiled.
        moments = [(size * n // 12, 8) for n in range(12)]
        for keep, prefetch in (0, 0), (size - 1, 0), (size // 2, 0), *moments:
            shutil.copy("whole.arrow", "a.arrow")
            source = pybridge.sources.arrow("a.arrow")
            loader = pybridge.Loader(source, batch_size=4000, shuffle=True, prefetch=prefetch)
            with loader:
                try:
                    for number, batch in enumerate(loader):
                        assert batch["id"].min() > 0 and batch["id"].equal(batch["list"].values)
                        assert batch["text"][-1] == str(batch["id"][-1].item())
                        if number == 10:
                            os.truncate("a.arrow", keep)
                except pybridge.JavaError as error:
                    print("a.arrow has changed or was cut short" in str(error) or error)
            del batch
        print(pybridge.memory_stats().in_use)
    """
    result = child(script)
    assert (result.stdout, result.stderr) == ("True\n" * 15 + "0\n", "")


@pytest.mark.slow
def test_a_cut_during_a_copy_names_its_file_among_many_and_loses_no_memory(child, tmp_path):
    """On JDK 17 the fault comes later, and in some of these rounds the pool is next in line."""
    ids = np.arange(1, 300_001)
    for number in range(12):
        save(tmp_path / f"data/{number}.arrow", {"id": ids, "y": 3 * ids})
    script = """
        import shutil
        size = os.path.getsize("data/0.arrow")
        options = {"batch_size": 20_000, "shuffle": True, "prefetch": 16, "workers": 2}
        for cut in range(120):
            shutil.copy("data/0.arrow", "data/5.arrow")
            with pybridge.Loader(pybridge.sources.arrow("data"), **options) as loader:
                try:
                    for number, batch in enumerate(loader):
                        assert batch["id"].min() > 0 and batch["y"].equal(3 * batch["id"])
                        if number == 3:
                            os.truncate("data/5.arrow", size * (cut % 10) // 10)
                except pybridge.JavaError as error:
                    print("5.arrow has changed or was cut short" in str(error) or error)
            del batch
        print(pybridge.memory_stats().in_use)
    """
    result = child(script)
    assert (result.stdout, result.stderr) == ("True\n" * 120 + "0\n", "")
