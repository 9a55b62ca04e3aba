import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from pybridge import sources

from .. import support
from .ranks import DRAW, KEEP, ROWS, SIZES, ranges


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("legs")
    bounds = [[int(end) for end in split.split("-")] for split in ranges(*SIZES)]
    for number, (start, stop) in enumerate(bounds):
        table = pa.table({"id": pa.array(range(start, stop), pa.int64())})
        pq.write_table(table, folder / f"{number}.parquet", row_group_size=100)
        for codec in ("uncompressed", "lz4"):
            pyarrow.feather.write_feather(table, folder / f"{number}.{codec}", codec, chunksize=90)
    parquet = sources.parquet(folder / "*.parquet")
    mapped = sources.arrow(folder / "*.uncompressed")
    indexed = sources.java("fixtures.Splits$Indexed", [ROWS])
    streams = sources.java("fixtures.Splits::stream", splits=ranges(*SIZES))
    query = 'SELECT x AS "id" FROM SYSTEM_RANGE(0, 2000) WHERE x >= ? AND x < ? ORDER BY x'
    sql = sources.sql("jdbc:h2:mem:", query, partitions=bounds, classpath=support.deps("h2"))
    return {
        "Parquet": parquet,
        "Parquet, map": parquet.map(DRAW),
        "compressed Arrow": sources.arrow(folder / "*.lz4"),
        "mapped Arrow, map": mapped.map(DRAW),
        "RowSource": indexed,
        "Parquet, filter": parquet.filter(KEEP).map(DRAW),
        "mapped Arrow, filter": mapped.filter(KEEP),
        "RowSource, filter": indexed.filter(KEEP),
        "splits": streams.map(DRAW),
        "splits, filter": streams.filter(KEEP),
        "splits on threads": sources.java("fixtures.Splits::flattened", splits=ranges(*SIZES)),
        "SplitSource": sources.java("fixtures.Splits$Seeking", [ranges(*SIZES)]).map(DRAW),
        "SQL": sql,
        "SQL, filter": sql.filter(KEEP),
    }
