package org.pybridge.internal.engine;

import java.util.Map;
import java.util.stream.Stream;
import org.pybridge.internal.Mask;
import org.pybridge.internal.wire.Failure;

/**
 * One call for a source's size or columns, whose outcome all threads that wait for it share. Unlike
 * a future, it needs no heap to wait or to fail. Any thread may call it.
 */
public final class Inquiry {
  private final Mask mask;
  private long size = -1;
  private String[] columns;
  private Throwable thrown;
  private boolean reported;

  Inquiry(Mask mask) {
    this.mask = mask;
  }

  /**
   * Returns the number of rows or columns, or -1 if it is not known yet or there is a {@link
   * #failure}.
   */
  @SuppressWarnings("WaitNotInLoop") // Python loops, and handles signals in between.
  public synchronized long waitUpTo(long millis) throws InterruptedException {
    if (size < 0 && thrown == null) {
      wait(Math.max(millis, 1));
    }
    return size;
  }

  /** Returns each column's name and then its type, once they are known. */
  public synchronized String[] columns() {
    return columns.clone();
  }

  /** Returns what the source threw in place of an answer, or null. */
  public Failure failure() {
    Throwable found;
    synchronized (this) {
      found = thrown;
      reported = found != null;
    }
    return found == null ? null : Failure.of(found, mask);
  }

  /** Whether it failed and Python has been told, so that a later caller should ask anew. */
  synchronized boolean isSpent() {
    return reported;
  }

  synchronized void complete(long rows) {
    size = rows;
    notifyAll();
  }

  synchronized void complete(Map<String, String> types) {
    columns =
        types.entrySet().stream()
            .flatMap(column -> Stream.of(column.getKey(), column.getValue()))
            .toArray(String[]::new);
    complete(types.size());
  }

  synchronized void fail(Throwable failure) {
    thrown = failure;
    notifyAll();
  }
}
