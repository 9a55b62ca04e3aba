package org.pybridge.internal.column;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/**
 * The entries that {@link Column.Coded} columns refer to. They never change, so what is computed
 * for each is kept here, for all the chunks and workers that use this object. It starts with its
 * maker's hold, and the last hold's release frees the memory.
 */
public final class Dictionary implements AutoCloseable {
  private final Column.Text entries;
  private final Runnable release;
  private final AtomicInteger holds = new AtomicInteger(1);
  private final Map<Object, int[]> computed = new HashMap<>();

  /**
   * Takes over the entries' memory.
   *
   * @param entries valid UTF-8, with no null
   * @param release frees them, on the thread that ends the last hold
   */
  public Dictionary(Column.Text entries, Runnable release) {
    this.entries = entries;
    this.release = release;
  }

  public Column.Text entries() {
    return entries;
  }

  /** Returns itself with a further hold, which the caller closes. */
  public Dictionary retain() {
    holds.incrementAndGet();
    return this;
  }

  /** Returns a table about the entries, which is computed once for all keys that are equal. */
  public synchronized int[] computeOnce(Object key, Function<Column.Text, int[]> how) {
    return computed.computeIfAbsent(key, same -> how.apply(entries));
  }

  /** Ends one hold. */
  @Override
  public void close() {
    if (holds.decrementAndGet() == 0) {
      release.run();
    }
  }
}
