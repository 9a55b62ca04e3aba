package org.pybridge.internal.dataset;

import java.util.random.RandomGenerator;
import org.pybridge.internal.Permutation;

/**
 * The random numbers that a method gets for a row. They depend on the seed, the epoch, the method's
 * place in its chain and the row's place in the data, and so a resume finds them again.
 */
public final class RowRandom implements RandomGenerator {
  private final long seed;
  private long row;
  private long drawn;

  /** {@code epochSeed} is a shard's seed, which is the same for all shards. */
  public RowRandom(long epochSeed, RowMethod.Call call) {
    seed = Permutation.derive(Permutation.derive(epochSeed, Long.MIN_VALUE), call.index());
  }

  /** Starts the numbers of the row at this place, and returns itself. */
  public RowRandom at(long place) {
    row = Permutation.derive(seed, place);
    drawn = 0;
    return this;
  }

  @Override
  public long nextLong() {
    return Permutation.derive(row, drawn++);
  }
}
