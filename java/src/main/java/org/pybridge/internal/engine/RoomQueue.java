package org.pybridge.internal.engine;

import java.util.Comparator;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;

/**
 * The batches of one epoch that wait for room, in the order that Python needs them. Any thread may
 * call it.
 *
 * <p>Python ends a lease without telling anyone, so room has to be polled for. Only the first
 * waiter does that. The others sleep until it leaves, so that a batch costs the same however many
 * workers wait.
 */
final class RoomQueue {
  private final TreeSet<Lane.Blocked> waiting =
      new TreeSet<>(Comparator.comparingLong(Lane.Blocked::ticket));

  private volatile Lane.Blocked first;

  /** The head for which waiters may take room out of turn, or -1. */
  private volatile long unorderedAt = -1;

  /** Whether a batch that has not begun may take room while that ticket is the head. */
  boolean mayTake(long ticket, long head) {
    return !hasEarlier(ticket) || unorderedAt == head;
  }

  /**
   * Has every waiter try once, out of turn: one that fits may hold what the head's worker needs.
   */
  synchronized void dropOrder(long head) {
    unorderedAt = head;
    for (Lane.Blocked blocked : waiting) {
      LockSupport.unpark(blocked.thread());
    }
  }

  /** Whether a batch that Python needs before this one is waiting. */
  boolean hasEarlier(long ticket) {
    Lane.Blocked earliest = first;
    return earliest != null && earliest.ticket() < ticket;
  }

  synchronized void join(Lane.Blocked blocked) {
    waiting.add(blocked);
    first = waiting.first();
  }

  void leave(Lane.Blocked blocked) {
    synchronized (this) {
      waiting.remove(blocked);
      first = waiting.isEmpty() ? null : waiting.first();
    }
    wakeFirst();
  }

  void wakeFirst() {
    Lane.Blocked earliest = first;
    if (earliest != null) {
      LockSupport.unpark(earliest.thread());
    }
  }
}
