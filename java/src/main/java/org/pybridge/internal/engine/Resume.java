package org.pybridge.internal.engine;

import java.util.Arrays;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Phaser;
import java.util.function.LongConsumer;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.dataset.Plan;

/**
 * Finds each worker's place from the number of batches that Python had received.
 *
 * <p>Python takes batches from the workers in rotation, so each worker first skips its share of
 * that number. If a shard ends before its share does, the shortfall is divided among the other
 * workers in a further round, as it was when the batches were first read. Each round is a phase of
 * this {@link Phaser}. So one saved number serves every rank, whatever the lengths of its shards.
 */
final class Resume extends Phaser {
  /** One worker's way to pass over batches. */
  interface Skipper {
    /** As {@code BatchIterator.skip}. */
    long skip(long batches) throws Exception;
  }

  static {
    new Phaser().forceTermination(); // Its first use needs heap: see HeapReserve.
  }

  private final Plan plan;
  private final LongConsumer onDone;
  private final long[] skipped;
  private final boolean[] exhausted;

  /** The ticket up to which the workers skip in this round. */
  private long cursor;

  private volatile boolean done;

  /** {@code onDone} gets the first ticket that Python has not received. */
  Resume(Plan plan, int lanes, LongConsumer onDone) {
    super(lanes);
    this.plan = plan;
    this.onDone = onDone;
    this.skipped = new long[lanes];
    this.exhausted = new boolean[lanes];
    this.cursor = plan.batchesToSkip();
  }

  /** Ends the rounds. The caller must then unpark the workers. */
  void cancel() {
    try {
      forceTermination();
    } catch (OutOfMemoryError e) {
      // The phaser has ended, and failed only to wake those who wait in it.
    }
  }

  /** Called by each worker. Returns whether it may have batches left. */
  boolean skip(int lane, Skipper pass) throws Exception {
    while (!isTerminated()) {
      long wanted = (cursor + skipped.length - 1 - lane) / skipped.length - skipped[lane];
      if (wanted > 0 && !exhausted[lane]) {
        long count = pass.skip(wanted);
        if (count < 0 || count > wanted) {
          throw new IllegalStateException(
              "skip(%d) returned %d. Return how many batches that call skipped."
                  .formatted(wanted, count));
        }
        skipped[lane] += count;
        exhausted[lane] = count < wanted;
      }
      arriveAndAwaitAdvance();
    }
    if (!done) {
      throw new CancellationException("The epoch ended before its place was found");
    }
    return !exhausted[lane];
  }

  /** Runs between rounds, while every worker waits. Returns true after the last round. */
  @Override
  protected boolean onAdvance(int phase, int parties) {
    long missing = plan.batchesToSkip() - Arrays.stream(skipped).sum();
    int alive = 0;
    for (boolean out : exhausted) {
      alive += out ? 0 : 1;
    }
    if (missing > 0 && alive == 0 && plan.start.exact()) {
      throw new LoaderException(
          LoaderException.Kind.STATE,
          "The state was saved after %d batches, and this epoch has only %d: it is from another data set. Load it into a loader with the data it was saved from."
              .formatted(plan.batchesToSkip(), plan.batchesToSkip() - missing));
    } else if (missing == 0 || alive == 0) {
      onDone.accept(cursor);
      done = true;
      return true;
    }
    cursor += missing / alive * skipped.length;
    for (long left = missing % alive; left > 0; cursor++) {
      left -= exhausted[(int) (cursor % skipped.length)] ? 0 : 1;
    }
    return false;
  }
}
