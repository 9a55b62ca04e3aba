package org.pybridge.internal.memory;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The addresses that are known to be a GPU's, where a read or write by Java would crash the
 * process. CUDA gives the host and all devices one address space. Any thread may call it.
 */
public final class DeviceRanges {
  private static final Set<Range> OPEN = ConcurrentHashMap.newKeySet();

  /** Equal only to itself, since the same memory may be described twice. */
  private static final class Range {
    final long start;
    final long bytes;

    Range(long start, long bytes) {
      this.start = start;
      this.bytes = bytes;
    }
  }

  private DeviceRanges() {}

  /** Notes a range until the returned block is released. The block counts no host memory. */
  public static Block open(long address, long bytes, AutoCloseable owner) {
    Range range = new Range(address, bytes);
    OPEN.add(range);
    return new Block(
        0,
        0,
        () -> {
          OPEN.remove(range);
          if (owner != null) {
            owner.close();
          }
        });
  }

  public static boolean overlaps(long address, long bytes) {
    return !OPEN.isEmpty()
        && OPEN.stream()
            .anyMatch(
                range ->
                    Math.max(address, range.start)
                        < Math.min(address + bytes, range.start + range.bytes));
  }
}
