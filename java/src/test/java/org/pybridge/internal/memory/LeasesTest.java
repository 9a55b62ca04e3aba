package org.pybridge.internal.memory;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.pybridge.Conditions.until;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.NoLeaks;
import org.pybridge.internal.wire.Lease;
import org.pybridge.internal.wire.Parcel;

/** The janitor sweeps too, so these hold whichever thread finds an ended lease. */
@ExtendWith(NoLeaks.class)
@Timeout(60)
final class LeasesTest {
  private final CompletableFuture<Void> entered = new CompletableFuture<>();
  private final CompletableFuture<Void> go = new CompletableFuture<>();

  @Test
  void anActionRunsOnceAndOnlyAfterItsOwnLeaseHasEnded() {
    int[] runs = new int[100];
    int[] slots = new int[runs.length];
    for (int i = 0; i < runs.length; i++) {
      int index = i;
      slots[i] = Leases.open(() -> runs[index]++);
    }
    int[] expected = new int[runs.length];
    for (int step = 0; step < runs.length; step++) {
      int index = step * 37 % runs.length;
      Leases.end(slots[index]);
      Leases.sweep();
      expected[index] = 1;
      assertArrayEquals(expected, runs);
    }
  }

  @Test
  void aReusedSlotDoesNotInheritItsEnd() {
    int slot = Leases.open(() -> {});
    Leases.end(slot);
    Leases.sweep();
    AtomicInteger runs = new AtomicInteger();
    assertEquals(slot, Leases.open(runs::incrementAndGet));
    Leases.sweep();
    assertEquals(0, runs.get());
    Leases.end(slot);
  }

  @Test
  void aSweepWaitsForAnActionThatAnotherThreadIsRunning() throws Exception {
    Leases.end(Leases.open(this::block));
    Thread first = start(Leases::sweep);
    entered.join();
    Thread second = start(Leases::sweep);
    try {
      until("the second sweep waits", () -> second.getState() == Thread.State.WAITING);
    } finally {
      go.complete(null);
    }
    first.join();
    second.join();
  }

  @Test
  void anOwnerThatBlocksInCloseHoldsUpNoOtherLease() throws Exception {
    Leases.end(Leases.open(new Block(64, 0, this::block)::release));
    Thread first = start(Leases::sweep);
    entered.join();
    try {
      AtomicInteger runs = new AtomicInteger();
      Leases.end(Leases.open(runs::incrementAndGet));
      Thread second = start(Leases::sweep);
      until("the second sweep has ended", () -> !second.isAlive());
      assertEquals(1, runs.get());
    } finally {
      go.complete(null);
    }
    first.join();
  }

  @Test
  void pythonsThreadLeavesOwnersToAnother() {
    CompletableFuture<Thread> closer = new CompletableFuture<>();
    Leases.end(
        Leases.open(new Block(64, 0, () -> closer.complete(Thread.currentThread()))::release));
    Leases.sweepWithoutClosing();
    assertNotSame(Thread.currentThread(), closer.join());
  }

  @Test
  void keepingOneTensorOfABatchKeepsOnlyItsOwnBytes() {
    Budget budget = new Budget(1 << 20);
    Batch batch = new Batch();
    batch.zeros("x", DType.INT8, 4096);
    batch.zeros("y", DType.INT64, 1).putLong(0, 7);
    Parcel parcel = Parcel.seal(batch, Allocator.UNLIMITED, budget, null);
    parcel.deliver();
    assertEquals(4096 + 8, budget.held());
    Leases.end((int) parcel.words()[0]);
    Leases.sweep();
    assertEquals(8, budget.held());
    assertEquals(List.of("y"), Lease.delivered(budget).stream().map(Lease::name).toList());
    assertEquals(7, RawMemory.getLong(parcel.words()[3]));
    Leases.end((int) parcel.words()[2]);
    Leases.sweep();
    assertEquals(0, budget.held());
  }

  private void block() {
    entered.complete(null);
    go.join();
  }

  private static Thread start(Runnable work) {
    Thread thread = new Thread(work);
    thread.start();
    return thread;
  }
}
