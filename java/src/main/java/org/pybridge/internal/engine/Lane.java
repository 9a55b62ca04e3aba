package org.pybridge.internal.engine;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import org.pybridge.internal.wire.Parcel;

/** One worker's batches of one epoch. The worker writes it and Python's thread reads it. */
final class Lane {
  /** A thread that waits for room, and the size that its batch would have once it got it. */
  record Blocked(Thread thread, long ticket, long batchBytes) {}

  final Thread thread;
  final Stopwatch idle;
  final Queue<Parcel> ready = new ConcurrentLinkedQueue<>();

  /** The tickets for which an endless source had no batch. Each precedes any later parcel. */
  final Queue<Long> forgone = new ConcurrentLinkedQueue<>();

  /** Whether the worker rests, as no lane has a batch. */
  volatile boolean napping;

  /** The length of its latest rest. Only the worker uses it. */
  long napNanos;

  /** Whether the worker has forgone a ticket since its latest batch. */
  volatile boolean quiet;

  /** Set after the last parcel is queued, and after {@link #failure}. */
  volatile boolean ended;

  Throwable failure;

  /** The worker's latest batch. Only its sizes may be used: its memory may be gone. */
  Parcel last;

  /** The cursor at which the parked worker wants to be woken. */
  volatile long wakeAt = Long.MAX_VALUE;

  volatile Blocked blocked;

  /** The ticket that {@code Starvation} last allowed to overdraw although it was not the head. */
  volatile long overdraftTicket = -1;

  /** The epoch's cursor at that time. Written before {@link #overdraftTicket}. */
  volatile long overdraftCursor = -1;

  Lane(Thread thread, Stopwatch idle) {
    this.thread = thread;
    this.idle = idle;
  }

  void wakeIfBlocked() {
    Blocked waiting = blocked;
    if (waiting != null) {
      LockSupport.unpark(waiting.thread());
    }
  }

  void discardReady() {
    for (Parcel parcel = ready.poll(); parcel != null; parcel = ready.poll()) {
      parcel.discard();
    }
  }
}
