package org.pybridge.internal.dataset;

import java.util.Arrays;
import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import org.pybridge.Shard;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.place.Share;
import org.pybridge.internal.place.Stretch;
import org.pybridge.internal.place.Stretches;

/** The rows of one worker's batches, of a dataset that is read by row. */
public final class RowSteps {
  private final long epochSeed;
  private final Permutation order;

  /** Some ranges of the epoch's order, and the rows before each when they are laid end to end. */
  private final List<Stretch> ranges;

  private final long[] starts;

  /** Gives each batch's part of those, and then null. */
  private final Supplier<Share> steps;

  /** Where the last batch started in the epoch's order. */
  private long first;

  /** What is added to each row, and the rows of the last batch. */
  private long shift;

  private long[] latest;

  /** For some ranges of the epoch's order of so many rows. */
  RowSteps(Plan plan, long rows, List<Stretch> ranges, Supplier<Share> steps) {
    this.ranges = ranges;
    this.steps = steps;
    starts = Planner.startsOf(ranges.stream().mapToLong(Stretch::rows).toArray());
    epochSeed = plan.epochSeed();
    order = plan.settings.shuffle() ? new Permutation(rows, epochSeed) : null;
  }

  /** Workers take the plan's steps in rotation, so the batches do not depend on their number. */
  static RowSteps inRotation(Plan plan, Shard shard) {
    int ranks = plan.geometry.ranks();
    long end = Stretches.rows(plan.ranges()) - plan.dropped();
    long step = plan.stepRows();
    long[] start = {plan.passed()};
    LongUnaryOperator later = steps -> start[0] + Math.min(steps * step, end - start[0]);
    start[0] = later.applyAsLong(shard.index() / ranks);
    Supplier<Share> steps =
        () -> {
          Share own = Share.of(Math.min(step, end - start[0]), plan.rank, ranks);
          Share batch = own.rows() <= 0 ? null : new Share(start[0] + own.start(), own.rows());
          start[0] = later.applyAsLong(shard.count() / ranks);
          return batch;
        };
    return new RowSteps(plan, plan.rows, plan.ranges(), steps);
  }

  /** Returns the rows of the next batch, or null at the end. */
  public long[] next() {
    Share batch = steps.get();
    if (batch == null) {
      return null;
    }
    long[] rows = new long[(int) batch.rows()];
    int found = Arrays.binarySearch(starts, batch.start());
    for (int range = found >= 0 ? found : -found - 2, done = 0; done < rows.length; range++) {
      long within = batch.start() + done - starts[range];
      int count = (int) Math.min(rows.length - done, ranges.get(range).rows() - within);
      long from = ranges.get(range).from() + within;
      first = done == 0 ? from : first;
      long[] part = count == rows.length ? rows : new long[count];
      if (order == null) {
        Arrays.setAll(part, i -> from + i);
      } else {
        order.fill(from, part);
      }
      if (part != rows) {
        System.arraycopy(part, 0, rows, done, count);
      }
      done += count;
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
    return Permutation.derive(epochSeed, first);
  }
}
