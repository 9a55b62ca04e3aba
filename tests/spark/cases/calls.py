"""The arguments of ``sources.spark``, and what it returns."""

import copy
import gc
import os
import pickle
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pybridge import BridgeError, Loader, sources
from pybridge._jvm import jdks
from pybridge._spark import session
from tests import support
from tests.distributed.test_distributed import LOOPBACK

from .reading import ids


def test_one_line_shuffles_anew_each_epoch(spark):
    source = pickle.loads(pickle.dumps(sources.spark(spark.range(100))))
    with Loader(source, batch_size=32, shuffle=True) as loader:
        epochs = [[n for batch in loader for n in batch["id"].tolist()] for _ in range(2)]
    assert epochs[0] != epochs[1]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(100))


@pytest.fixture
def copied(spark):
    """Returns a description of a temporary copy, and what tells whether the copy remains."""

    def make():
        before = set(threading.enumerate())
        source = sources.spark(spark.range(4))
        (remover,) = [t for t in set(threading.enumerate()) - before if t.name == "pybridge-spark"]
        folder = source.files.root().parent

        def remains():
            """Once the last holder is dropped."""
            gc.collect()
            remover.join(60)
            assert not remover.is_alive()
            return folder.exists()

        return source, remains

    return make


def loader_of(source):
    return Loader(source, batch_size=1, prefetch=0)


@pytest.mark.parametrize(
    "hold",
    [
        loader_of,
        copy.copy,
        copy.deepcopy,
        lambda source: copy.deepcopy(loader_of(source)),
        lambda source: iter(loader_of(source)),
    ],
    ids=["loader", "copy", "deepcopy", "loader's deepcopy", "epoch"],
)
def test_a_temporary_copy_goes_with_its_last_holder(copied, hold):
    source, remains = copied()
    holder = hold(source)
    del source
    gc.collect()
    assert support.ids(loader_of(holder) if hasattr(holder, "files") else holder) == [0, 1, 2, 3]
    del holder
    assert not remains()


@pytest.mark.parametrize("pickled", [lambda source: source, loader_of], ids=["itself", "loader"])
def test_a_temporary_copy_that_was_pickled_stays(copied, pickled):
    source, remains = copied()
    data = pickle.dumps(pickled(source))
    del source
    assert remains()
    back = pickle.loads(data)
    assert support.ids(back if isinstance(back, Loader) else loader_of(back)) == [0, 1, 2, 3]


def test_neither_side_of_a_fork_removes_a_temporary_copy(copied):
    source, remains = copied()
    child = os.fork()
    del source
    if child == 0:
        os._exit(0)
    os.waitpid(child, 0)
    assert remains()


def test_a_path_that_exists_is_left_alone(spark, out):
    sources.spark(spark.range(2), out)
    with pytest.raises(FileExistsError, match=r"never overwrites.*sources\.arrow"):
        sources.spark(spark.range(5), out)
    assert ids(sources.arrow(out)) == [0, 1]


def test_paths_are_taken_literally(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "new/a b%20#[1]*?"
    assert ids(sources.spark(spark.range(2), name)) == [0, 1]
    assert (tmp_path / name / "_SUCCESS").exists()


def test_sources_spark_writes_from_another_thread(spark):
    with ThreadPoolExecutor(1) as pool:
        assert ids(pool.submit(sources.spark, spark.range(2)).result()) == [0, 1]


def test_a_jar_at_a_path_that_sql_cannot_name_gets_a_plain_copy(tmp_path, monkeypatch):
    jar = shutil.copy(jdks.own_jar(jdks.SPARK_JAR), tmp_path / "my jars; all.jar")
    monkeypatch.setattr(jdks, "own_jar", lambda name: jar)
    plain = session._plain_jar.__wrapped__()
    assert plain.name == jdks.SPARK_JAR
    assert plain.read_bytes() == jar.read_bytes()


def test_sources_spark_refuses_bad_arguments_with_the_reason(spark, tmp_path):
    (tmp_path / "file").touch()
    df = spark.range(2)
    for arguments, message in [
        ([df.rdd], "must be a pyspark.sql.DataFrame, not a pyspark"),
        ([spark.readStream.format("rate").load()], "streaming DataFrame"),
        ([df.select()], "has no columns"),
        ([df, 7], "path must be a str or a Path"),
        ([df, "small://bucket/rows"], "small: URL.*mount"),
        ([df, tmp_path / "file/rows"], "cannot be made: Not a directory"),
    ]:
        with pytest.raises(BridgeError, match=message):
            sources.spark(*arguments)


def test_ranks_that_each_wrote_a_copy_are_refused(spark, tmp_path):
    for rank in range(2):
        (tmp_path / f"{rank}.pickle").write_bytes(pickle.dumps(sources.spark(spark.range(100))))
    script = support.write_script(
        tmp_path,
        """
        import pickle, torch.distributed as dist
        rank = int(sys.argv[1])
        dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
        with open(f"{rank}.pickle", "rb") as file:
            source = pickle.load(file)
        with pybridge.Loader(source, batch_size=10) as loader:
            len(loader)
            dist.barrier()
            try:
                list(loader)
            except pybridge.ShardingError as error:
                print(error)
        dist.barrier()
        dist.destroy_process_group()
        assert "pyspark" not in sys.modules
        """,
    )

    def run(rank):
        return support.run([sys.executable, script, rank], 200, cwd=tmp_path, **LOOPBACK).stdout

    with ThreadPoolExecutor(2) as pool:
        for said in pool.map(run, range(2)):
            assert "rank 0 has files=" in said
