package org.pybridge.internal.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.pybridge.Conditions.until;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.pybridge.NoLeaks;

/** One saved number puts every worker back in its place. */
@ExtendWith(NoLeaks.class)
@Timeout(60)
@SuppressWarnings("try")
final class ResumeTest {
  private static final int[] LENGTHS = {1, 4, 0, 3};
  private static final List<Long> ORDER = List.of(0L, 1L, 3L, 5L, 7L, 9L, 11L, 13L);

  @ParameterizedTest
  @ValueSource(ints = {-1, 0, 3})
  void everyPositionGivesTheRestOfTheOrder(int prefetch) throws Exception {
    for (int position = 0; position <= ORDER.size(); position++) {
      try (Rig rig = resume(id -> {}, prefetch, position, true)) {
        assertEquals(ORDER.subList(position, ORDER.size()), rig.drain());
        assertEquals(Epoch.Head.END, rig.await());
      }
    }
  }

  /** A worker's share is not known until all have reported, since any shard may have ended. */
  @Test
  void noWorkerGoesOnWhileAnotherStillSkips() throws Exception {
    CountDownLatch go = new CountDownLatch(1);
    try (Rig rig = resume(holding(0, go), 8, 5, true)) {
      untilOthersWait(rig);
      assertEquals(Epoch.Head.PENDING, rig.epoch.head());
      assertTrue(
          Arrays.stream(rig.epoch.lanes).allMatch(lane -> lane.ready.isEmpty() && !lane.ended));
      assertTrue(rig.epoch.isReplaying());
      go.countDown();
      assertEquals(List.of(9L, 11L, 13L), rig.drain());
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aPositionBeyondTheDataIsAnErrorOnlyIfItIsExact(boolean exact) throws Exception {
    try (Rig rig = resume(id -> {}, 8, ORDER.size() + 1, exact)) {
      assertEquals(exact ? Epoch.Head.FAILED : Epoch.Head.END, rig.await());
      if (exact) {
        String message = rig.epoch.failure().getMessage();
        assertTrue(message.contains("after 9 batches, and this epoch has only 8"), message);
      }
    }
  }

  @Test
  void aFailureWhileSkippingFreesTheWaitingWorkersAndIsTheOneReported() throws Exception {
    CountDownLatch go = new CountDownLatch(1);
    IOException failure = new IOException();
    Rig.Step step =
        id -> {
          if (id == 3) {
            go.await();
            throw failure;
          }
        };
    try (Rig rig = resume(step, 8, 5, true)) {
      untilOthersWait(rig);
      go.countDown();
      until(
          "all lanes have ended",
          () -> Arrays.stream(rig.epoch.lanes).allMatch(lane -> lane.ended));
      assertEquals(Epoch.Head.FAILED, rig.await());
      assertSame(failure, rig.epoch.failure());
    }
  }

  @Test
  void aCancelFreesTheWorkersThatWaitForASlowOne() throws Exception {
    try (Rig rig = resume(holding(0, new CountDownLatch(1)), 8, 5, true)) {
      untilOthersWait(rig);
      rig.epoch.cancel();
      until(
          "the others have ended",
          () -> Arrays.stream(rig.epoch.lanes).skip(1).allMatch(lane -> lane.ended));
      assertEquals(Epoch.Head.CANCELLED, rig.epoch.head());
    }
  }

  private static Rig resume(Rig.Step step, int prefetch, long position, boolean exact) {
    return new Rig(
        Rig.source(step, LENGTHS),
        LENGTHS.length,
        prefetch,
        Rig.NO_LIMIT,
        Rig.plan(position, exact));
  }

  private static Rig.Step holding(long held, CountDownLatch go) {
    return id -> {
      if (id == held) {
        go.await();
      }
    };
  }

  private static void untilOthersWait(Rig rig) {
    until("all workers but one have skipped", () -> rig.epoch.resume.getUnarrivedParties() == 1);
  }
}
