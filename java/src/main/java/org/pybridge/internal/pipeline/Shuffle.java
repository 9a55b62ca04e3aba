package org.pybridge.internal.pipeline;

import java.util.Arrays;
import java.util.List;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.Quarantine;
import org.pybridge.internal.place.Bookmark;
import org.pybridge.internal.place.Task;
import org.pybridge.internal.place.Walk;

/**
 * Gives a shard's rows window by window, each in a uniformly random order.
 *
 * <p>The order is Fisher and Yates's, drawn from the shard's seed and the row at which the window
 * starts. It is part of the saved state's format. The next window is read as this one is given out,
 * so that the source works while the model trains; that has no effect on the order.
 *
 * <p>The reader gives the rows of one task after another, and no window has rows of two.
 */
final class Shuffle implements AutoCloseable {
  /** The source is asked for about this much at a time, which stays in the cache on its way. */
  private static final long STEP_BYTES = 256 << 10;

  // Each column has a fixed cost in each step, which outweighs the cache's gain if they are many.
  private static final long COLUMN_BYTES = 32 << 10;
  private static final long MOST_STEP_BYTES = 2 << 20;

  private final Cursor cursor;
  private final Workspace space;
  private final List<Task> tasks;
  private final long shuffleBuffer;
  private final boolean marks;
  private final boolean checks;
  private final int longestStep;
  private final long[] drawn = new long[Window.BLOCK];
  private Window window;
  private int step = 4;

  /** Rows from the cursor that are not stored yet: those from {@code stored} on. */
  private Table pending;

  private long stored;
  private boolean ended;

  /** What went wrong in reading ahead. It is thrown when the rows before it have been given. */
  private Exception failure;

  // The task whose window is filled next, and the part of its shuffled order that is wanted.
  private int task;
  private WindowSizes next;
  private long from;
  private long to;

  /** The rows that a reader of counted tasks gives before that one's. */
  private long offset;

  /** Whether the cursor is at the rows of that window. If not, it must seek. */
  private boolean placed;

  // The points before that window and after the last row stored; null where there are none.
  private Bookmark before;
  private Bookmark after;

  /** For an endless source, the split of each row of that window; else null. */
  private int[] splits;

  // The window that is being given out, up to the row `stop`.
  private long size;
  private long given;
  private long stop;
  private long windowSeed;

  /** That window and what follows it, where the rows are not counted. */
  private List<Task> left;

  Shuffle(Cursor cursor, Staging staging, List<Task> tasks, Workspace space) {
    this.cursor = cursor;
    this.space = space;
    this.tasks = tasks;
    shuffleBuffer = staging.shuffleBuffer;
    marks = staging.marks;
    checks = staging.checks;
    splits = staging.endless.getAsBoolean() ? new int[0] : null;
    longestStep = Math.max(staging.batchSize, 256);
    begin(0);
  }

  /** Whether there is another row. It fills a window if need be. */
  boolean hasNext() throws Exception {
    while (given >= stop) {
      if (failure != null) {
        throw failure;
      } else if (!turn()) {
        return false;
      }
    }
    return true;
  }

  Task.Left left() {
    return new Task.Left(left, given);
  }

  List<Form> forms() {
    return window.forms;
  }

  /** Moves up to {@code most} rows of the current window. */
  void moveTo(Joiner out, long most) {
    for (long rest = Math.min(most, stop - given); rest > 0; rest -= Window.BLOCK) {
      int rows = (int) Math.min(rest, Window.BLOCK);
      long place = given;
      draw(rows);
      window.read(place, rows, out);
    }
  }

  /** Reads as many rows of the next window as have been given of this one. */
  void readAhead() {
    // Values that vary in length cannot take the place of others, so they need room of their own.
    if (failure != null || !placed || (window.varies && space.windowBytes() > space.share() / 3)) {
      return;
    }
    try {
      fill(Math.min(given, next.rows() + 2L * longestStep));
    } catch (Exception e) {
      Quarantine.threwHere();
      failure = e;
    }
  }

  /** Goes to a row of the shuffled order, before any has been given. The reader must seek. */
  void seek(long row) {
    for (; task < tasks.size() && row >= to - from; begin(task + 1)) {
      row -= to - from;
    }
    from += row;
    placed = false;
  }

  @Override
  public void close() {
    if (window != null) {
      window.close();
    }
  }

  /** Makes a task the one whose windows are filled, unless there is no more. */
  private void begin(int index) {
    offset += index > 0 && tasks.get(task) instanceof Task.Counted last ? last.inputs() : 0;
    task = index;
    Task own = index < tasks.size() ? tasks.get(index) : null;
    placed = own instanceof Task.Refill || own instanceof Task.Rest;
    // Where the checks are waived, a window may have taken rows of this task.
    before =
        !placed
            ? null
            : after != null && after.task() == index ? after : Bookmark.startOf(tasks, index);
    if (own instanceof Task.Counted shard) {
      next = new WindowSizes(shuffleBuffer, 0, shard.inputs());
      from = shard.from();
      to = shard.to();
    } else if (own instanceof Task.Refill refill) {
      next = new WindowSizes(refill.rows(), 0, refill.rows());
      from = refill.out();
      to = refill.rows();
    } else if (own instanceof Task.Rest rest) {
      next = new WindowSizes(shuffleBuffer, rest.span(), Long.MAX_VALUE);
      next.begin(rest.start());
      from = 0;
      to = Long.MAX_VALUE;
    }
  }

  /** Fills the next window, and makes it the one that is given out. Returns false at the end. */
  private boolean turn() throws Exception {
    if (window != null) {
      window.dropRead();
    }
    if (task == tasks.size()) {
      return false;
    } else if (!placed) {
      place();
    }
    fill(Long.MAX_VALUE);
    Task own = tasks.get(task);
    if (own instanceof Task.Refill refill && checks && !refill.endsAt(after, task, next.rows())) {
      throw Walk.changed("The rows of a shuffle window are");
    } else if (next.rows() == 0 || (next.room() > 0 && cursor.mayHaveMoreSoon())) {
      return false;
    }
    boolean regroups = splits != null && own instanceof Task.Rest;
    if (regroups) {
      Bookmark end = after;
      window.sort(next.rows(), row -> Task.Refill.rankOf(splits[row], end));
    }
    window.turn();
    long start = next.start();
    size = next.rows();
    given = 0;
    stop = Math.min(size, to - start);
    windowSeed = own instanceof Task.Refill ? own.seed() : Permutation.derive(own.seed(), start);
    next.begin(start + size);
    if (own instanceof Task.Refill) {
      left = tasks.subList(task, tasks.size());
    } else if (after != null && own instanceof Task.Rest) {
      Task rest = new Task.Rest(after.tour(), own.seed(), start + size, next.span());
      Task read =
          regroups
              ? Task.Refill.bySplit(before, after, windowSeed, size)
              : Task.Refill.between(before, after, windowSeed, size);
      left = List.of(read, rest);
      before = after;
    }
    draw(Math.min(from - start, size));
    if (start + size >= to) {
      begin(task + 1);
    }
    return true;
  }

  /** Takes the cursor to the span that has the first wanted row. The first rows size the spans. */
  private void place() throws Exception {
    placed = true;
    if (from > 0 && next.span() == 0) {
      moveCursor(0);
      while (next.span() == 0 && next.room() > 0 && !ended) {
        fill(next.rows() + next.room());
      }
    }
    long start = next.span() == 0 ? 0 : from - from % next.span();
    if (start > 0 || next.rows() == 0) {
      moveCursor(start);
    }
  }

  private void moveCursor(long row) throws Exception {
    pending = null;
    ended = false;
    if (window != null) {
      window.dropStored();
    }
    if (window != null || offset + row > 0) {
      cursor.seek(offset + row);
    }
    next.begin(row);
  }

  /** Puts a random one of the remaining rows in each of the next places. */
  private void draw(long rows) {
    for (long end = given + rows; given < end; ) {
      int count = (int) Math.min(end - given, Window.BLOCK);
      for (int i = 0; i < count; i++) {
        long place = given + i;
        long random = Permutation.derive(windowSeed, place) >>> 1;
        drawn[i] = place + Math.multiplyHigh(random, 2 * (size - place));
      }
      window.swap(given, drawn, count);
      given += count;
    }
  }

  /** Reads until the next window is full, or has {@code most} rows, or the data ends. */
  private void fill(long most) throws Exception {
    while (!ended && next.room() > 0 && next.rows() < most) {
      if (pending == null
          && !take((int) Math.min(step, Math.min(next.room(), most - next.rows())))) {
        return;
      }
      long place = next.rows();
      long offered = Math.min(pending.rows() - stored, most - place);
      long count = next.admit(pending, stored, offered, window.rowBytes());
      window.store(pending, stored, count, place);
      if (splits != null) {
        noteSplits(place, count);
      }
      stored += count;
      after = marks ? cursor.after(stored - 1) : null;
      if (stored == pending.rows()) {
        pending = null;
        cursor.release();
      }
    }
  }

  private void noteSplits(long place, long count) {
    if (splits.length < place + count) {
      splits = Arrays.copyOf(splits, Math.toIntExact(2 * (place + count)));
    }
    noteSplits((int) place, stored, (int) count);
  }

  /** By halves, since a bookmark is costly to make and a turn has many rows. */
  private void noteSplits(int place, long row, int count) {
    Bookmark first = cursor.after(row);
    if (count == 1 || first.staysUpTo(cursor.after(row + count - 1))) {
      Arrays.fill(splits, place, place + count, first.split());
    } else {
      int half = count / 2;
      noteSplits(place, row, half);
      noteSplits(place + half, row + half, count - half);
    }
  }

  private boolean take(int rows) throws Exception {
    pending = cursor.takeUnstacked(rows);
    stored = 0;
    ended = pending == null && !cursor.isQuiet();
    if (pending == null) {
      return false;
    } else if (window == null) {
      window = new Window(pending, shuffleBuffer == 0 ? Long.MAX_VALUE : shuffleBuffer, space);
    }
    long rowBytes = pending.bytes() / pending.rows() + 1;
    long bytes = Math.min(Math.max(STEP_BYTES, cursor.columns() * COLUMN_BYTES), MOST_STEP_BYTES);
    long fitting = Math.min(bytes, space.share() / 32) / rowBytes;
    step = (int) Math.max(Math.min(fitting, Math.min(8L * step, longestStep)), 1);
    return true;
  }
}
