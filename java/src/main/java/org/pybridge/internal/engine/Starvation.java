package org.pybridge.internal.engine;

import static java.util.stream.Collectors.joining;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.concurrent.locks.AbstractOwnableSynchronizer;
import java.util.concurrent.locks.LockSupport;
import org.pybridge.internal.memory.Budget;
import org.pybridge.internal.memory.Bytes;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.wire.Lease;

/**
 * Keeps the memory limit from deadlocking an epoch. The <em>head</em> is the batch that Python
 * takes next, and it can be starved of room in three ways:
 *
 * <ul>
 *   <li>Prefetched batches have taken the room. Then the head overdraws the budget, once Python
 *       waits for it.
 *   <li>Its worker needs a lock, which another worker holds while that one waits for room. Then the
 *       other batch is granted an overdraft, so that it finishes and frees the lock.
 *   <li>Python itself holds too much. Only the user can cure that, so it is an error.
 * </ul>
 *
 * <p>Workers call the static methods. An instance belongs to Python's thread.
 */
public final class Starvation {
  /** How long the head's worker may wait on a lock before another worker is suspected. */
  private static final long LOCK_PATIENCE_NANOS = 20_000_000;

  /** The same for any other wait, such as on a latch or a semaphore. */
  private static final long OTHER_PATIENCE_NANOS = 2_000_000_000;

  /** After this long on a lock, the head's worker is taken to be deadlocked rather than slow. */
  private static final long HOPELESS_NANOS = 10_000_000_000L;

  static {
    // Initialises the classes that a check needs. If that failed on a full heap, it would for good.
    patienceNanos(Thread.currentThread());
  }

  private final Epoch epoch;

  /** For each lane, how long Python had waited at its last overdraft. */
  private final long[] grantedAtNanos;

  /** For each lane, how much longer Python must wait for the same head before its next. */
  private final long[] backOffNanos;

  public Starvation(Epoch epoch) {
    this.epoch = epoch;
    grantedAtNanos = new long[epoch.lanes.length];
    backOffNanos = new long[epoch.lanes.length];
  }

  // The workers' threads.

  /** Whether a batch that waits for room may exceed the limit now. */
  static boolean mayOverdraw(Epoch epoch, Lane lane, Lane.Blocked blocked) {
    return (epoch.isAwaited(blocked.ticket()) || lane.overdraftTicket == blocked.ticket())
        && fitsBesidePython(epoch.budget, blocked);
  }

  /**
   * Holds back a worker that overdrew to free a lock, until Python has taken the head.
   *
   * <p>Locks are unfair: the worker would take the lock again before the head's worker woke, and
   * then wait for room once more. A source may also keep its lock between batches, so a further
   * overdraft ends this wait too.
   */
  static void giveWay(Epoch epoch, Lane lane, long ticket) {
    if (lane.overdraftCursor != epoch.cursor()) {
      return;
    }
    lane.blocked = new Lane.Blocked(Thread.currentThread(), ticket, lane.last.bytes);
    lane.idle.start();
    lane.wakeAt = lane.overdraftCursor + 1;
    while (lane.overdraftCursor == epoch.cursor()
        && lane.overdraftTicket != ticket
        && !epoch.isCancelled()) {
      LockSupport.park(epoch);
      Thread.interrupted();
    }
    lane.wakeAt = Long.MAX_VALUE;
    lane.idle.stop();
    lane.blocked = null;
  }

  // Python's thread.

  /**
   * Called from time to time while Python waits. It grants an overdraft if that may help.
   *
   * @param waitedNanos how long Python has waited for the head
   * @return the error's message if Python holds too much for the epoch to go on, else null
   */
  public String check(long waitedNanos) {
    try {
      long needed = starvedBytes(waitedNanos);
      return needed == 0 ? null : explain(needed);
    } catch (OutOfMemoryError e) {
      // A source has filled the heap. It will fail or recover, and Python asks again.
      return null;
    }
  }

  private String explain(long needed) {
    Budget budget = epoch.budget;
    String limit = Bytes.format(budget.limit());
    String kept = Bytes.format(budget.kept());
    if (budget.held() == 0) {
      return "Workers keep %s of this loader's %s in shuffle windows and unbatched rows, and the next batch needs at least %s. Pass a smaller shuffle_buffer or fewer workers, or raise memory_limit."
          .formatted(kept, limit, Bytes.format(needed));
    }
    return "Python holds %s of this loader's %s: %s. %sThe next batch needs at least %s. Drop them, clone() what you keep, or raise memory_limit."
        .formatted(
            Bytes.format(budget.held()),
            limit,
            holdings(budget),
            budget.kept() == 0 ? "" : "Shuffle windows and unbatched rows take " + kept + ". ",
            Bytes.format(needed));
  }

  /** The size of a batch that Python needs and that cannot fit beside what it holds, else 0. */
  private long starvedBytes(long waitedNanos) {
    Lane head = epoch.headLane();
    Lane.Blocked own = head.blocked;
    if (!head.ready.isEmpty()) {
      return 0;
    } else if (own != null) {
      Leases.sweepWithoutClosing();
      head.wakeIfBlocked();
      return fitsBesidePython(epoch.budget, own) ? 0 : own.batchBytes();
    }
    if (waitedNanos > LOCK_PATIENCE_NANOS) {
      epoch.room.dropOrder(epoch.cursor());
    }
    Thread running = ThreadWaits.runningFor(head.thread);
    long patience = patienceNanos(running);
    if (waitedNanos <= patience) {
      return 0;
    }
    // Another worker may be waiting for room while it holds a lock that the head's worker needs.
    Leases.sweepWithoutClosing();
    long starved = 0;
    for (int i = 0; i < epoch.lanes.length; i++) {
      Lane.Blocked blocked = epoch.lanes[i].blocked;
      if (blocked != null && !fitsBesidePython(epoch.budget, blocked)) {
        starved = blocked.batchBytes();
      } else if (blocked != null && tryGrantOverdraft(i, blocked, waitedNanos, patience)) {
        return 0;
      }
    }
    // The head's worker may just be slow, and its batch may make Python drop what it holds.
    return waitedNanos > HOPELESS_NANOS && isOnLock(running) ? starved : 0;
  }

  /**
   * Lets a batch other than the head overdraw. Each further grant for the same head takes eight
   * times as long, so that one slow worker does not lift the limit for the others.
   */
  private boolean tryGrantOverdraft(
      int index, Lane.Blocked blocked, long waitedNanos, long patienceNanos) {
    Lane lane = epoch.lanes[index];
    long cursor = epoch.cursor();
    boolean again = lane.overdraftCursor == cursor;
    if (again && waitedNanos - grantedAtNanos[index] < backOffNanos[index]) {
      return false;
    }
    backOffNanos[index] = 8 * (again ? backOffNanos[index] : patienceNanos);
    grantedAtNanos[index] = waitedNanos;
    lane.overdraftCursor = cursor;
    lane.overdraftTicket = blocked.ticket();
    lane.wakeIfBlocked();
    return true;
  }

  private static boolean fitsBesidePython(Budget budget, Lane.Blocked blocked) {
    return blocked.batchBytes() <= budget.limit() - budget.held() - budget.kept();
  }

  private static long patienceNanos(Thread worker) {
    if (isOnLock(worker)) {
      return LOCK_PATIENCE_NANOS;
    }
    return ThreadWaits.isWaiting(worker) ? OTHER_PATIENCE_NANOS : Long.MAX_VALUE;
  }

  private static boolean isOnLock(Thread worker) {
    return worker.getState() == Thread.State.BLOCKED
        || LockSupport.getBlocker(worker) instanceof AbstractOwnableSynchronizer;
  }

  /** Describes what Python holds of a loader's memory, the largest fields first. */
  private static String holdings(Budget budget) {
    Map<String, LongSummaryStatistics> byName = new LinkedHashMap<>();
    for (Lease lease : Lease.delivered(budget)) {
      byName
          .computeIfAbsent(lease.name(), name -> new LongSummaryStatistics())
          .accept(lease.block().bytes());
    }
    return byName.entrySet().stream()
        .sorted(Comparator.comparingLong(entry -> -entry.getValue().getSum()))
        .limit(8)
        .map(
            entry ->
                "%d tensor%s of \"%s\" (%s)"
                    .formatted(
                        entry.getValue().getCount(),
                        entry.getValue().getCount() == 1 ? "" : "s",
                        entry.getKey(),
                        Bytes.format(entry.getValue().getSum())))
        .collect(joining(", "));
  }
}
