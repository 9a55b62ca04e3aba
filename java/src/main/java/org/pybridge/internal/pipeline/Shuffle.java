package org.pybridge.internal.pipeline;

import java.util.List;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.Quarantine;

/**
 * Gives a shard's rows window by window, each in a uniformly random order.
 *
 * <p>The order is Fisher and Yates's, drawn from the shard's seed and the row at which the window
 * starts. It is part of the saved state's format. The next window is read as this one is given out,
 * so that the source works while the model trains; that has no effect on the order.
 */
final class Shuffle implements AutoCloseable {
  /** The source is asked for about this much at a time, which stays in the cache on its way. */
  private static final long STEP_BYTES = 256 << 10;

  // Each column has a fixed cost in each step, which outweighs the cache's gain if they are many.
  private static final long COLUMN_BYTES = 32 << 10;
  private static final long MOST_STEP_BYTES = 2 << 20;

  private final Cursor cursor;
  private final Workspace space;
  private final WindowSizes next;
  private final long seed;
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

  // The window that is being given out.
  private long size;
  private long given;
  private long windowSeed;

  Shuffle(Cursor cursor, Staging staging, long seed, Workspace space) {
    this.cursor = cursor;
    this.space = space;
    this.seed = seed;
    next = new WindowSizes(staging.shuffleBuffer);
    longestStep = Math.max(staging.batchSize, 256);
  }

  /** Whether there is another row. It fills a window if need be. */
  boolean hasNext() throws Exception {
    if (given < size) {
      return true;
    } else if (failure != null) {
      throw failure;
    }
    if (window != null) {
      window.dropRead();
    }
    fill(Long.MAX_VALUE);
    if (next.rows() == 0) {
      return false;
    }
    window.turn();
    size = next.rows();
    given = 0;
    windowSeed = Permutation.derive(seed, next.start());
    next.begin(next.start() + size);
    return true;
  }

  List<Form> forms() {
    return window.forms;
  }

  /** Moves up to {@code most} rows of the current window. */
  void moveTo(Joiner out, long most) {
    for (long left = Math.min(most, size - given); left > 0; left -= Window.BLOCK) {
      int rows = (int) Math.min(left, Window.BLOCK);
      long place = given;
      draw(rows);
      window.read(place, rows, out);
    }
  }

  /** Reads as many rows of the next window as have been given of this one. */
  void readAhead() {
    // Values that vary in length cannot take the place of others, so they need room of their own.
    if (failure != null || (window.varies && space.windowBytes() > space.share() / 3)) {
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
  void seek(long row) throws Exception {
    while (next.span() == 0 && !ended) {
      fill(next.rows() + next.room());
    }
    long start = next.span() == 0 ? 0 : row - row % next.span();
    if (start > 0) {
      pending = null;
      ended = false;
      if (window != null) {
        window.dropStored(); // The rows that were read to size the span.
      }
      cursor.seek(start);
      next.begin(start);
    }
    for (long left = row - start; left > 0 && hasNext(); ) {
      long rows = Math.min(left, size - given);
      draw(rows);
      left -= rows;
    }
  }

  @Override
  public void close() {
    if (window != null) {
      window.close();
    }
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
      stored += count;
      if (stored == pending.rows()) {
        pending = null;
        cursor.release();
      }
    }
  }

  private boolean take(int rows) throws Exception {
    pending = cursor.take(rows);
    stored = 0;
    ended = pending == null;
    if (ended) {
      return false;
    } else if (window == null) {
      window = new Window(pending.forms(), next.span() == 0 ? Long.MAX_VALUE : next.span(), space);
    }
    long rowBytes = pending.bytes() / pending.rows() + 1;
    long bytes = Math.min(Math.max(STEP_BYTES, cursor.columns() * COLUMN_BYTES), MOST_STEP_BYTES);
    long fitting = Math.min(bytes, space.share() / 32) / rowBytes;
    step = (int) Math.max(Math.min(fitting, Math.min(8L * step, longestStep)), 1);
    return true;
  }
}
