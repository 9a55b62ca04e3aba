package org.pybridge.internal.adapters.objects;

import java.util.concurrent.CancellationException;
import java.util.function.Predicate;
import org.pybridge.SplitReader;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.dataset.OpenSplits;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.place.Bookmark;
import org.pybridge.internal.place.Stretch;
import org.pybridge.internal.place.Walk;

/**
 * Gives the examples of splits in the order of a walk.
 *
 * <p>To start within a split it passes over the examples before, which reach no map. A sample of
 * them is hashed, to show that they are those that a state was saved after. Which ones is part of
 * the state's format: the first 16, and then ever fewer, down to one in 256. Of a shuffled {@code
 * SplitSource}, all are.
 */
@SuppressWarnings("try")
final class SplitFeed implements Feed {
  /** The most examples between two that are hashed, and the most in a run. */
  private static final int WIDEST_GAP = 256;

  /**
   * Consecutive examples of one turn, of which either all are in the sample or at most the first.
   */
  static final class Run {
    /** The examples that the feed had given before it. */
    private final long first;

    private final Bookmark before;
    private final long firstPlace;

    /** The sum of the hashes up to each example that is in the sample; at least the first. */
    private final long[] sums;

    /** The point after its last example, if the reader told its position there. */
    private Bookmark end;

    private Run(long first, Bookmark before, long sampled) {
      this.first = first;
      this.before = before;
      firstPlace = before.head().placeOf(0);
      sums = new long[(int) sampled];
    }

    Bookmark after(long index) {
      long rows = index - first + 1;
      return end != null && end.inputs() == before.inputs() + rows
          ? end
          : before.after(rows, sumOf(rows));
    }

    long placeOf(long index) {
      return firstPlace + index - first;
    }

    private long sumOf(long rows) {
      return rows == 0 ? 0 : sums[(int) Math.min(rows, sums.length) - 1];
    }
  }

  private final ExampleSplits splits;
  private final Walk walk;
  private final Sketch sketch;

  /** Whether all are in the sample: a log may lose any of a window's before it is filled again. */
  private final boolean dense;

  private final OpenSplits<Examples> open;
  private final Predicate<Object> passing = this::pass;

  private Examples current;
  private Predicate<Object> taker;
  private boolean wanted;
  private boolean quiet;

  /** Null once the walk has passed it. */
  private Run run;

  // In examples given: those so far, and where the run ends, and the stay with the current reader.
  private long given;
  private long runEnd;
  private long stayEnd;

  // The row that a new reader has reached, and the sum of the hashes on its way.
  private long reached;
  private long check;

  SplitFeed(ExampleSplits splits, Walk walk, Scan scan) {
    dense = splits.roster() != null && scan.shard().shuffled();
    this.splits = splits;
    this.walk = walk;
    sketch = new Sketch(splits.calls(), false, scan.selection());
    open = new OpenSplits<>(walk, Integer.MAX_VALUE);
  }

  /** While the taker has an example, the run that it is in. */
  Run run() {
    return run;
  }

  /** Whether it last stopped because no endless split had an example. */
  boolean isQuiet() {
    return quiet;
  }

  /** After an endless split had no example, whether none is on its way. */
  boolean isCaughtUp() throws Exception {
    return current.source() instanceof SplitReader<?> reader && reader.isCaughtUp();
  }

  String nameOf(Run of, long index) {
    Stretch head = of.before.head();
    return "example %d of %s"
        .formatted(head.from() + index - of.first, splits.nameOf(head.split()));
  }

  @Override
  public boolean giveTo(Predicate<Object> next) throws Exception {
    taker = next;
    quiet = false;
    for (wanted = true; wanted && !quiet; ) {
      if (given == stayEnd && !beginStay()) {
        return false;
      }
      boolean more = current.giveTo(passing);
      if (run != null
          && (more || walk.isEndless())
          && current.source() instanceof SplitReader<?> reader) {
        notePosition(reader.position());
      }
      if (!more) {
        endRun();
        stayEnd = runEnd = given;
        if (walk.isEndless() && !(walk.isRefilling() && isCaughtUp())) {
          open.keep(walk.at().head().split(), walk.at().head().from());
          quiet = walk.passTurn();
        } else {
          open.drop();
          walk.endSplit();
        }
      }
    }
    return true;
  }

  @Override
  public boolean switchesThreads() {
    return current != null && current.switchesThreads();
  }

  @Override
  public void close() throws Exception {
    open.close();
  }

  /** Turns to the head's reader, until its turn ends. */
  private boolean beginStay() throws Exception {
    endRun();
    Stretch head = walk.head();
    if (head == null) {
      return false;
    }
    reached = -1;
    current = open.take(this::open);
    if (reached >= 0) {
      passOver(head);
    }
    long rows = Math.min(walk.room(), Integer.MAX_VALUE);
    stayEnd = given + rows;
    open.keep(head.split(), head.from() + rows);
    return true;
  }

  private Examples open(Stretch head) throws Exception {
    reached = head.since();
    check = 0;
    return Examples.ofSplit(splits.opening().open(head.split(), head.position()), walk.isEndless());
  }

  private void passOver(Stretch head) throws Exception {
    Predicate<Object> skipping =
        example -> {
          check += hash(example, head.split(), reached);
          return ++reached < head.from();
        };
    while (reached < head.from()
        && !current.giveTo(skipping)
        && walk.isEndless()
        && !isCaughtUp()) {
      Walk.nap();
    }
    walk.verify(reached, check, splits.nameOf(head.split()));
  }

  private boolean pass(Object example) {
    if (given == runEnd) {
      beginRun();
    }
    long row = given - run.first;
    if (row < run.sums.length) {
      Stretch head = run.before.head();
      run.sums[(int) row] = run.sumOf(row) + hash(example, head.split(), head.from() + row);
    }
    given++;
    wanted = taker.test(example);
    return wanted && given < stayEnd;
  }

  private void beginRun() {
    endRun();
    long row = walk.at().head().from();
    long gap = dense ? WIDEST_GAP : gapAt(row);
    runEnd = Math.min(given + gap - row % gap, stayEnd);
    run = new Run(given, walk.at(), dense ? runEnd - given : 1);
  }

  /** A resume from here reads no example again, which by then a log may have deleted. */
  private void notePosition(String position) {
    Run last = run;
    endRun();
    runEnd = given;
    if (position != null) {
      walk.notePosition(last.before.head().split(), position);
      last.end = walk.at();
    }
  }

  private void endRun() {
    if (run != null) {
      walk.pass(given - run.first, run.sumOf(given - run.first));
      run = null;
    }
  }

  /** Returns 0 for a row that is not in the sample. */
  private long hash(Object example, int split, long row) {
    if (!dense && row % gapAt(row) != 0) {
      return 0;
    } else if (Thread.currentThread().isInterrupted()) {
      throw new CancellationException("The worker was interrupted");
    }
    return Permutation.derive(Permutation.derive(split, row), sketch.hashOf(example));
  }

  /** How far apart the sampled rows are, around a row. */
  private static long gapAt(long row) {
    return Math.max(Math.min(Long.highestOneBit(row) / 8, WIDEST_GAP), 1);
  }
}
