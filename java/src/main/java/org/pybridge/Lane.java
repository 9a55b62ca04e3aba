package org.pybridge;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.AbstractOwnableSynchronizer;
import java.util.concurrent.locks.LockSupport;

/** One worker's batches of one epoch. The worker writes it and Python's thread reads it. */
final class Lane {
  /** A thread that waits for memory, and the bytes that its batch would then have. */
  record Blocked(Thread thread, long ticket, long batchBytes) {}

  private static final long LOCK_PATIENCE_NANOS = 20_000_000;
  private static final long OTHER_PATIENCE_NANOS = 2_000_000_000;

  final Thread thread;
  final Stopwatch idle;
  final Queue<Parcel> ready = new ConcurrentLinkedQueue<>();

  /** Set after the last parcel is queued, and after {@link #failure}. */
  volatile boolean ended;

  Throwable failure;

  /** The worker's latest batch, for its sizes alone. */
  Parcel last;

  /** The cursor at which the parked worker wants to be woken. */
  volatile long wakeAt = Long.MAX_VALUE;

  volatile Blocked blocked;

  /** The ticket that may overdraw out of turn, as it may be keeping a lock from the one in turn. */
  volatile long excused = -1;

  private long excusedFor = -1;
  private long excusedAfterNanos;

  Lane(Thread thread, Stopwatch idle) {
    this.thread = thread;
    this.idle = idle;
  }

  /** Whether the worker seems to wait for another thread, when Python has waited this long. */
  boolean isHeldUp(long waitedNanos) {
    return isOnLock()
        ? waitedNanos > LOCK_PATIENCE_NANOS
        : thread.getState() != Thread.State.RUNNABLE && waitedNanos > OTHER_PATIENCE_NANOS;
  }

  boolean isOnLock() {
    return thread.getState() == Thread.State.BLOCKED
        || LockSupport.getBlocker(thread) instanceof AbstractOwnableSynchronizer;
  }

  /**
   * Lets a batch overdraw out of turn. To do so again in the same wait, that must grow eightfold
   * first, so that a worker that is merely slow does not set the others free.
   */
  boolean excuse(Blocked waiting, long cursor, long waitedNanos) {
    if (excusedFor == cursor && waitedNanos < 8 * excusedAfterNanos) {
      return false;
    }
    excused = waiting.ticket();
    excusedFor = cursor;
    excusedAfterNanos = waitedNanos;
    return true;
  }

  void discardReady() {
    for (Parcel parcel = ready.poll(); parcel != null; parcel = ready.poll()) {
      parcel.discard();
    }
  }
}
