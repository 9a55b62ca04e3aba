package org.pybridge.internal.python;

import org.pybridge.internal.memory.Janitor;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.memory.Pool;
import org.pybridge.internal.memory.Quarantine;
import org.pybridge.internal.memory.Usage;

/**
 * What pybridge holds in this process: for {@code memory_stats()}, and for the tests' leak checks.
 */
public final class Census {
  private Census() {}

  /** Returns the bytes in use, pooled and at the peak, after taking in every release. */
  public static long[] memory() {
    Leases.settleWithoutClosing();
    return new long[] {Usage.inUse(), Pool.idleBytesOfAll(), Usage.peak()};
  }

  /**
   * The open leases: one for each tensor, epoch iterator and loader that Python still refers to.
   */
  public static int leaseSlots() {
    Leases.settleWithoutClosing();
    return Leases.count();
  }

  /** The tensors and the fetched ranges whose memory Python keeps for Java. */
  public static int loans() {
    return Loans.count() + Fetch.count();
  }

  /**
   * The bytes that are kept from reuse because a stray thread may still write to them. After a
   * source has failed, they go only when Java's collector runs.
   */
  public static long quarantinedBytes() {
    return Quarantine.totalBytes();
  }

  /** The live threads that pybridge started, except the janitor, which never ends. */
  public static int threads() {
    return (int)
        Thread.getAllStackTraces().keySet().stream()
            .map(Thread::getName)
            .filter(name -> name.startsWith("pybridge-") && !name.equals(Janitor.THREAD_NAME))
            .count();
  }
}
