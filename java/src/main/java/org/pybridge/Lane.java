package org.pybridge;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** One worker's batches of one epoch. The worker writes it and Python's thread reads it. */
final class Lane {
  /** A thread that waits for memory, and the bytes that its batch would then have. */
  record Blocked(Thread thread, long batchBytes) {}

  final Thread thread;
  final Stopwatch idle;
  final Queue<Parcel> ready = new ConcurrentLinkedQueue<>();

  /** Set after the last parcel is queued, and after {@link #failure}. */
  volatile boolean ended;

  Throwable failure;

  /** The cursor at which the parked worker wants to be woken. */
  volatile long wakeAt = Long.MAX_VALUE;

  volatile Blocked blocked;

  Lane(Thread thread, Stopwatch idle) {
    this.thread = thread;
    this.idle = idle;
  }

  void discardReady() {
    for (Parcel parcel = ready.poll(); parcel != null; parcel = ready.poll()) {
      parcel.discard();
    }
  }
}
