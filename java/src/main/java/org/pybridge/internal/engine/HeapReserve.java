package org.pybridge.internal.engine;

/** Heap that is set aside, so that a source which has filled the heap can still be reported. */
final class HeapReserve {
  @SuppressWarnings("UnusedVariable")
  private static volatile byte[] reserve;

  private HeapReserve() {}

  /** Called at the start of each epoch. */
  static void keep() {
    if (reserve == null) {
      reserve = new byte[2 << 20];
    }
  }

  /** Called when a source has thrown, before anything else allocates. */
  static void release() {
    reserve = null;
  }
}
