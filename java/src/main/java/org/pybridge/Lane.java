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

  /** The ticket in turn when it was last excused. Written before {@link #excused}. */
  volatile long excusedFor = -1;

  private long excusedAfterNanos;
  private long backOffNanos;

  Lane(Thread thread, Stopwatch idle) {
    this.thread = thread;
    this.idle = idle;
  }

  /** How long Python waits before it takes the worker, as it is now, to be held up by another. */
  long patienceNanos() {
    if (isOnLock()) {
      return LOCK_PATIENCE_NANOS;
    }
    return thread.getState() == Thread.State.RUNNABLE ? Long.MAX_VALUE : OTHER_PATIENCE_NANOS;
  }

  boolean isOnLock() {
    return thread.getState() == Thread.State.BLOCKED
        || LockSupport.getBlocker(thread) instanceof AbstractOwnableSynchronizer;
  }

  /**
   * Lets a batch overdraw out of turn. Each further time in the same wait takes eight times as
   * long, so that a worker that is merely slow does not set the others free.
   */
  boolean excuse(Blocked waiting, long cursor, long waitedNanos, long patienceNanos) {
    boolean again = excusedFor == cursor;
    if (again && waitedNanos - excusedAfterNanos < backOffNanos) {
      return false;
    }
    backOffNanos = 8 * (again ? backOffNanos : patienceNanos);
    excusedFor = cursor;
    excused = waiting.ticket();
    excusedAfterNanos = waitedNanos;
    return true;
  }

  void discardReady() {
    for (Parcel parcel = ready.poll(); parcel != null; parcel = ready.poll()) {
      parcel.discard();
    }
  }
}
