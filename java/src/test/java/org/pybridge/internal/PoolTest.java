package org.pybridge.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayDeque;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class PoolTest {
  private final Map<Long, Long> live = new ConcurrentHashMap<>();
  private int allocations;

  private final Supply counting =
      new Supply() {
        @Override
        public long allocate(long bytes) {
          long address = MALLOC.allocate(bytes);
          live.put(address, bytes);
          allocations++;
          return address;
        }

        @Override
        public void free(long address) {
          live.remove(address);
          MALLOC.free(address);
        }
      };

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
}
