package org.pybridge;

import java.util.concurrent.locks.LockSupport;
import org.pybridge.internal.Budget;
import org.pybridge.internal.Leases;

/**
 * The order of one epoch's batches, and who waits for whom.
 *
 * <p>With W lanes, lane i's k-th batch has the ticket {@code k·W + i}. Python takes tickets in
 * order, passing over those of lanes that have ended, and a worker may start a ticket less than the
 * prefetch depth beyond the cursor. So the order never depends on timing.
 *
 * <p>No lock is shared. A side that parks first says so in a volatile field and then looks again;
 * the other side first makes its change and then reads that field.
 */
final class Epoch {
  /** What Python would get now. Python maps these by ordinal. */
  enum Head {
    PENDING,
    READY,
    END,
    FAILED,
    CANCELLED
  }

  /** With no depth given, prefetch about this much, within the two bounds below. */
  private static final long PREFETCH_BYTES = 8L << 20;

  private static final int LEAST_FOR_EACH_LANE = 2;
  private static final int MOST_IN_ALL = 128;

  private static final long HOPELESS_NANOS = 10_000_000_000L;

  final Plan plan;
  final Budget budget;
  final Lane[] lanes;
  final Resume resume;

  /** The last layout, so that equal ones are the same object. */
  volatile Layout layout;

  private final boolean automatic;
  private volatile int depth;
  private volatile long cursor;
  private volatile long awaited = -1;
  private volatile Thread consumer;
  private volatile boolean cancelled;
  private volatile boolean anyEnded;
  private volatile Throwable aborted;

  /** A negative {@code prefetch} chooses the depth by the batches' size. */
  Epoch(Plan plan, Budget budget, Lane[] lanes, int prefetch) {
    this.plan = plan;
    this.budget = budget;
    this.lanes = lanes;
    this.automatic = prefetch < 0;
    this.depth = automatic ? LEAST_FOR_EACH_LANE * lanes.length : prefetch;
    this.resume = plan.batchesToSkip() > 0 ? new Resume(plan, lanes.length, this::resumeAt) : null;
  }

  // Any thread.

  boolean isCancelled() {
    return cancelled;
  }

  /** Drops the queued batches. Workers stop after the batch they are making. */
  void cancel() {
    cancelled = true;
    if (resume != null) {
      resume.forceTermination();
    }
    for (Lane lane : lanes) {
      lane.discardReady();
      LockSupport.unpark(lane.thread);
      wakeIfBlocked(lane);
    }
    LockSupport.unpark(consumer);
    Leases.sweepWithoutClosing();
  }

  // The workers' threads.

  boolean prefetches() {
    return depth > 0;
  }

  boolean isAwaited(long ticket) {
    return awaited == ticket;
  }

  /** Waits until the ticket may be started. Returns false if the epoch is cancelled. */
  boolean awaitTurn(Lane lane, long ticket) {
    if (!mayStart(ticket)) {
      // Waking costs more than a small batch, so a deep queue is left to drain by half.
      int slack = automatic && depth >= 4 * lanes.length ? depth / 2 : 0;
      lane.idle.start();
      lane.wakeAt = ticket - depth + 1 + slack;
      while (!mayStart(ticket)) {
        LockSupport.park(this);
        Thread.interrupted();
      }
      lane.wakeAt = Long.MAX_VALUE;
      lane.idle.stop();
    }
    if (lane.excusedFor == cursor) {
      giveWay(lane, ticket);
    }
    return !cancelled;
  }

  /**
   * Holds back a worker that overdrew to free a lock, until the one in turn has had that lock.
   * Locks are unfair: it would take it again before the other woke, and then wait for room once
   * more. As it may keep its lock between batches, it can be excused from this wait too.
   */
  private void giveWay(Lane lane, long ticket) {
    lane.blocked = new Lane.Blocked(Thread.currentThread(), ticket, lane.last.bytes);
    lane.idle.start();
    while (lane.excusedFor == cursor && lane.excused != ticket && !cancelled) {
      LockSupport.park(this);
      Thread.interrupted();
    }
    lane.idle.stop();
    lane.blocked = null;
  }

  @SuppressWarnings("ReferenceEquality")
  void publish(Lane lane, Parcel parcel) {
    if (layout != parcel.layout) {
      layout = parcel.layout;
    }
    if (automatic) {
      long fitting = Math.min(PREFETCH_BYTES / Math.max(parcel.bytes, 1), MOST_IN_ALL);
      int wanted = (int) Math.max(fitting, (long) LEAST_FOR_EACH_LANE * lanes.length);
      if (depth != wanted) {
        depth = wanted;
      }
    }
    lane.last = parcel;
    lane.ready.add(parcel);
    if (cancelled) {
      lane.discardReady();
      Leases.sweep();
    }
    LockSupport.unpark(consumer);
  }

  /** Ends a lane, with a failure or null. It allocates nothing, as the heap may be full. */
  void finish(Lane lane, Throwable failure) {
    lane.failure = failure;
    anyEnded = true;
    lane.ended = true;
    LockSupport.unpark(consumer);
  }

  /** Fails the epoch ahead of any batch that is queued. */
  void abort(Throwable failure) {
    if (aborted == null) {
      aborted = failure;
    }
    if (resume != null) {
      resume.forceTermination();
    }
    LockSupport.unpark(consumer);
  }

  private boolean mayStart(long ticket) {
    return ticket < cursor + depth || ticket <= awaited || cancelled;
  }

  /** Called while every worker waits in {@link Resume}, so before any lane has a batch or ends. */
  private void resumeAt(long ticket) {
    cursor = ticket;
    LockSupport.unpark(consumer);
  }

  // Python's thread, one at a time.

  Head head() {
    Head head = Head.END;
    for (int passed = 0; passed < lanes.length && head == Head.END; passed++) {
      long ticket = cursor;
      Lane lane = laneOf(ticket);
      boolean ended = lane.ended;
      boolean ready = !lane.ready.isEmpty();
      if (ticket != cursor || !(ready || ended)) {
        head = Head.PENDING;
      } else if (ready) {
        head = Head.READY;
      } else if (lane.failure != null) {
        head = Head.FAILED;
      } else if (aborted == null && !cancelled) {
        advance();
      }
    }
    // Read last: a cancelled or aborted lane ends early, which must not look like the data's end.
    return cancelled ? Head.CANCELLED : aborted != null ? Head.FAILED : head;
  }

  Throwable failure() {
    return aborted != null ? aborted : laneOf(cursor).failure;
  }

  /** The ready batch, or null if the epoch was cancelled meanwhile. */
  Parcel peek() {
    return laneOf(cursor).ready.peek();
  }

  /** Takes the batch that {@link #peek} gave, unless the epoch was cancelled meanwhile. */
  boolean take(Parcel parcel) {
    Parcel taken = laneOf(cursor).ready.poll();
    if (taken != parcel) {
      if (taken != null) {
        taken.discard();
      }
      return false;
    }
    parcel.deliver();
    advance();
    if (anyEnded) {
      head();
    }
    return true;
  }

  /** Tells the worker in turn that Python waits for it. */
  void demand() {
    long ticket = cursor;
    if (awaited != ticket) {
      awaited = ticket;
      Lane lane = laneOf(ticket);
      if (lane.wakeAt != Long.MAX_VALUE) {
        LockSupport.unpark(lane.thread);
      }
      wakeIfBlocked(lane);
    }
  }

  /** Waits for anything but {@code PENDING}, at most until a time of {@link System#nanoTime}. */
  @SuppressWarnings("ThreadPriorityCheck")
  Head await(long deadline, boolean spin) {
    consumer = spin ? null : Thread.currentThread();
    boolean interrupted = false;
    try {
      while (true) {
        Head head = head();
        long left = deadline - System.nanoTime();
        if (head != Head.PENDING) {
          return head;
        }
        demand();
        if (left <= 0) {
          return head;
        } else if (spin) {
          // The scheduler may have put the worker on this very core.
          Thread.yield();
        } else {
          interrupted |= Thread.interrupted();
          LockSupport.parkNanos(this, left);
        }
      }
    } finally {
      consumer = null;
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** The size of a batch that Python needs and that cannot fit beside what it holds, else 0. */
  long starvedBytes(long waitedNanos) {
    Lane inTurn = laneOf(cursor);
    Lane.Blocked own = inTurn.blocked;
    if (!inTurn.ready.isEmpty()) {
      return 0;
    } else if (own != null) {
      Leases.sweepWithoutClosing();
      wakeIfBlocked(inTurn);
      return fitsBesidePython(own) ? 0 : own.batchBytes();
    }
    long patience = inTurn.patienceNanos();
    if (waitedNanos <= patience) {
      return 0;
    }
    // A later worker may be waiting for room with a lock in hand that the one in turn needs.
    Leases.sweepWithoutClosing();
    long starved = 0;
    for (Lane lane : lanes) {
      Lane.Blocked blocked = lane.blocked;
      if (blocked != null && !fitsBesidePython(blocked)) {
        starved = blocked.batchBytes();
      } else if (blocked != null && lane.excuse(blocked, cursor, waitedNanos, patience)) {
        wakeIfBlocked(lane);
        return 0;
      }
    }
    // The one in turn may just be slow, and its batch may make Python drop what it holds.
    return waitedNanos > HOPELESS_NANOS && inTurn.isOnLock() ? starved : 0;
  }

  boolean fitsBesidePython(Lane.Blocked blocked) {
    return blocked.batchBytes() <= budget.limit() - budget.held();
  }

  private Lane laneOf(long ticket) {
    return lanes.length == 1 ? lanes[0] : lanes[(int) (ticket % lanes.length)];
  }

  private void advance() {
    long next = cursor + 1;
    cursor = next;
    for (Lane lane : lanes) {
      if (next >= lane.wakeAt) {
        LockSupport.unpark(lane.thread);
      }
      wakeIfBlocked(lane);
    }
  }

  private static void wakeIfBlocked(Lane lane) {
    Lane.Blocked blocked = lane.blocked;
    if (blocked != null) {
      LockSupport.unpark(blocked.thread());
    }
  }
}
