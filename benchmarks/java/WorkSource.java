import java.util.concurrent.atomic.AtomicInteger;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.Shard;

/** The work as a pybridge source, with as many batches an epoch as {@code count} says. */
public record WorkSource(Work work, AtomicInteger count) implements BatchSource {
  @Override
  public BatchIterator open(Shard shard) {
    int[] next = {shard.index()};
    int end = count.get();
    return batch -> {
      if (next[0] == end) {
        return false;
      }
      work.fill(next[0]++, batch);
      return true;
    };
  }
}
