"""Tables that Spark wrote, with write_with_spark.py, compared with what Spark read of them."""

import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable

from pybridge import sources
from tests.delta.tables import check, check_like, edit, write
from tests.delta.test_delta_source import by_the_route_in


@pytest.fixture
def tables(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("from_spark.zip"), tmp_path)
    return tmp_path


def test_a_changed_table_with_a_v2_checkpoint_reads_as_in_spark(tables):
    for version in 0, 1:
        (tables / f"changed/_delta_log/{version:020}.json").unlink()
    check_like(sources.delta(tables / "changed"), sources.parquet(tables / "changed-read"))


def test_a_shallow_clone_gives_the_rows_of_its_origin(tables):
    def moved(add):
        assert add["path"].startswith("file:/")
        return {"path": f"{tables.as_uri()}/changed/{add['path'].partition('/changed/')[2]}"}

    for checkpoint in tables.glob("clone/_delta_log/*checkpoint*"):
        checkpoint.unlink()
    edit(tables / "clone", "add", moved)
    check_like(sources.delta(tables / "clone"), sources.parquet(tables / "changed-read"))


def test_files_from_spark_and_deltalake_are_read_as_one_table(tables):
    rows = pa.table(DeltaTable(tables / "changed").scan())
    check(write(tables / "changed", rows.set_column(0, "id", [range(100, 111)])))


def test_sparks_deletion_vectors_are_refused_with_a_route_that_works(tables):
    with pytest.raises(ValueError, match="uses deletionVectors") as error:
        sources.delta(tables / "masked")
    check_like(by_the_route_in(error), sources.parquet(tables / "masked-read"))


def test_deltalake_opens_no_table_with_mllibs_vectors(tables):
    with pytest.raises(ValueError, match=r"deltalake refuses .*'udt'.*sources\.spark\(\)"):
        sources.delta(tables / "vectors")
