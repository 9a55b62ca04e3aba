package org.pybridge.internal.launch;

import java.util.Arrays;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.RowSource;
import org.pybridge.Shard;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.dataset.ColumnarRows;

/**
 * One worker's batches of a {@link RowSource}. The epoch's order of rows is cut into steps, each
 * with one batch for every rank. Workers take the steps in rotation, so the batches do not depend
 * on the number of workers.
 */
@SuppressWarnings("try")
final class RowBatches implements BatchIterator {
  private final RowSource source;
  private final Plan plan;
  private final Permutation order;
  private final long stepRows;
  private final long stride;
  private long start;

  RowBatches(RowSource source, Plan plan, Shard shard) {
    long size = source.size();
    if (size != plan.rows().size()) {
      throw new IllegalStateException(
          "size() was %d and is now %d. It must not change or differ among workers: make a new Loader for new data."
              .formatted(plan.rows().size(), size));
    }
    this.source = source;
    this.plan = plan;
    this.order = plan.rows().shuffle() ? new Permutation(size, plan.epochSeed()) : null;
    this.stepRows = (long) plan.rows().batchSize() * plan.ranks();
    this.stride = stepRows * (shard.count() / plan.ranks());
    this.start = later(plan.position(), stepRows * (shard.index() / plan.ranks()));
  }

  /** Returns an iterator that is {@code Columnar} if the source can be. */
  static BatchIterator open(RowSource source, Plan plan, Shard shard) {
    RowBatches batches = new RowBatches(source, plan, shard);
    ColumnarRows columnar = ColumnarRows.Faces.behind(source);
    return columnar == null ? batches : new RowColumns(batches, columnar);
  }

  @Override
  public boolean nextBatch(Batch batch) throws Exception {
    long seed = Permutation.derive(plan.epochSeed(), startOf(plan.rank()));
    long[] rows = nextRows();
    if (rows != null) {
      source.fill(rows, seed, batch);
    }
    return rows != null;
  }

  /** Returns the rows of the next batch, or null at the end. */
  long[] nextRows() {
    long first = startOf(plan.rank());
    long last = startOf(plan.rank() + 1);
    if (last <= first) {
      return null;
    }
    long[] rows = new long[(int) (last - first)];
    if (order == null) {
      Arrays.setAll(rows, i -> first + i);
    } else {
      order.fill(first, rows);
    }
    start = later(start, stride);
    return rows;
  }

  /** Where a rank's part of the next step starts. */
  private long startOf(int rank) {
    return start + rank * Math.min(stepRows, plan.rows().end() - start) / plan.ranks();
  }

  private long later(long offset, long rows) {
    return offset + Math.min(rows, plan.rows().end() - offset);
  }
}
