"""What two real ranks must have alike. One job runs all the scenarios."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests import support

from .test_distributed import launch, reports

pytestmark = pytest.mark.slow

SOURCES = """
import java.nio.file.Path;
import java.time.*;
import java.util.*;
import java.util.stream.*;
import org.pybridge.*;
import org.pybridge.arrow.ParquetSource;

public class Data {
  record Row(long id, float[] x, String text) {}
  record Timed(long id, Object at) {}

  public static int mapped;

  static Row counted(Row row) { mapped++; return row; }

  /** The example at {@code odd} has another value. */
  static Stream<Row> stream(long count, long odd) {
    return LongStream.range(0, count)
        .mapToObj(n -> new Row(n, new float[] {n == odd ? 1 : 0}, "a"));
  }

  static Stream<Row> swapped(long at) {
    return stream(1000, -1).map(r -> r.id / 2 == at ? new Row(r.id ^ 1, r.x, r.text) : r);
  }

  static Stream<Map<String, Long>> maps(boolean flipped) {
    return LongStream.range(0, 600).mapToObj(n -> {
      Map<String, Long> map = new LinkedHashMap<>();
      (flipped && n > 300 ? List.of("y", "id") : List.of("id", "y")).forEach(k -> map.put(k, n));
      return map;
    });
  }

  static Stream<Timed> times(Shard shard, boolean zoned) {
    Object at = zoned ? Instant.EPOCH : LocalDateTime.MIN.withYear(2000);
    return LongStream.range(0, 8).mapToObj(n -> new Timed(8 * shard.index() + n, at));
  }

  static RowSource rows(boolean wide) {
    return new RowSource() {
      public long size() { return 16; }
      public void fill(long[] rows, long seed, Batch batch) {
        batch.empty("id", DType.INT64, rows.length).put(0, rows);
        batch.zeros("x", wide ? DType.FLOAT64 : DType.FLOAT32, rows.length);
      }
    };
  }

  static ParquetSource direct(List<Path> files) { return new ParquetSource(files); }

  static BatchSource wrapped(List<Path> files) {
    return shard -> new ParquetSource(files).open(shard);
  }

  static BatchSource selected(List<Path> files) {
    return shard -> shard.select(files).isEmpty()
        ? batch -> false
        : new ParquetSource(shard.select(files)).open(Shard.of(0, 1, 0, 0));
  }

  static BatchSource passedOn(List<Path> files) {
    return shard -> {
      BatchIterator inner = selected(files).open(shard);
      return new BatchIterator() {
        public boolean nextBatch(Batch batch) throws Exception { return inner.nextBatch(batch); }
        public void close() throws Exception { inner.close(); }
      };
    };
  }

  /** Every shard reads its share of every file, but starts with another. */
  static BatchSource rotated(List<Path> files) {
    return shard -> {
      List<Path> own = new ArrayList<>(files);
      Collections.rotate(own, shard.index());
      return inTurn(own).open(shard);
    };
  }

  /** Opens each file when the one before it has ended. */
  static BatchSource inTurn(List<Path> files) {
    return shard -> new BatchIterator() {
      final Iterator<Path> rest = files.iterator();
      BatchIterator open = batch -> false;

      public boolean nextBatch(Batch batch) throws Exception {
        while (!open.nextBatch(batch)) {
          open.close();
          if (!rest.hasNext()) return false;
          open = new ParquetSource(List.of(rest.next())).open(shard);
        }
        return true;
      }
    };
  }
}
"""

BODY = """
    from pathlib import Path
    from pybridge import Loader, sources
    from tests.distributed.scenarios import outcome

    pybridge.start([os.environ["FIXTURES"], "classes"])
    refused, allowed = {}, {}

    def data(method, *args, **options):
        return Loader(f"Data::{method}", args, **{"batch_size": 4} | options)

    def files(method, names, **options):
        return data(method, [Path(f"{name}.parquet") for name in names], **options)

    for even in True, False:
        for name, loader in {
            "hash of all 1000 examples": data("stream", 1000, 999 * rank - 1, even=even),
            "hash of the first 512": data("swapped", 200 * rank - 1, even=even),
            "1000 as the number of examples": data("stream", 1000 + rank, -1, even=even),
            "the first files of worker 0": files("wrapped", "ab" if rank else "ac", even=even),
            "all files of worker 0": files("inTurn", "ab" if rank else "ac", even=even),
            'timestamp.us. as the unit of "at"': files("selected", "au", even=even),
            "timestamp.ms. as the unit": files("passedOn", "au", even=even, batch_size=None),
            'int32 as the type of "id"': files("selected", "an", even=even),
            'with a zone as the meaning of "at"': data("times", rank == 0, even=even),
            'float64 as the type of "x"': data("rows", rank == 0, even=even),
            "rank 1 has .* as the first files": files("direct", "ab" if rank else "ac", even=even),
            "shuffle_buffer=9": data("stream", 40, -1, shuffle=True, shuffle_buffer=8 + rank),
            "interleave=2": files("direct", "ab", shuffle=True, interleave=1 + rank, even=even),
            "drop_last=True": data("stream", 40, -1, drop_last=rank, even=even),
        }.items():
            refused[f"{name}|{even}"] = outcome(loader)
    refused["hash of the first 512|endless"] = outcome(data("stream", 1 << 60, 300 * rank - 1))

    allowed["maps"] = outcome(data("maps", rank == 1)), 600
    allowed["wrapped"] = outcome(files("wrapped", "ab", workers=2)), 32
    allowed["in turn"] = outcome(files("inTurn", "ab")), 32
    allowed["rotated"] = outcome(files("rotated", "ab")), 32
    allowed["selected"] = outcome(files("selected", "ab")), 32
    allowed["nothing to select"] = outcome(files("selected", "a", workers=2)), 16
    cast = {"id": pybridge.Field("id", dtype="int64")}
    allowed["cast"] = outcome(files("selected", "an", fields=cast)), 32
    mapping = sources.java("Data::stream", [600, -1]).map("Data::counted")
    allowed["mapped"] = outcome(Loader(mapping, batch_size=4)), 600
    mapped = int(pybridge.java_class("Data").mapped)

    # An extra loader on rank 0 that is only made, is peeked at, or is read.
    kinds = {
        "rows": lambda **options: fixture("Rows", 16, batch_size=2, shuffle=True, **options),
        "uneven": lambda **options: fixture("Numbers", 16, even=False, **options),
        "voting": lambda **options: fixture("Numbers", 16, **options),
        "counted": lambda **options: files("direct", "a", shuffle=True, **options),
    }
    for kind, make in kinds.items():
        for use in (lambda extra: None), Loader.peek, list:
            results = []
            for seed in rank, 0:
                channels.GRACE_SECONDS = 0.01
                if rank == 0:
                    with make(seed=7) as extra:
                        if use is not list or kind in ("rows", "uneven"):  # No vote can be alone.
                            use(extra)
                channels.GRACE_SECONDS = PATIENT
                dist.barrier()
                results.append(outcome(make(seed=seed)))
            name = f"{kind}, {use.__name__}"
            refused[f"seed=1|{name}"], allowed[name] = results[0], (results[1], 16)
    report(refused=refused, allowed=allowed, mapped=mapped)
"""


def write_files(folder):
    (folder / "Data.java").write_text(SOURCES)
    formats = support.ROOT / "pybridge" / "pybridge-arrow.jar"
    support.javac(folder / "classes", folder / "Data.java", classpath=[formats])
    for name, first, kind, unit in [
        ("a", 0, pa.int64(), "ms"),
        ("b", 16, pa.int64(), "ms"),
        ("c", 32, pa.int64(), "ms"),
        ("u", 16, pa.int64(), "us"),
        ("n", 16, pa.int32(), "ms"),
    ]:
        ids = range(first, first + 16)
        table = pa.table({"id": pa.array(ids, kind), "at": pa.array(ids, pa.timestamp(unit))})
        pq.write_table(table, folder / f"{name}.parquet", row_group_size=4)


def test_what_differs_is_an_error_on_every_rank(tmp_path):
    write_files(tmp_path)
    launch(tmp_path, BODY)
    zero, one = reports(tmp_path)
    for name, message in [*zero["refused"].items(), *one["refused"].items()]:
        assert re.match(f"ShardingError: .*{name.split('|')[0]}", str(message)), (name, message)
    for name, (ids, count) in zero["allowed"].items():
        assert sorted(ids + one["allowed"][name][0]) == list(range(count)), name
    assert zero["mapped"] == one["mapped"] == 300
