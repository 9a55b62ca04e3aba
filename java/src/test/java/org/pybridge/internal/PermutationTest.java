package org.pybridge.internal;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

final class PermutationTest {
  @Test
  void fillingGivesTheOrderThatStatesWereSavedIn() {
    for (long size : new long[] {1, 255, 257, 1 << 26, (1 << 26) + 1, 1L << 62, Long.MAX_VALUE}) {
      Permutation order = new Permutation(size, 7);
      long[] last = new long[(int) Math.min(size, 1000)];
      order.fill(size - last.length, last);
      assertArrayEquals(LongStream.range(size - last.length, size).map(order::at).toArray(), last);
    }
  }
}
