import java.io.IOException;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.DType;
import org.pybridge.Ragged;
import org.pybridge.Shard;
import org.pybridge.Tensor;

/** Endless batches of random shapes, each row with its checksum, and a fault now and then. */
public final class Soak implements BatchSource {
  private static final int BATCHES_FOR_EACH_FAULT = 2_000;

  @Override
  public BatchIterator open(Shard shard) {
    SplittableRandom random = new SplittableRandom(shard.seed() + shard.index());
    return batch -> {
      long[] row = random.longs(1L << random.nextInt(9), 0, 1 << 20).toArray();
      int rows = random.nextInt(1 << random.nextInt(1, 10));
      Tensor x = batch.empty("x", DType.INT64, rows, row.length);
      if (random.nextInt(BATCHES_FOR_EACH_FAULT) == 0) {
        fail(random.nextInt(4), batch, x);
      }
      Ragged ragged = batch.ragged("rows", DType.INT64);
      Tensor sums = batch.empty("sums", DType.INT64, rows);
      long sum = java.util.Arrays.stream(row).sum();
      for (int r = 0; r < rows; r++) {
        boolean twice = random.nextInt(16) == 0;
        x.put((long) r * row.length, row);
        ragged.add(twice ? row : new long[0]);
        sums.putLong(r, twice ? 2 * sum : sum);
      }
      return true;
    };
  }

  private static void fail(int kind, Batch batch, Tensor x) throws IOException {
    switch (kind) {
      case 0 -> throw new IOException("injected");
      case 1 -> throw new OutOfMemoryError("injected");
      case 2 -> x.putLong(x.numel(), 0);
      default -> {
        Tensor shared = batch.empty("shared", DType.INT64, 20_000);
        IntStream.range(0, 20_001).parallel().forEach(i -> shared.putLong(i - 1, -1));
      }
    }
  }
}
