package org.pybridge.internal.launch;

import org.pybridge.RowSource;
import org.pybridge.Shard;
import org.pybridge.internal.Check;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.dataset.Share;
import org.pybridge.internal.pipeline.Staging;

/**
 * What one rank reads in one epoch.
 *
 * @param position where it resumes: in rows for a {@link RowSource}, else in batches
 * @param exact whether data that ends before that position is an error
 * @param rows null unless the source is a {@link RowSource}
 * @param staging null if the source's batches go to Python as they are
 */
public record Plan(
    int epoch,
    long seed,
    int rank,
    int ranks,
    long position,
    boolean exact,
    Rows rows,
    Staging staging,
    Check check) {
  /** A plan with no stage, and only the usual checks. */
  public Plan(int epoch, long seed, int rank, int ranks, long position, boolean exact, Rows rows) {
    this(epoch, seed, rank, ranks, position, exact, rows, null, new Check("The source", false));
  }

  /**
   * How a {@link RowSource} of {@code size} rows is batched. The epoch reads its order of rows from
   * the plan's position up to {@code end}, which is below {@code size} if the last rows are
   * dropped.
   */
  public record Rows(long size, long end, int batchSize, boolean shuffle) {}

  /** The seed of all shards in this epoch. Saved states depend on it, so it must never change. */
  long epochSeed() {
    return Permutation.derive(seed, epoch);
  }

  public Shard shard(int worker, int workers) {
    boolean shuffled = staging != null && staging.shuffle;
    return Shard.of(worker * ranks + rank, workers * ranks, epoch, epochSeed(), shuffled);
  }

  /** A shard's range of a counted source's rows. A plan is exact just if its ranks are even. */
  Share share(long total, Shard shard) {
    return Share.ofRank(total, rank, ranks, staging.batchSize, staging.dropLast, exact)
        .ofWorker(shard.index() / ranks, shard.count() / ranks, staging.batchSize);
  }

  /** The seed of one worker's shuffle windows. Saved states depend on it too. */
  public long shardSeed(int worker) {
    return Permutation.derive(epochSeed(), worker * ranks + rank);
  }

  /** The batches that a resume must skip. A {@link RowSource} skips none: it starts at a row. */
  public long batchesToSkip() {
    return rows == null ? position : 0;
  }
}
