package org.pybridge;

import org.pybridge.internal.Permutation;

/**
 * What one rank reads in one epoch.
 *
 * @param position where it resumes: in rows for a {@link RowSource}, else in batches
 * @param exact whether data that ends before that position is an error
 * @param rows how a {@link RowSource} is cut, or null
 */
record Plan(int epoch, long seed, int rank, int ranks, long position, boolean exact, Rows rows) {
  /** Of the {@code size} rows, those from the position up to {@code end} are read. */
  record Rows(long size, long end, int batchSize, boolean shuffle) {
    /** JPype sees only public constructors. */
    public Rows {}
  }

  /** JPype sees only public constructors. */
  public Plan {}

  /** Part of the saved state's format, like {@link Permutation}. */
  long epochSeed() {
    return Permutation.derive(seed, epoch);
  }

  Shard shard(int worker, int workers) {
    return Shard.of(worker * ranks + rank, workers * ranks, epoch, epochSeed());
  }

  long batchesToSkip() {
    return rows == null ? position : 0;
  }
}
