"""Arrow: workers, shared memory and the JVM's options."""

import gc
import re
import sys

import jpype
import numpy as np
import pyarrow as pa
import pytest
import torch

import pybridge
from tests import support

from .arrow_support import FILE, TEXT, adapter, load, numbered, open_stream
from .arrow_support import _arrow as _arrow
from .arrow_support import read as read
from .arrow_support import write as write


@pytest.mark.parametrize("compression", ["lz4", "zstd"])
def test_a_compressed_file_gives_all_its_rows_in_order(write, compression):
    assert support.ids(load(write(*numbered(3), compression=compression))) == list(range(6))


@pytest.mark.parametrize("workers", [1, 3, 9])
def test_workers_and_a_resume_give_each_batch_once(write, workers):
    path = write(*numbered(7))
    with pybridge.Loader(FILE, [path], workers=workers) as loader:
        batches = iter(loader)
        first = support.ids(next(batches) for _ in range(4))
        state = loader.state_dict()
    with pybridge.Loader(FILE, [path], workers=workers) as loader:
        loader.load_state_dict(state)
        assert first + support.ids(loader) == list(range(14))


def test_large_batches_reuse_memory_but_never_a_kept_tensors(write):
    path = write(*({"id": np.full(20_000 + 9_000 * (n % 3), n)} for n in range(20)))
    kept = {}
    with pybridge.Loader(FILE, [path]) as loader:
        for number, batch in enumerate(loader):
            with batch:
                assert batch["id"].unique().tolist() == [number]
                if number % 5 == 0:
                    kept[number] = batch["id"]
    assert [ids.unique().item() for ids in kept.values()] == [0, 5, 10, 15]


def is_empty(allocator):
    gc.collect()
    return allocator.getAllocatedMemory() == 0


def test_tensors_lie_in_arrows_memory_and_outlive_the_reader():
    pairs = pa.array([[n, -n] for n in range(6)], pa.list_(pa.float32(), 2))
    others = {"text": pa.array([TEXT[3]] * 6, pa.string_view()), "list": [[1]] * 6}
    reader, allocator = open_stream(pa.table({**others, "id": range(6), "pairs": pairs}))
    with pybridge.Loader(adapter(reader, allocator), prefetch=0) as loader:
        kept = []
        for batch in loader:
            # A list's offsets stay in the root, and lie in the same message as the numbers.
            message = reader.getVectorSchemaRoot().getVector("list").getOffsetBufferAddress()
            assert 0 < batch["id"].data_ptr() - message < 128
            assert 0 < batch["pairs"].data_ptr() - message < 128
            kept.append(batch["pairs"].mul_(2))
            batch.close()
    assert not is_empty(allocator)
    assert torch.cat(kept).tolist() == [[2 * n, -2 * n] for n in range(6)]
    kept.clear()
    support.eventually(lambda: is_empty(allocator))


def test_an_allocator_that_is_closed_too_soon_complains_and_frees_nothing():
    reader, allocator = open_stream(pa.table({"id": range(6)}))
    with pybridge.Loader(adapter(reader)) as loader:
        kept = list(loader)
    with pytest.raises(jpype.JException, match="Memory was leaked"):
        allocator.close()
    assert support.ids(kept) == list(range(6))
    kept.clear()
    support.eventually(lambda: is_empty(allocator))


@pytest.mark.slow
def test_each_jdk_reads_with_no_option_and_writes_to_mapped_files_safely(child, tmp_path):
    with pa.ipc.new_file(tmp_path / "data.arrow", pa.schema({"id": pa.int64()})) as writer:
        writer.write_table(pa.table({"id": range(4)}), max_chunksize=2)
    script = f"""
        import pyarrow as pa
        pybridge.start()
        with pybridge.Loader("{FILE}", ["data.arrow"], classpath=os.environ["ARROW"]) as loader:
            print([batch["id"].add_(1).tolist() for batch in loader])

        J = jpype.JClass
        allocator = J("org.apache.arrow.memory.RootAllocator")()
        stream = J("org.apache.arrow.c.ArrowArrayStream").allocateNew(allocator)
        mapped = pa.ipc.open_file(pa.memory_map("data.arrow")).read_all()
        mapped.to_reader()._export_to_c(stream.memoryAddress())
        reader = J("org.apache.arrow.c.Data").importArrayStream(allocator, stream)
        with pybridge.Loader(J("org.pybridge.arrow.ArrowBatches")(reader)) as loader:
            print([batch["id"].add_(1).tolist() for batch in loader])
    """
    assert child(script, ARROW=support.deps("arrow")).stdout == "[[1, 2], [3, 4]]\n" * 2


@pytest.mark.slow
def test_a_joined_jvm_without_the_option_gets_the_remedy(child, tmp_path):
    with pa.ipc.new_stream(tmp_path / "data.arrow", pa.schema({"id": pa.int64()})) as writer:
        writer.write_table(pa.table({"id": range(4)}))
    script = f"""
        jpype.startJVM()
        pybridge.start(classpath=os.environ["ARROW"])
        J = jpype.JClass
        reader = J("org.apache.arrow.vector.ipc.ArrowStreamReader")(
            J("java.io.FileInputStream")("data.arrow"), J("org.apache.arrow.memory.RootAllocator")()
        )
        batches = J("org.pybridge.arrow.ArrowBatches")(reader)
        for source in [("{FILE}", ["data.arrow"]), (batches,)]:
            try:
                print(len(list(pybridge.Loader(*source))))
            except pybridge.JavaError as error:
                print(str(error).splitlines()[0])
    """
    out = child(script, ARROW=support.deps("arrow")).stdout
    assert re.fullmatch(
        "1\n.*Start the JVM with --add-opens=java.base/java.nio=ALL-UNNAMED.*\n", out
    )


@pytest.mark.slow
def test_the_arrow_example_cuts_its_loss_tenfold():
    out = support.run([sys.executable, support.ROOT / "examples/arrow/train.py"]).stdout
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", out)]
    assert losses[-1] < losses[0] / 10
