import java.util.concurrent.atomic.AtomicInteger;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.Shard;

/** As {@link WorkSource}, but for several workers, each with a {@link Work} of its own. */
public record SharedWork(String mode, int fields, int rows, int columns, AtomicInteger count)
    implements BatchSource {
  @Override
  public BatchIterator open(Shard shard) {
    Work work = new Work(mode, fields, rows, columns);
    int[] next = {shard.index()};
    int end = count.get();
    return batch -> {
      if (next[0] >= end) {
        return false;
      }
      work.fill(next[0], batch);
      next[0] += shard.count();
      return true;
    };
  }
}
