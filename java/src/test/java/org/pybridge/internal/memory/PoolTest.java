package org.pybridge.internal.memory;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class PoolTest {
  private final Map<Long, Long> live = new ConcurrentHashMap<>();
  private int allocations;
  private boolean failsToFree;

  private final Supply counting =
      new Supply() {
        @Override
        public long allocate(long bytes) {
          long address = Malloc.HEAP.allocate(bytes);
          live.put(address, bytes);
          allocations++;
          return address;
        }

        @Override
        public void free(long address) {
          live.remove(address);
          Malloc.HEAP.free(address);
          if (failsToFree) {
            throw new IllegalStateException("the device is gone");
          }
        }
      };

  @Test
  void aSupplyThatFailsToFreeIsGivenEveryAllocationAndNothingStaysCharged() {
    Pool pool = new Pool(counting, Long.MAX_VALUE);
    Budget budget = new Budget(8);
    Block held = pool.take(8);
    assertTrue(budget.tryCharge(8));
    held.chargedTo(budget);
    List.of(pool.take(8), pool.take(8)).forEach(Block::release);
    failsToFree = true;
    assertThrows(IllegalStateException.class, pool::close);
    assertEquals(1, live.size());
    assertThrows(IllegalStateException.class, held::release);
    assertTrue(budget.tryCharge(8));
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 1, 1000, 40_000_000})
  void aReleasedBlockIsReusedAndAHeldOneOutlivesThePool(long bytes) {
    Pool pool = new Pool(counting, Long.MAX_VALUE);
    Block first = pool.take(bytes);
    Block second = pool.take(bytes);
    assertEquals(0, first.address() % 64);
    assertNotEquals(first.address(), second.address());
    first.release();
    Block third = pool.take(bytes);
    assertEquals(first.address(), third.address());
    third.release();
    pool.close();
    assertEquals(1, live.size());
    second.release();
    assertEquals(0, live.size());
  }

  @ParameterizedTest
  @ValueSource(longs = {3_000_000, 9_000_000, 1L << 40})
  void varyingSizesStayWithinTheBoundAndMostlyFindWarmMemory(long limit) {
    Pool pool = new Pool(counting, limit);
    Random random = new Random(0);
    ArrayDeque<Block> held = new ArrayDeque<>();
    for (int i = 0; i < 5_000; i++) {
      held.add(pool.take(random.nextInt(1_000_000)));
      long total = live.values().stream().mapToLong(Long::longValue).sum();
      assertTrue(total <= Math.min(limit * 3 / 2, 12_000_000), total + " bytes");
      if (held.size() == 3) {
        held.remove().release();
      }
    }
    held.forEach(Block::release);
    pool.close();
    assertTrue(limit <= 9_000_000 || allocations < 100, allocations + " allocations");
  }

  @Test
  void aPinnedPoolReusesUnpinnedMemoryAndNeverGivesItForPinned() {
    Pool pool = new Pool(counting, Long.MAX_VALUE);
    long idleBefore = Pool.idleBytesOfAll();
    Block window = pool.takeEnlargeable(4096);
    window.release();
    assertEquals(4096, Pool.idleBytesOfAll() - idleBefore);
    Block pinned = pool.take(4096);
    assertTrue(live.containsKey(pinned.address()));
    pinned.release();
    Block again = pool.takeEnlargeable(4096);
    assertEquals(window.address(), again.address());
    again.release();
    pool.close();
  }

  @Test
  void anEnlargedBlockKeepsItsContentsAndAlignment() {
    Pool pool = new Pool(counting, Long.MAX_VALUE);
    Block block = pool.takeEnlargeable(Long.BYTES);
    for (long filled = 0; filled < 4_000_000; ) {
      for (; filled < block.bytes(); filled += Long.BYTES) {
        RawMemory.putLong(block.address() + filled, filled);
      }
      block = pool.enlarge(block, filled + Long.BYTES * (1 + filled / 16));
      assertEquals(0, block.address() % 64);
      for (long at = 0; at < filled; at += Long.BYTES) {
        assertEquals(at, RawMemory.getLong(block.address() + at));
      }
    }
    assertTrue(block.tryRetain());
    assertFalse(Pool.canEnlarge(block));
    block.release();
    block.release();
    pool.close();
    assertEquals(0, allocations);
  }

  @Test
  void aPoolThatASweepClosesCallsItsSupplyWithOthersFreeToSweep() throws Exception {
    CompletableFuture<Boolean> othersSwept = new CompletableFuture<>();
    Supply sweeping =
        new Supply() {
          @Override
          public long allocate(long bytes) {
            return Malloc.HEAP.allocate(bytes);
          }

          @Override
          public void free(long address) {
            Malloc.HEAP.free(address);
            othersSwept.complete(
                CompletableFuture.runAsync(Leases::sweep)
                    .thenApply(done -> true)
                    .completeOnTimeout(false, 10, TimeUnit.SECONDS)
                    .join());
          }
        };
    Pool pool = new Pool(sweeping, Long.MAX_VALUE);
    pool.take(1).release();
    Leases.end(Leases.open(pool::close));
    Leases.sweep();
    assertTrue(othersSwept.get(20, TimeUnit.SECONDS));
  }
}
