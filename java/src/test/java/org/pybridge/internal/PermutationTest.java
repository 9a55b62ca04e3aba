package org.pybridge.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Arrays;
import org.junit.jupiter.api.Test;

final class PermutationTest {
  /** The hashes are from release 62e5578. The rounds repeat, so that the JIT's code runs too. */
  @Test
  void fillingGivesTheOrderThatStatesWereSavedIn() {
    long[] sizes = {1, 255, 257, 2_000_000, (1 << 26) + 1, 1L << 62, Long.MAX_VALUE};
    int[] hashes = {31, 1200514966, 1796643199, -1858361444, 516544623, -1879979113, -1309207778};
    for (int round = 0; round < 200; round++) {
      for (int i = 0; i < sizes.length; i++) {
        long[] last = new long[(int) Math.min(sizes[i], 3000)];
        new Permutation(sizes[i], 7).fill(sizes[i] - last.length, last);
        assertEquals(hashes[i], Arrays.hashCode(last), "of the size " + sizes[i]);
      }
    }
  }
}
