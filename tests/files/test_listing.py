"""Folders that would give wrong rows, which every format refuses by the same rules."""

import json

import pytest

from pybridge import Loader
from tests.parquet.parquet_support import write

from .formats import Folder


def write_all(folder, *names):
    return [folder.write(name, {"id": [number]}) for number, name in enumerate(names)]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["data/train-00000-of-00001.x", "data/test-00000-of-00001.x"], "splits.*test, train"),
        (["train.x", "validation.x"], "splits.*train, validation"),
        (["train2017-00000-of-00001.x", "val2017-00000-of-00001.x"], "splits.*train, val"),
        (["train/0.x", "test/0.x"], "splits.*test, train"),
        (["train-00000-of-00003.x", "train-00002-of-00003.x"], "incomplete: it has 2 of the 3"),
        (["train-00000-of-00001.x", "train-00000-of-00002.x"], "left from an earlier version"),
        (["data.arrow", "cache-0123abcd.arrow"], "cache-0123abcd.arrow is what map"),
    ],
)
def test_a_hub_folder_that_is_mixed_or_incomplete_is_read_only_file_by_file(folder, names, message):
    files = write_all(folder, *names)
    folder.refuses(message)
    folder.refuses(message, paths=folder.path / "**/*.*")
    assert folder.read(paths=files) == {"id": [0, 1]}


def test_a_glob_may_take_one_split_or_some_shards(folder):
    write_all(folder, "train-00000-of-00002", "train-00001-of-00002", "test-00000-of-00001")
    assert folder.read(paths=folder.path / "train-*") == {"id": [0, 1]}
    assert folder.read(paths=folder.path / "train-00001-*") == {"id": [1]}


def test_series_that_are_no_splits_are_read_together(folder):
    write_all(folder, "test/east-00000-of-00001", "test/west-00001-of-00001")
    assert folder.read() == {"id": [0, 1]}


def test_series_of_one_split_are_read_together(folder):
    write_all(folder, "de-train-00000-of-00001", "en-train-00000-of-00001")
    assert folder.read() == {"id": [0, 1]}


def test_a_cache_names_its_own_splits(folder):
    write_all(folder, "ds-corpus.x", "ds-queries.x")
    info = {"splits": {"corpus": {}, "queries": {}}}
    (folder.path / "dataset_info.json").write_text(json.dumps(info))
    folder.refuses("splits.*ds-corpus, ds-queries", paths=folder.path / "*.x")
    assert folder.read(paths=folder.path / "*corpus*") == {"id": [0]}


def test_a_job_that_has_not_committed_is_refused(folder):
    write_all(folder, "part-0", "_temporary/0/task/part-1")
    folder.refuses("has data in _temporary and no _SUCCESS")
    folder.refuses("has data in _temporary and no _SUCCESS", paths=folder.path / "part-*")
    (folder.path / "_SUCCESS").touch()
    assert folder.read() == {"id": [0]}


def test_a_streams_files_must_be_those_of_its_log(folder):
    files = write_all(folder, "day=a b/part-0", "day=c/part-0")
    log = folder.path / "_spark_metadata"
    log.mkdir()

    def commit(name, path):
        entry = {"path": f"s3a://elsewhere/out/{path}", "size": 1, "action": "add"}
        (log / name).write_text(f"v1\n{json.dumps(entry)}")

    commit("9.compact", "day=a%20b/part-0")
    folder.refuses("day=c/part-0 is not in its stream's _spark_metadata")
    commit("10", "day=c/part-0")
    assert folder.read(["id"]) == {"id": [0, 1]}
    files[0].unlink()
    folder.refuses("day=a b/part-0 is in its stream's _spark_metadata, and was not among")


def test_a_stream_may_write_into_a_folder_that_is_named_like_a_partition(folder):
    write_all(folder, "version=2/day=1/part-0")
    (log := folder.path / "version=2/_spark_metadata").mkdir()
    entry = {"path": "s3a://elsewhere/version=2/day=1/part-0", "action": "add"}
    (log / "0").write_text(f"v1\n{json.dumps(entry)}")
    assert folder.read(["id"], log.parent) == {"id": [0]}
    write_all(folder, "version=2/day=1/part-1")
    folder.refuses("part-1 is not in its stream's", paths=log.parent)


def test_a_folder_is_refused_once_it_has_become_a_delta_table(tmp_path):
    folder = Folder("parquet", tmp_path)
    write_all(folder, "part-0")
    assert folder.read() == {"id": [0]}
    (tmp_path / "_delta_log").mkdir()
    folder.refuses("is a Delta table")


def test_parquet_source_judges_a_folder_as_sources_parquet_does(tmp_path):
    for split in "train", "test":
        write(tmp_path / f"{split}-00000-of-00001.parquet", {"id": [1]})
    with pytest.raises(ValueError, match="different splits"):
        with Loader("org.pybridge.arrow.ParquetSource", [[tmp_path]]) as loader:
            next(iter(loader))
