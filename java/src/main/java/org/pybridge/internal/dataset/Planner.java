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

  /** Opens a loader's shard. Counted rows are dealt in whole batches. */
  public static ChunkReader open(Dataset dataset, Scan scan, Plan plan) throws Exception {
    if (plan.rows() == Dataset.UNKNOWN) {
      return open(dataset, scan, dataset.reader(scan));
    }
    long rows = rowsOf(dataset);
    if (rows != plan.rows()) {
      throw new IllegalStateException(
          "size() was %d and is now %d. It must not change or differ among workers: make a new Loader for new data."
              .formatted(plan.rows(), rows));
    }
    Dataset.Reader reader = dataset.reader(scan);
    return dataset.traits().byRow()
        ? reader.gather(new RowSteps(plan, scan.shard()))
        : new RangeReader(dataset, scan, reader, plan.share(scan.shard()));
  }

  /** Opens a shard that knows of no batch size. Closing the result closes the reader. */
  public static ChunkReader open(Dataset dataset, Scan scan, Dataset.Reader reader)
      throws Exception {
    Shard shard = scan.shard();
    if (dataset.traits().sharing() != Traits.Sharing.PLANNED) {
      return reader.open(0, 0);
    } else if (dataset.traits().counted()) {
      Share share = Share.of(rowsOf(dataset), shard.index(), shard.count());
      return new RangeReader(dataset, scan, reader, share);
    }
    return new WholeSplits(dataset, shard, reader);
  }

  /** The epoch's order of so many splits, the same on every shard. Saved states depend on it. */
  static IntStream order(int splits, Shard shard) {
    Permutation permutation = new Permutation(splits, shard.seed());
    return IntStream.range(0, splits).map(i -> shard.shuffled() ? (int) permutation.at(i) : i);
  }
}
