package org.pybridge.internal.dataset;

import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.pybridge.Shard;
import org.pybridge.internal.Permutation;

/** Shares out a dataset's rows, by its traits. */
@SuppressWarnings("try")
public final class Planner {
  private Planner() {}

  /** The rows of a counted dataset. */
  public static long rowsOf(Dataset dataset) {
    return LongStream.of(dataset.splits()).sum();
  }

  /**
   * Opens the scan's shard. Closing the result closes the reader.
   *
   * @param plan a loader's, which has counted rows dealt in whole batches; else null
   */
  public static ChunkReader open(Dataset dataset, Scan scan, Dataset.Reader reader, Plan plan)
      throws Exception {
    Shard shard = scan.shard();
    if (dataset.traits().sharing() != Traits.Sharing.PLANNED) {
      return reader.open(0, 0);
    } else if (!dataset.traits().counted()) {
      return new WholeSplits(dataset, shard, reader);
    }
    long rows = rowsOf(dataset);
    if (plan == null || plan.rows() == Dataset.UNKNOWN) {
      return new RangeReader(dataset, scan, reader, Share.of(rows, shard.index(), shard.count()));
    } else if (rows != plan.rows()) {
      reader.close();
      throw new IllegalStateException(
          "size() was %d and is now %d. It must not change or differ among workers: make a new Loader for new data."
              .formatted(plan.rows(), rows));
    }
    return dataset.traits().byRow()
        ? reader.gather(new RowSteps(plan, shard))
        : new RangeReader(dataset, scan, reader, plan.share(shard));
  }

  /** The rows before each of some splits, and then the total. */
  static long[] startsOf(long[] sizes) {
    long[] starts = new long[sizes.length + 1];
    for (int i = 0; i < sizes.length; i++) {
      starts[i + 1] = Math.addExact(starts[i], sizes[i]);
    }
    return starts;
  }

  /** The epoch's order of so many splits, the same on every shard. Saved states depend on it. */
  static IntStream order(int splits, Shard shard) {
    Permutation permutation = new Permutation(splits, shard.seed());
    return IntStream.range(0, splits).map(i -> shard.shuffled() ? (int) permutation.at(i) : i);
  }
}
