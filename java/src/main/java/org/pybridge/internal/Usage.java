package org.pybridge.internal;

import java.util.concurrent.atomic.AtomicLong;

/** The process's byte counts. */
public final class Usage {
  private static final AtomicLong IN_USE = new AtomicLong();
  private static final AtomicLong PEAK = new AtomicLong();

  private Usage() {}

  /** Returns the bytes in use, pooled and at the peak, after taking in every release. */
  public static long[] snapshot() {
    Leases.settleWithoutClosing();
    return new long[] {IN_USE.get(), Pool.idleBytesOfAll(), PEAK.get()};
  }

  static void add(long bytes) {
    long now = IN_USE.addAndGet(bytes);
    if (now > PEAK.get()) {
      PEAK.accumulateAndGet(now, Math::max);
    }
  }
}
