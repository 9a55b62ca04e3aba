"""``where=`` picks files by their partition folders."""

import json
import pickle
import shutil

import pyarrow as pa
import pytest

from pybridge import Field, Loader, sources
from tests.parquet.parquet_support import write
from tests.support import ids


def lake(root, *folders):
    """One row in each folder, whose "id" is that folder's index."""
    for number, folder in enumerate(folders):
        write(root / folder / "part.parquet", {"id": [number]})
    return root


def read(source, **fields):
    with Loader(source, batch_size=99, fields={"id": "id", **fields}) as loader:
        [batch] = loader
        return {name: v if isinstance(v, list) else v.tolist() for name, v in batch.items()}


def test_where_is_asked_once_for_each_folder_and_its_result_pickles(tmp_path):
    lake(tmp_path, "day=1/site=a", "day=2/site=a", "day=2/site=b", "day=10/site=a")
    write(tmp_path / "day=2/site=a/more.parquet", {"id": [9]})
    asked = []
    source = sources.parquet(tmp_path, where=lambda p: asked.append(p) or p["day"] >= 2)
    assert asked == [{"day": d, "site": s} for d, s in [(1, "a"), (10, "a"), (2, "a"), (2, "b")]]
    copy = pickle.loads(pickle.dumps(source))
    assert read(copy, day="day") == {"id": [3, 9, 1, 2], "day": [10, 2, 2, 2]}
    assert (copy.count(), len(asked)) == (4, 4)


@pytest.mark.parametrize(
    "spellings",
    [
        ["1", "-7", "007x"],
        ["03", "-4", "__HIVE_DEFAULT_PARTITION__"],
        ["5", "NULL"],
        ["NULL", "a"],
        ["NULL"],
        ["__HIVE_DEFAULT_PARTITION__"],
        ["9223372036854775807", "-9223372036854775808"],
        ["9223372036854775808", "1"],
        ["2024-01-31", "a%2Fb%20%C3%A9", "a+b", "50%", "x=y", ""],
        ["1.5", "+2", "1_0", "٣"],
    ],
    ids=str,
)
def test_where_sees_the_values_that_the_partition_column_has(tmp_path, spellings):
    lake(tmp_path, *(f"n={n}/k={text}" for n, text in enumerate(spellings)))
    asked = []
    source = sources.parquet(tmp_path, where=lambda p: asked.append(p["k"]) or True)
    null = -99 if source.schema()["k"] == "int64" else None
    assert [null if one is None else one for one in asked] == read(source, k=Field("k", fill=null))[
        "k"
    ]


def test_the_columns_are_those_of_the_whole_table(tmp_path):
    lake(tmp_path, "region=eu/v2/code=1", "region=us/v2/code=a")
    source = sources.parquet(tmp_path, where=lambda p: p["code"] == "1")
    assert source.schema() == sources.parquet(tmp_path).schema()
    assert read(source, r="region", c="code") == {"id": [0], "r": ["eu"], "c": ["1"]}


def test_files_that_where_leaves_out_may_be_damaged_or_gone(tmp_path):
    lake(tmp_path, "day=1", "day=2", "day=3")
    (tmp_path / "day=3/part.parquet").write_text("half written")
    source = sources.parquet(tmp_path, where=lambda p: p["day"] == 2)
    shutil.rmtree(tmp_path / "day=1")
    assert read(source, day="day") == {"id": [1], "day": [2]}


def test_a_state_covers_only_the_files_that_where_picks(tmp_path):
    def loader(*days):
        return Loader(sources.parquet(tmp_path, where=lambda p: p["day"] in days), batch_size=1)

    lake(tmp_path, "day=1", "day=2", "day=3")
    with loader(1, 2) as first:
        next(iter(first))
        state = first.state_dict()
    write(tmp_path / "day=4/part.parquet", {"id": [3]})
    with loader(1, 2) as again, loader(1, 3) as other:
        again.load_state_dict(state)
        assert ids(again) == [1]
        with pytest.raises(ValueError, match="files are not those"):
            other.load_state_dict(state)


def test_where_picks_partitions_of_arrow_files(tmp_path):
    for day in 1, 2:
        (folder := tmp_path / f"day={day}").mkdir()
        table = pa.table({"id": [day]})
        with pa.ipc.new_file(folder / "part.arrow", table.schema) as writer:
            writer.write_table(table)
    assert read(sources.arrow(tmp_path, where=lambda p: p["day"] > 1)) == {"id": [2]}


@pytest.mark.parametrize(
    ("where", "error", "words"),
    [
        (lambda p: p["day"] == "1", FileNotFoundError, "none of the 2 .* from {'day': 1} to {'day"),
        (lambda p: p["id"] > 0, ValueError, r"KeyError\('id'\) for .* {'day': 1}.*filter"),
        (lambda p: p["day"] < "2", ValueError, "TypeError.* for the partition values {'day': 1}"),
        ("day < 2", TypeError, "where must be a function"),
    ],
)
def test_a_where_that_fails_or_picks_nothing_is_explained(tmp_path, where, error, words):
    with pytest.raises(error, match=words):
        sources.parquet(lake(tmp_path, "day=1", "day=2"), where=where)


def test_where_is_refused_for_files_with_no_partition(tmp_path):
    with pytest.raises(ValueError, match="are in none"):
        sources.parquet(lake(tmp_path, "plain"), where=bool)


def unfinished(folder):
    write(folder / "_temporary/0/part.parquet", {"id": [9]})


@pytest.mark.parametrize("job", ["", "day=2", "day=3", "day=3/hour=1", "day=1/hour=1"])
def test_an_unfinished_job_that_it_might_pick_from_is_refused(tmp_path, job):
    unfinished(lake(tmp_path, "day=1/hour=1", "day=2/hour=2") / job)
    with pytest.raises(ValueError, match="has data in _temporary and no _SUCCESS"):
        read(sources.parquet(tmp_path, where=lambda p: p["day"] <= 3 and p["hour"] == 1))


@pytest.mark.parametrize("job", ["day=4", "day=10", "day=2/hour=2", "day=3/hour=2"])
def test_an_unfinished_job_that_where_leaves_out_is_not_refused(tmp_path, job):
    unfinished(lake(tmp_path, "day=1/hour=1", "day=2/hour=2") / job)
    source = sources.parquet(tmp_path, where=lambda p: p["day"] <= 3 and p["hour"] == 1)
    assert read(source) == {"id": [0]}


def test_an_unfinished_arrow_folder_is_refused_only_if_where_picks_it(tmp_path):
    sources.frame(pa.table({"id": [1]}), tmp_path / "day=1")
    unfinished(tmp_path / "day=2")
    (tmp_path / "day=3").mkdir()
    (tmp_path / "day=3/part-0.0123456789abcdef.arrow").touch()
    assert read(sources.arrow(tmp_path, where=lambda p: p["day"] == 1)) == {"id": [1]}
    for day in 2, 3:
        with pytest.raises(ValueError, match=f"day={day}.*failed or is still running"):
            sources.arrow(tmp_path, where=lambda p, day=day: p["day"] in (1, day))


def test_only_picked_partitions_must_be_in_a_streams_log(tmp_path):
    (log := lake(tmp_path, "day=1", "day=2", "day=3") / "_spark_metadata").mkdir()
    for day in 1, 2:
        entry = {"path": f"file:///out/day={day}/part.parquet", "action": "add"}
        (log / str(day)).write_text(f"v1\n{json.dumps(entry)}")
    assert read(sources.parquet(tmp_path, where=lambda p: p["day"] == 2)) == {"id": [1]}
    with pytest.raises(ValueError, match="day=3/part.parquet is not in its stream's"):
        read(sources.parquet(tmp_path, where=lambda p: p["day"] >= 2))


def test_where_may_pick_one_of_several_splits_but_not_both(tmp_path):
    for number, split in enumerate(["train", "test"]):
        write(tmp_path / f"split={split}/{split}-00000-of-00001.parquet", {"id": [number]})
    for paths in tmp_path, [tmp_path / "split=train", tmp_path / "split=test"]:
        assert read(sources.parquet(paths, where=lambda p: p["split"] == "test")) == {"id": [1]}
    with pytest.raises(ValueError, match="different splits"):
        read(sources.parquet(tmp_path, where=bool))
