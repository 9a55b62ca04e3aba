import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.DType;
import org.pybridge.Ragged;
import org.pybridge.RowSource;
import org.pybridge.Shard;

/** A source of each kind. It is a {@link BatchSource}, with a batch for each id below a count. */
public class Released implements BatchSource {
  private final long count;

  public Released(long count) {
    this.count = count;
  }

  public Released(Path file, Map<String, Long> options, byte[] bytes) {
    this(file.getFileName().toString().length() + options.get("more") + bytes.length);
  }

  @Override
  public BatchIterator open(Shard shard) {
    return new Once(shard.select(LongStream.range(0, count).boxed().toList()), shard.seed());
  }

  static void fill(long[] ids, long seed, Batch batch) {
    batch.empty("id", DType.INT64, ids.length).put(0, ids);
    batch.zeros("seed", DType.INT64).putLong(0, seed);
    batch.empty("half", DType.BFLOAT16).putFloat(0, ids[0] / 2f);
    Ragged rows = batch.ragged("rows", DType.INT64);
    for (long id : ids) {
      rows.add(LongStream.range(0, id % 3).toArray());
    }
    batch.putStrings("text", LongStream.of(ids).mapToObj(id -> id == 1 ? null : "é" + id).toList());
  }

  public static class Once implements BatchIterator {
    private final List<Long> ids;
    private final long seed;
    private int next;

    public Once(List<Long> ids, long seed) {
      this.ids = ids;
      this.seed = seed;
    }

    @Override
    public boolean nextBatch(Batch batch) {
      if (next == ids.size()) {
        return false;
      }
      fill(new long[] {ids.get(next++)}, seed, batch);
      return true;
    }
  }

  public record Rows(long size) implements RowSource {
    @Override
    public void fill(long[] rows, long seed, Batch batch) {
      Released.fill(rows, seed, batch);
    }
  }
}
