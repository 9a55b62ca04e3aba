package org.pybridge.internal.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.pybridge.Conditions.until;

import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.pybridge.BatchSource;
import org.pybridge.DType;
import org.pybridge.NoLeaks;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.wire.Parcel;

/** A loader at its memory limit waits, overdraws or fails, and never deadlocks. */
@ExtendWith(NoLeaks.class)
@Timeout(60)
@SuppressWarnings("try")
final class RoomTest {
  private static final long ONE_BATCH = Rig.BATCH_BYTES;
  private static final long SECOND = 1_000_000_000;

  @Test
  void aWorkerWaitsUntilPythonReleasesABatch() throws Exception {
    try (Rig rig = new Rig(Rig.source(id -> {}, 3), 1, 8, 2 * ONE_BATCH)) {
      rig.untilWaitingForRoom(0);
      assertEquals(2, rig.epoch.lanes[0].ready.size());
      rig.take().discard();
      rig.untilQueued(0, 2);
      assertEquals(List.of(1L, 2L), rig.drain());
    }
  }

  /** Python never asks for a batch here, so none overdraws. */
  @Test
  void roomGoesToTheEarliestTicketAndThenPassesDownTheQueue() throws Exception {
    List<CountDownLatch> go = Stream.generate(() -> new CountDownLatch(1)).limit(4).toList();
    try (Rig rig =
        new Rig(Rig.source(id -> go.get((int) id).await(), 1, 1, 1, 1), 4, 8, ONE_BATCH)) {
      go.get(0).countDown();
      rig.untilQueued(0, 1);
      for (int lane = 3; lane > 0; lane--) {
        go.get(lane).countDown();
        rig.untilWaitingForRoom(lane);
      }
      for (int lane = 1; lane < 4; lane++) {
        rig.take().discard();
        rig.untilQueued(lane, 1);
      }
      assertEquals(List.of(3L), rig.drain());
    }
  }

  /** The head spins, as on a database's lock, until ticket 2 is done. Ticket 1 cannot fit yet. */
  @Test
  void aBatchThatFitsGoesOutOfTurnOnceTheHeadIsLate() throws Exception {
    List<CountDownLatch> go = Stream.generate(() -> new CountDownLatch(1)).limit(4).toList();
    BatchSource source =
        shard -> {
          int lane = shard.index();
          AtomicInteger calls = new AtomicInteger();
          return batch -> {
            while (go.get(lane).getCount() > 0 && !Thread.currentThread().isInterrupted()) {
              Thread.onSpinWait();
            }
            if (calls.getAndIncrement() > 0) {
              return false;
            }
            batch.zeros("id", DType.INT64, (lane == 1 ? 2 : 1) * ONE_BATCH / 8).putLong(0, lane);
            if (lane == 2) {
              go.get(0).countDown();
            }
            return true;
          };
        };
    try (Rig rig = new Rig(source, 4, 8, 2 * ONE_BATCH)) {
      go.get(3).countDown();
      rig.untilQueued(3, 1);
      for (int lane = 1; lane < 3; lane++) {
        go.get(lane).countDown();
        rig.untilWaitingForRoom(lane);
      }
      assertNull(new Starvation(rig.epoch).check(SECOND));
      assertEquals(List.of(0L, 1L, 2L, 3L), rig.drain());
    }
  }

  @Test
  void theHeadOverdrawsOnlyOncePythonWaitsForIt() throws Exception {
    CountDownLatch roomTaken = new CountDownLatch(1);
    Rig.Step step =
        id -> {
          if (id == 0) {
            roomTaken.await();
          }
        };
    try (Rig rig = new Rig(Rig.source(step, 1, 1), 2, 4, ONE_BATCH)) {
      rig.untilQueued(1, 1);
      roomTaken.countDown();
      rig.untilWaitingForRoom(0);
      assertEquals(Epoch.Head.PENDING, rig.epoch.head());
      assertEquals(List.of(0L, 1L), rig.drain());
    }
  }

  @Test
  void whatPythonHoldsIsNeverOverdrawnAndTheErrorNamesIt() throws Exception {
    try (Rig rig = new Rig(Rig.source(id -> {}, 3), 1, 0, 2 * ONE_BATCH)) {
      Parcel first = rig.take();
      Parcel second = rig.take();
      rig.epoch.demand();
      rig.untilWaitingForRoom(0);
      Starvation starvation = new Starvation(rig.epoch);
      assertEquals(
          "Python holds 2 KiB of this loader's 2 KiB: 2 tensors of \"id\" (2 KiB). The next batch"
              + " needs at least 1 KiB. Drop them, clone() what you keep, or raise memory_limit.",
          starvation.check(0));
      first.discard();
      assertNull(starvation.check(0));
      assertEquals(List.of(2L), rig.drain());
      assertEquals(1, Rig.idOf(second));
      second.discard();
    }
  }

  @Test
  void aBatchLargerThanTheLimitFailsAtOnce() throws Exception {
    try (Rig rig = new Rig(Rig.source(id -> {}, 1), 1, 2, ONE_BATCH - 1)) {
      assertEquals(Epoch.Head.FAILED, rig.await());
      assertEquals(LoaderException.Kind.MEMORY_LIMIT, ((LoaderException) rig.epoch.failure()).kind);
    }
  }

  @Test
  void aCancelEndsTheWait() throws Exception {
    try (Rig rig = new Rig(Rig.source(id -> {}, 2), 1, 2, ONE_BATCH)) {
      Parcel held = rig.take();
      rig.untilWaitingForRoom(0);
      rig.epoch.cancel();
      until("the lane has ended", () -> rig.epoch.lanes[0].ended);
      assertEquals(0, Rig.idOf(held));
      held.discard();
    }
  }

  /**
   * Worker 2 takes the room, worker 1 waits for room inside a lock, and worker 0 needs the lock.
   */
  @Test
  void aWorkerThatKeepsALockFromTheHeadIsGrantedAnOverdraft() throws Exception {
    ReentrantLock lock = new ReentrantLock();
    List<CountDownLatch> go =
        List.of(new CountDownLatch(1), new CountDownLatch(1), new CountDownLatch(0));
    BatchSource source =
        shard -> {
          int lane = shard.index();
          AtomicInteger calls = new AtomicInteger();
          return batch -> {
            if (calls.getAndIncrement() > 0) {
              return false;
            }
            go.get(lane).await();
            lock.lockInterruptibly();
            try {
              Rig.fill(batch, lane);
            } finally {
              lock.unlock();
            }
            return true;
          };
        };
    try (Rig rig = new Rig(source, 3, 6, ONE_BATCH)) {
      rig.untilQueued(2, 1);
      go.get(1).countDown();
      rig.untilWaitingForRoom(1);
      go.get(0).countDown();
      Thread head = rig.epoch.lanes[0].thread;
      until(
          "the head waits for the lock",
          () -> lock.hasQueuedThread(head) && head.getState() == Thread.State.WAITING);
      Starvation starvation = new Starvation(rig.epoch);
      assertNull(starvation.check(SECOND / 1000));
      assertEquals(-1, rig.epoch.lanes[1].overdraftTicket, "granted before its patience ran out");
      assertNull(starvation.check(SECOND));
      assertEquals(List.of(0L, 1L, 2L), rig.drain());
    }
  }
}
