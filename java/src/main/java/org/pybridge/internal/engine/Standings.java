package org.pybridge.internal.engine;

import java.util.List;
import java.util.stream.IntStream;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.place.Leg.Standing;
import org.pybridge.internal.place.Task;

/**
 * What each worker had left after each of the latest batches that Python took, where the rows are
 * not counted. Any thread may call it, and taking a batch needs no heap.
 */
final class Standings {
  private final Plan plan;

  /** After each lane's last batch; null before its first. */
  private final Task.Left[] latest;

  // By the number of batches taken before, round and round: a batch's ticket, and what it replaced.
  private final long[] tickets;
  private final Task.Left[] replaced;

  private long firstTicket;
  private long taken;

  /** It remembers so many batches, which is 0 where a state needs no marks. */
  Standings(Plan plan, int lanes, int remembered) {
    this.plan = plan;
    latest = new Task.Left[lanes];
    tickets = new long[remembered];
    replaced = new Task.Left[remembered];
    firstTicket = plan.firstTicket();
  }

  boolean areKept() {
    return tickets.length > 0;
  }

  synchronized void addReplayed(int lane, Task.Left left) {
    latest[lane] = left;
  }

  /** Ends the replay. */
  synchronized void startAt(long ticket) {
    firstTicket = ticket;
  }

  synchronized void addTaken(long ticket, Task.Left left) {
    tickets[slot(taken)] = ticket;
    replaced[slot(taken++)] = latest[laneOf(ticket)];
    latest[laneOf(ticket)] = left;
  }

  /** The standing after so many batches, whose fingerprints have that sum; or null. */
  synchronized Standing after(long batches, long sum) {
    List<List<Task>> whole = areKept() ? plan.tasks() : null;
    if (whole == null) {
      return null;
    }
    Task.Left[] then = latest.clone();
    for (long later = taken - 1; later >= batches; later--) {
      then[laneOf(tickets[slot(later)])] = replaced[slot(later)];
    }
    List<List<Task>> lanes =
        IntStream.range(0, then.length)
            .mapToObj(lane -> then[lane] == null ? whole.get(lane) : then[lane].remaining())
            .toList();
    long ticket = batches == 0 ? firstTicket : tickets[slot(batches - 1)] + 1;
    return new Standing(plan.rank, plan.start.position() + batches, ticket, sum, lanes);
  }

  private int laneOf(long ticket) {
    return (int) (ticket % latest.length);
  }

  private int slot(long batches) {
    return (int) (batches % tickets.length);
  }
}
