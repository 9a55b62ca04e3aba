package org.pybridge.internal.dealing;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.pybridge.Shard;
import org.pybridge.internal.Permutation;

/** One epoch's order of all rows, the same on every shard. It is part of the state's format. */
final class Order {
  /** A row of a group, and how many rows of that group there are from it on. */
  record Spot(int group, long row, long left) {}

  /** The groups that have rows, in this epoch's order. */
  private final int[] groups;

  /** The rows before each of them, and then the total. */
  private final long[] starts;

  /** The order starts this far in and wraps round, so that even one large group is dealt anew. */
  private final long turn;

  Order(long[] sizes, Shard shard) {
    int[] filled = IntStream.range(0, sizes.length).filter(group -> sizes[group] > 0).toArray();
    Permutation permutation = new Permutation(filled.length, shard.seed());
    groups = new int[filled.length];
    starts = new long[filled.length + 1];
    for (int i = 0; i < filled.length; i++) {
      groups[i] = filled[shard.shuffled() ? (int) permutation.at(i) : i];
      starts[i + 1] = Math.addExact(starts[i], sizes[groups[i]]);
    }
    boolean turns = shard.shuffled() && shard.count() > 1 && rows() > 0;
    turn = turns ? Math.floorMod(Permutation.derive(shard.seed(), -1), rows()) : 0;
  }

  long rows() {
    return starts[groups.length];
  }

  Spot find(long position) {
    long row = (position + turn) % rows();
    int found = Arrays.binarySearch(starts, row);
    int index = found >= 0 ? found : -found - 2;
    return new Spot(groups[index], row - starts[index], starts[index + 1] - row);
  }
}
