package org.pybridge.internal.engine;

import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.memory.Budget;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.pipeline.Staging;
import org.pybridge.internal.wire.Layout;
import org.pybridge.internal.wire.Parcel;

/**
 * The order of one epoch's batches, and how far workers may run ahead of Python.
 *
 * <p>Each worker queues its batches in a <em>lane</em>. With W lanes, lane i's k-th batch has the
 * <em>ticket</em> {@code k·W + i}. Python takes tickets in order, passing over those of lanes that
 * have ended, so the order never depends on timing; only an endless source forgoes tickets. The
 * <em>cursor</em> is the ticket that Python takes next, and that batch is the <em>head</em>. A
 * worker may start any ticket below {@code cursor + depth}.
 *
 * <p>The two sides share no lock. No wake-up is lost, because a thread that is about to park first
 * announces it in a volatile field and then checks its condition again, while the other side first
 * changes the condition and then reads that field.
 */
public final class Epoch {
  /** What Python would get now. Python maps these by ordinal. */
  public enum Head {
    PENDING,
    READY,
    END,
    FAILED,
    CANCELLED
  }

  /** With no depth given, prefetch about this much, within the three bounds below. */
  private static final long PREFETCH_BYTES = 8L << 20;

  /** Python has a few objects for each tensor in flight, and is fast while they fit its cache. */
  private static final int MOST_TENSORS = 512;

  private static final int LEAST_FOR_EACH_LANE = 2;
  private static final int MOST_IN_ALL = 128;

  private static final long NAP_NANOS = 5_000_000;

  /** Naps double from this, since just after a batch the next rows are often on their way. */
  private static final long FIRST_NAP_NANOS = 100_000;

  public final Trail trail;

  final Plan plan;
  final Staging staging;
  final Budget budget;
  final Lane[] lanes;
  final Resume resume;
  final RoomQueue room = new RoomQueue();

  /** The latest layout. Workers reuse it, so that layouts can mostly be compared by identity. */
  volatile Layout layout;

  /** Whether some worker resumes by making batches, for want of a {@code skip} of its own. */
  volatile boolean replaying;

  private final boolean automatic;
  private volatile int depth;
  private volatile long cursor;

  /** The latest ticket that Python has asked for and had to wait for. */
  private volatile long awaited = -1;

  /** Python's thread while it is parked, else null. */
  private volatile Thread consumer;

  /**
   * Tickets from this one on wait until Python has had a batch of every worker; 0 if they need not.
   * Otherwise one worker's batches could take the room that another's shuffle window needs.
   */
  private volatile long secondRound;

  private volatile boolean cancelled;
  private volatile boolean anyEnded;
  private volatile boolean anyForgone;
  private volatile Throwable aborted;

  /** A negative {@code prefetch} chooses the depth by the batches' size. */
  Epoch(Plan plan, Budget budget, Lane[] lanes, int prefetch) {
    this.plan = plan;
    this.budget = budget;
    this.lanes = lanes;
    this.automatic = prefetch < 0;
    this.depth = automatic ? LEAST_FOR_EACH_LANE * lanes.length : prefetch;
    staging = new Staging(plan, this::isCancelled);
    trail = new Trail(plan, lanes.length, staging);
    cursor = plan.firstTicket();
    this.secondRound = plan.hasWindows() && lanes.length > 1 ? cursor + lanes.length : 0;
    this.resume = plan.batchesToSkip() > 0 ? new Resume(plan, lanes.length, this::resumeAt) : null;
  }

  // Any thread.

  /** The ticket of the head: the batch that Python takes next. */
  long cursor() {
    return cursor;
  }

  boolean isCancelled() {
    return cancelled;
  }

  /** Drops the queued batches. Workers stop after the batch they are making. */
  public void cancel() {
    cancelled = true;
    if (resume != null) {
      resume.cancel();
    }
    for (Lane lane : lanes) {
      LockSupport.unpark(lane.thread);
      lane.wakeIfBlocked();
    }
    LockSupport.unpark(consumer);
    try {
      for (Lane lane : lanes) {
        lane.discardReady();
      }
      Leases.sweepWithoutClosing();
    } catch (OutOfMemoryError e) {
      // A source has filled the heap. The next epoch, or the engine's end, cancels again.
    }
  }

  // The workers' threads.

  boolean prefetches() {
    return depth > 0;
  }

  boolean isAwaited(long ticket) {
    return awaited == ticket;
  }

  /**
   * Waits until the ticket is within the prefetch depth or asked for, or the epoch is cancelled.
   */
  void awaitStart(Lane lane, long ticket) {
    if (!mayStart(ticket)) {
      // Waking a thread costs more than making a small batch, so with a deep queue the worker
      // sleeps until half of it has been taken.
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
  }

  @SuppressWarnings("ReferenceEquality")
  void publish(Lane lane, Parcel parcel) {
    if (layout != parcel.layout) {
      layout = parcel.layout;
    }
    if (automatic) {
      int most = Math.min(MOST_TENSORS / Math.max(parcel.layout.parts().size(), 1), MOST_IN_ALL);
      long fitting = Math.min(PREFETCH_BYTES / Math.max(parcel.bytes, 1), most);
      int wanted = (int) Math.max(fitting, (long) LEAST_FOR_EACH_LANE * lanes.length);
      if (depth != wanted) {
        depth = wanted;
      }
    }
    lane.last = parcel;
    if (anyForgone) {
      lane.quiet = false;
    }
    lane.ready.add(parcel);
    if (cancelled) {
      lane.discardReady();
      Leases.sweep();
    }
    LockSupport.unpark(consumer);
    for (int i = 0; anyForgone && i < lanes.length; i++) {
      if (lanes[i].napping) {
        LockSupport.unpark(lanes[i].thread);
      }
    }
  }

  /**
   * Gives up a ticket for which an endless source has no rows, so that it holds up no other lane.
   * The worker then rests a moment, unless a batch waits behind its next ticket.
   */
  void forgo(Lane lane, long ticket) {
    anyForgone = true;
    lane.napNanos = lane.quiet ? Math.min(2 * lane.napNanos, NAP_NANOS) : FIRST_NAP_NANOS;
    lane.quiet = true;
    lane.forgone.add(ticket);
    LockSupport.unpark(consumer);
    lane.napping = true;
    if (Stream.of(lanes).allMatch(one -> one.ready.isEmpty())) {
      LockSupport.parkNanos(this, lane.napNanos);
    }
    lane.napping = false;
  }

  /** Ends a lane, with a failure or null. It allocates nothing, as the heap may be full. */
  void finish(Lane lane, Throwable failure) {
    lane.failure = failure;
    anyEnded = true;
    lane.ended = true;
    LockSupport.unpark(consumer);
  }

  /** Fails the epoch ahead of any batch that is queued. */
  public void abort(Throwable failure) {
    if (aborted == null) {
      aborted = failure;
    }
    if (resume != null) {
      resume.forceTermination();
    }
    LockSupport.unpark(consumer);
  }

  private boolean mayStart(long ticket) {
    long head = cursor;
    boolean mayRunAhead = head >= secondRound || ticket < secondRound;
    return (mayRunAhead && ticket < head + depth) || ticket <= awaited || cancelled;
  }

  /** Called while every worker waits in {@link Resume}, so before any lane has a batch or ends. */
  private void resumeAt(long ticket) {
    trail.verify();
    trail.standings.startAt(ticket);
    secondRound = secondRound == 0 ? 0 : ticket + lanes.length;
    cursor = ticket;
    LockSupport.unpark(consumer);
  }

  // Python's thread, one at a time.

  /** The state of the next batch. It moves the cursor past lanes that have ended. */
  public Head head() {
    Head head = Head.END;
    for (int passed = 0; passed < lanes.length && head == Head.END; passed++) {
      long ticket = cursor;
      Lane lane = laneOf(ticket);
      boolean ended = lane.ended;
      boolean ready = !lane.ready.isEmpty();
      Long forgone = anyForgone ? lane.forgone.peek() : null;
      if (forgone != null && forgone == ticket && !cancelled && lane.forgone.remove(forgone)) {
        advance();
        passed = -1;
      } else if (ticket != cursor || !(ready || ended)) {
        head = Head.PENDING;
      } else if (ready) {
        head = Head.READY;
      } else if (lane.failure != null) {
        head = Head.FAILED;
      } else if (aborted == null && !cancelled) {
        advance();
      }
    }
    // These are read last: a cancel or an abort ends lanes early, and that must not be taken for
    // the end of the data.
    return cancelled ? Head.CANCELLED : aborted != null ? Head.FAILED : head;
  }

  public Throwable failure() {
    return aborted != null ? aborted : laneOf(cursor).failure;
  }

  /** The ready batch, or null if the epoch was cancelled meanwhile. */
  public Parcel peek() {
    return laneOf(cursor).ready.peek();
  }

  /** Takes the batch that {@link #peek} gave. Returns false if a cancel has discarded it. */
  public boolean take(Parcel parcel) {
    Parcel taken = laneOf(cursor).ready.poll();
    if (taken != parcel) {
      if (taken != null) {
        taken.discard();
      }
      return false;
    }
    parcel.deliver();
    if (parcel.left != null) {
      trail.standings.addTaken(cursor, parcel.left);
    }
    trail.addTaken(parcel.fingerprint, parcel.rows);
    advance();
    if (anyEnded || anyForgone) {
      // Passing over ended lanes now lets the other workers start their next tickets.
      head();
    }
    return true;
  }

  /** Tells the head's worker that Python waits for its batch. */
  void demand() {
    long ticket = cursor;
    if (awaited != ticket) {
      awaited = ticket;
      Lane lane = laneOf(ticket);
      if (lane.wakeAt != Long.MAX_VALUE) {
        LockSupport.unpark(lane.thread);
      }
      lane.wakeIfBlocked();
    }
  }

  /** Waits for anything but {@code PENDING}, at most until a time of {@link System#nanoTime}. */
  @SuppressWarnings("ThreadPriorityCheck")
  public Head await(long deadline, boolean spin) {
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

  /** Whether every worker has run out of an endless source's rows since its latest batch. */
  public boolean isQuiet() {
    return anyForgone && Stream.of(lanes).allMatch(lane -> lane.quiet || lane.ended);
  }

  /** Whether a resume is making and discarding batches, because the source cannot seek. */
  public boolean isReplaying() {
    return replaying;
  }

  Lane headLane() {
    return laneOf(cursor);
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
    }
    room.wakeFirst();
  }
}
