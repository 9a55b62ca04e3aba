package org.pybridge.internal.memory;

import java.util.concurrent.atomic.AtomicLong;

/** The process's byte counts. */
public final class Usage {
  private static final AtomicLong IN_USE = new AtomicLong();
  private static final AtomicLong PEAK = new AtomicLong();
  private static final AtomicLong AWAITING_COLLECTION = new AtomicLong();

  private Usage() {}

  public static long inUse() {
    return IN_USE.get();
  }

  public static long peak() {
    return PEAK.get();
  }

  /** Bytes that no longer count as in use, and are released once the collector finds them. */
  static long awaitingCollection() {
    return AWAITING_COLLECTION.get();
  }

  static void addAwaitingCollection(long bytes) {
    AWAITING_COLLECTION.addAndGet(bytes);
  }

  static void add(long bytes) {
    long now = IN_USE.addAndGet(bytes);
    if (now > PEAK.get()) {
      PEAK.accumulateAndGet(now, Math::max);
    }
  }
}
