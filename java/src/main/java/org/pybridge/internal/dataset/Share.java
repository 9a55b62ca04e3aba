package org.pybridge.internal.dataset;

/**
 * One shard's range of an epoch's rows. Saved positions count the batches of these ranges, so the
 * rules are part of the state's format.
 */
public record Share(long start, long rows) {
  /** One of several parts that differ by at most a row. */
  public static Share of(long total, int index, int count) {
    long start = index * (total / count) + index * (total % count) / count;
    long end = (index + 1) * (total / count) + (index + 1) * (total % count) / count;
    return new Share(start, end - start);
  }

  /**
   * A rank's part, which makes as many batches as Python's {@code RowSteps} counts.
   *
   * @param even whether to leave out a last step that has fewer rows than there are ranks
   */
  public static Share ofRank(
      long total, int rank, int ranks, int batchSize, boolean dropLast, boolean even) {
    Share share = of(total, rank, ranks);
    long step = (long) batchSize * ranks;
    long whole = total / step * batchSize;
    // The rows of a dropped step stay in the range, so that shuffling decides which they are.
    long most = dropLast ? whole + batchSize - 1 : Long.MAX_VALUE;
    return new Share(
        share.start, Math.min(share.rows, even && total % step < ranks ? whole : most));
  }

  /** A worker's part of this one. Each gets whole batches, but for the very last in their turns. */
  public Share ofWorker(int worker, int workers, int batchSize) {
    long batches = rows / batchSize;
    long rounds = batches / workers;
    long last = batches % workers;
    long rest = rows % batchSize;
    long before = (worker * rounds + Math.min(worker, last)) * batchSize;
    long extra = worker < last ? batchSize : worker == last ? rest : 0;
    return new Share(start + before + (worker > last ? rest : 0), rounds * batchSize + extra);
  }
}
