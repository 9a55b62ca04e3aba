"""Every kind of source gives the same ids and lists of strings for the same values."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pybridge
from pybridge import Field, Loader, sources
from tests import support

from .test_fields import rows_of
from .test_ids import hashed

ROWS = 3000
WORDS = [None if k % 7 == 0 else f"w{k % (k // 10 + 1)}" for k in range(ROWS)]
TAGS = [[f"t{k % 3}", "end"][k % 3 :] for k in range(ROWS)]
TABLE = pa.table(
    {
        "id": pa.array(range(ROWS), pa.int32()),
        "word": WORDS,
        "big": [k - (1 << 40) for k in range(ROWS)],
        "tags": TAGS,
    }
)
QUERY = f"""SELECT k::INTEGER AS id, IF(k % 7 = 0, NULL, 'w' || k % (k // 10 + 1)) AS word,
    k - (1::BIGINT << 40) AS big, ['t' || k % 3, 'end'][k % 3 + 1:] AS tags
    FROM range({ROWS}) AS t(k)"""
RECORDS = """import java.util.*;
import java.util.stream.*;
public class Rows {
  record Row(int id, String word, long big, List<String> tags) {}
  public static Stream<Row> all() {
    return IntStream.range(0, ROWS).mapToObj(k -> new Row(
        k, k % 7 == 0 ? null : "w" + k % (k / 10 + 1), k - (1L << 40),
        List.of("t" + k % 3, "end").subList(k % 3, 2)));
  }
}""".replace("ROWS", str(ROWS))


def parquet(folder, **options):
    pq.write_table(TABLE, folder / "t.parquet", row_group_size=1100, **options)
    return sources.parquet(folder / "t.parquet")


def arrow(folder, table=TABLE, **options):
    options = pa.ipc.IpcWriteOptions(**options)
    with pa.ipc.new_file(folder / "t.arrow", table.schema, options=options) as writer:
        writer.write_table(table, 700)
    return sources.arrow(folder / "t.arrow")


def records(folder):
    (folder / "Rows.java").write_text(RECORDS)
    return sources.java(f"{folder / 'Rows.java'}::all")


def sql(folder):
    pybridge.start(classpath=support.deps("duckdb"))
    return sources.sql("jdbc:duckdb:", QUERY)


CODED = TABLE.set_column(1, "word", TABLE["word"].dictionary_encode())
SOURCES = {
    "parquet": parquet,
    "parquet, plain": lambda folder: parquet(folder, use_dictionary=False),
    "parquet, a dictionary that fills up": lambda folder: parquet(
        folder, dictionary_pagesize_limit=200, write_batch_size=50, data_page_size=100
    ),
    "arrow": arrow,
    "arrow, a dictionary": lambda folder: arrow(folder, CODED),
    "arrow, compressed": lambda folder: arrow(folder, CODED, compression="zstd"),
    "records": records,
    "sql": sql,
}


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)
def test_each_kind_of_source_gives_the_same_ids_and_lists(make, shuffle, tmp_path):
    fields = {
        "id": "id",
        "stack": Field(["word", "big", "id"], hash=[100, 1000, 7], fill=-1, dtype="int16"),
        "known": Field("word", vocab=["w1", "w0"], hash=3, fill=9),
        "last": Field("tags", vocab=["end"], shape=1, pad=-1, truncate="left"),
        "bag": Field("tags", hash=1 << 40),
        "word": "word",
        "tags": "tags",
    }
    found = {}
    with Loader(make(tmp_path), batch_size=256, shuffle=shuffle, fields=fields) as loader:
        for batch in loader:
            dense = (batch[name].tolist() for name in ("stack", "known", "last"))
            rows = zip(*dense, rows_of(batch["bag"]), batch["word"], batch["tags"], strict=True)
            found.update(zip(batch["id"].tolist(), rows, strict=True))
    assert found == {
        k: (
            [hashed(word, 100) if word else -1, hashed(k - (1 << 40), 1000), hashed(k, 7)],
            {None: 9, "w1": 0, "w0": 1}.get(word, 2 + hashed(word or "", 3)),
            [0 if tags else -1],
            [hashed(tag, 1 << 40) for tag in tags],
            word,
            tags,
        )
        for k, (word, tags) in enumerate(zip(WORDS, TAGS, strict=True))
    }


@pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)
def test_an_unknown_word_is_named(make, tmp_path):
    fields = {"f": Field("word", vocab=["w0"], fill=0)}
    with (
        Loader(make(tmp_path), batch_size=256, fields=fields) as loader,
        pytest.raises(ValueError, match=r'the value "w1", which its vocab of 1 lacks, in \w+ 11\b'),
    ):
        list(loader)
