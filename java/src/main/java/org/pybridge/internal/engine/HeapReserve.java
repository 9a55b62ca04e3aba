package org.pybridge.internal.engine;

/**
 * Heap that is set aside for when a source has filled it: one part to report the failure, and one
 * for exit.
 *
 * <p>Another worker may take the first part, and JPype can hang when a call throws on a full heap.
 * So the calls that wait for, fail, cancel and close an epoch never throw {@link OutOfMemoryError}.
 * They avoid lambdas and variable handles, whose first use allocates.
 */
@SuppressWarnings("UnusedVariable")
final class HeapReserve {
  /** G1 allocates only in regions that are wholly free, and has about 2,048 of up to 32 MiB. */
  private static final int BYTES =
      (int) Math.min(Math.max(Runtime.getRuntime().maxMemory() / 2048, 2 << 20), 32 << 20);

  private static volatile byte[] forFailure;
  private static volatile byte[] forExit;

  private HeapReserve() {}

  /** Called at the start of each epoch. */
  static void keep() {
    if (forExit == null) {
      forExit = new byte[BYTES];
    }
    if (forFailure == null) {
      forFailure = new byte[BYTES];
    }
  }

  /** Called when a source has thrown, before anything else allocates. */
  static void release() {
    forFailure = null;
  }

  static void releaseAll() {
    forFailure = null;
    forExit = null;
  }
}
