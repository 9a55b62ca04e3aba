import java.util.stream.IntStream;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.DType;
import org.pybridge.Shard;

/** Batches whose cost is chosen: {@code spins} of arithmetic, and fields that are filled or not. */
public record Synthetic(int count, int fields, long floats, boolean filled, long spins)
    implements BatchSource {
  private static volatile long sink;

  /** The first shard has all the batches. */
  public static BatchSource onFirstShard(int count, int fields, long floats) {
    return shard ->
        new Synthetic(shard.index() == 0 ? count : 0, fields, floats, true, 0)
            .open(Shard.of(0, 1, shard.epoch(), shard.seed()));
  }

  @Override
  public BatchIterator open(Shard shard) {
    String[] names = IntStream.range(0, fields).mapToObj(i -> "x" + i).toArray(String[]::new);
    int[] next = {shard.index()};
    return batch -> {
      if (next[0] >= count) {
        return false;
      }
      next[0] += shard.count();
      sink = spin(next[0]);
      for (String name : names) {
        if (filled) {
          batch.zeros(name, DType.FLOAT32, floats);
        } else {
          batch.empty(name, DType.FLOAT32, floats).putFloat(floats - 1, 0); // The least allowed.
        }
      }
      return true;
    };
  }

  private long spin(long seed) {
    long state = seed;
    for (long i = 0; i < spins; i++) {
      state = (state ^ (state >>> 29)) * 0xbf58476d1ce4e5b9L;
    }
    return state;
  }
}
