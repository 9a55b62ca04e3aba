package org.pybridge.internal.dataset;

import java.util.function.LongUnaryOperator;
import org.pybridge.Shard;
import org.pybridge.internal.Permutation;

/**
 * The rows of one worker's batches, of a dataset that is read by row. Workers take the plan's steps
 * in rotation, so the batches do not depend on the number of workers.
 */
public final class RowSteps {
  private final Plan plan;
  private final Permutation order;
  private final long end;
  private final long stride;

  /** Where the next step starts, and where the last batch did, in the epoch's order of rows. */
  private long start;

  private long first;

  /** What is added to each row, and the rows of the last batch. */
  private long shift;

  private long[] latest;

  RowSteps(Plan plan, Shard shard) {
    this.plan = plan;
    order = plan.settings().shuffle() ? new Permutation(plan.rows(), plan.epochSeed()) : null;
    end = plan.rows() - plan.dropped();
    stride = plan.stepRows() * (shard.count() / plan.ranks());
    start = later(plan.position(), plan.stepRows() * (shard.index() / plan.ranks()));
  }

  /** Returns the rows of the next batch, or null at the end. */
  public long[] next() {
    Share own = Share.of(Math.min(plan.stepRows(), end - start), plan.rank(), plan.ranks());
    if (own.rows() <= 0) {
      return null;
    }
    first = start + own.start();
    start = later(start, stride);
    long[] rows = new long[(int) own.rows()];
    if (order == null) {
      for (int i = 0; i < rows.length; i++) {
        rows[i] = first + i;
      }
    } else {
      order.fill(first, rows);
    }
    for (int i = 0; shift != 0 && i < rows.length; i++) {
      rows[i] += shift;
    }
    latest = rows.clone(); // The user's code may change its array.
    return rows;
  }

  /** Makes these the steps of a dataset that has that many more rows before them. */
  RowSteps shift(long rows) {
    shift += rows;
    return this;
  }

  /** Gives each row of the last batch its number in the stored data. */
  public LongUnaryOperator places() {
    long[] rows = latest;
    return row -> rows[(int) (row % rows.length)];
  }

  /** The seed of the batch that {@link #next} gave. */
  public long seed() {
    return Permutation.derive(plan.epochSeed(), first);
  }

  private long later(long offset, long rows) {
    return offset + Math.min(rows, end - offset);
  }
}
