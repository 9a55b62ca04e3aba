"""A column's numbers count the same thing on every worker."""

import pyarrow as pa
import pytest
from pyarrow import feather, parquet

from pybridge import Field, Loader, sources
from tests import support
from tests.examples.reading import read
from tests.jdbc.test_jdbc_source import URLS


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("other", ["TIMESTAMPTZ '2020-01-01 00:00:00+00'", "5::BIGINT"])
def test_sql_partitions_whose_units_differ_are_an_error(workers, other):
    partitions = [f"SELECT {value} AS t" for value in ("TIMESTAMP '2020-01-01'", other)]
    source = sources.sql(URLS["duckdb"], "SELECT * FROM query(?)", partitions=partitions)
    settings = {"fields": {"t": Field("t", dtype="int64")}, "classpath": support.deps("duckdb")}
    with Loader(source, batch_size=1, workers=workers, **settings) as loader:
        with pytest.raises(Exception, match="CAST (it|them) to one type"):
            for _ in loader:
                pass


READERS = """
import java.io.FileInputStream;
import java.util.List;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.pybridge.*;
import org.pybridge.arrow.ArrowBatches;

public record Readers(List<String> paths) implements BatchSource {
  public BatchIterator open(Shard shard) throws Exception {
    var memory = new RootAllocator();
    var file = new FileInputStream(paths.get(shard.index()));
    return new ArrowBatches(new ArrowStreamReader(file, memory), memory);
  }
}
"""


@pytest.mark.parametrize("listed", [False, True])
def test_arrow_readers_whose_units_differ_are_an_error(tmp_path, listed):
    (tmp_path / "Readers.java").write_text(READERS)

    def rows(*kinds):
        paths = [str(tmp_path / f"{index}.arrows") for index in range(2)]
        for path, kind in zip(paths, kinds, strict=True):
            table = pa.table(
                {"t": pa.array([[5]], pa.list_(kind)) if listed else pa.array([5], kind)}
            )
            with pa.ipc.new_stream(path, table.schema) as out:
                out.write_table(table)
        options = {"workers": 2, "classpath": support.deps("arrow")}
        return read(tmp_path / "Readers.java", paths, **options)["t"][1]

    alike = rows(pa.timestamp("ms", "UTC"), pa.timestamp("ms", "Asia/Tokyo"))
    assert alike == [[5] if listed else 5] * 2
    for other in pa.timestamp("us", "UTC"), pa.timestamp("ms"), pa.int64():
        with pytest.raises(ValueError, match=r'The column "t" is .*timestamp\[ms\] with a zone'):
            rows(pa.timestamp("ms", "UTC"), other)


OWN_FILES = """
import java.nio.file.Path;
import java.util.List;
import org.pybridge.*;
import org.pybridge.arrow.*;

public record OwnFiles(List<Path> paths, boolean wrapped) implements BatchSource {
  public BatchIterator open(Shard shard) throws Exception {
    Path own = paths.get(shard.index());
    BatchSource file =
        own.toString().endsWith(".arrow") ? new ArrowFile(own) : new ParquetSource(List.of(own));
    BatchIterator batches = file.open(Shard.of(0, 1, 0, 0));
    return !wrapped ? batches : new BatchIterator() {
      public boolean nextBatch(Batch batch) throws Exception { return batches.nextBatch(batch); }
      public void close() throws Exception { batches.close(); }
    };
  }
}
"""


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("suffix", ["arrow", "parquet"])
def test_workers_whose_own_files_differ_in_unit_are_an_error(tmp_path, suffix, wrapped):
    (tmp_path / "OwnFiles.java").write_text(OWN_FILES)
    write = {"arrow": feather.write_feather, "parquet": parquet.write_table}[suffix]

    def rows(*units):
        paths = [tmp_path / f"{units[1]}-{index}.{suffix}" for index in range(2)]
        for path, unit in zip(paths, units, strict=True):
            write(pa.table({"t": pa.array([5], pa.timestamp(unit))}), path)
        with Loader(
            tmp_path / "OwnFiles.java", [paths, wrapped], workers=2, batch_size=1
        ) as loader:
            return [batch["t"].item() for batch in loader]

    assert rows("ms", "ms") == [5, 5]
    with pytest.raises(ValueError, match=r'The column "t" is timestamp\[[mu]s\].* elsewhere'):
        rows("ms", "us")
