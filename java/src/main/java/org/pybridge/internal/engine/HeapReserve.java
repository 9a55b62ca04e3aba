package org.pybridge.internal.engine;

import java.lang.ref.Reference;

/**
 * Heap that is set aside for when a source has filled it: one part to report the failure, and one
 * for exit.
 *
 * <p>Another worker may take the first part, and JPype can hang when a call throws on a full heap.
 * So the calls that Python makes while workers run never throw {@link OutOfMemoryError}. They avoid
 * lambdas and variable handles, whose first use allocates.
 */
@SuppressWarnings({"UnusedVariable", "ReachabilityFenceUsage"})
final class HeapReserve {
  private static final int BYTES = bytes(Runtime.getRuntime().maxMemory());

  /** Enough to start an epoch, and little enough to allocate at the start of each. */
  private static final int BYTES_TO_START = 256 << 10;

  private static volatile byte[] forFailure;
  private static volatile byte[] forExit;

  private HeapReserve() {}

  /** Takes what is missing of the reserve, and throws unless some heap is left for work. */
  static synchronized void keep() {
    if (forExit == null) {
      forExit = new byte[BYTES];
    }
    byte[] forWork = new byte[forFailure == null ? BYTES : BYTES_TO_START];
    if (forFailure == null) {
      forFailure = new byte[BYTES];
    }
    Reference.reachabilityFence(forWork);
  }

  /** Called when a source or {@link #keep} has thrown, before anything else allocates. */
  static void release() {
    forFailure = null;
  }

  static void releaseForExit() {
    forExit = null;
  }

  /** G1 allocates only in regions that are wholly free, and has about 2,048 of 1 to 32 MiB. */
  private static int bytes(long heap) {
    long regions = Math.min(Math.max(heap / 2048, 2 << 20), 32 << 20);
    int arrayHeader = 64;
    return (int) Math.min(regions, heap / 16) - arrayHeader;
  }
}
