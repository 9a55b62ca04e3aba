package org.pybridge.internal.place;

/**
 * Who reads an epoch. Counted rows are cut into <em>steps</em>, in each of which every rank takes a
 * batch. Shard {@code worker * ranks + rank} is one worker's part.
 *
 * @param even whether to leave out a last step that has fewer rows than there are ranks
 */
public record Geometry(int ranks, int workers, int batchSize, boolean even, boolean dropLast) {
  public int shards() {
    return ranks * workers;
  }

  /** Whether one rank's position in counted rows is that of all. */
  public boolean isInStep() {
    return even || ranks == 1;
  }

  public long stepRows() {
    return (long) batchSize * ranks;
  }

  /** Of so many rows, those of a short last step that no rank gives. */
  public long dropped(long rows) {
    long tail = rows % stepRows();
    return dropLast || (even && tail < ranks) ? tail : 0;
  }

  /** A rank's batches of so many rows. */
  public long batches(long rows, int rank) {
    long kept = rows - dropped(rows);
    return kept / stepRows() + Long.signum(Share.of(kept % stepRows(), rank, ranks).rows());
  }

  /**
   * A shard's range of so many rows. Each worker gets whole batches, but for the last in their
   * turns. One more round of shards, for the worker after the last, has the rows that none reads.
   */
  Share share(long rows, int shard) {
    Share own = Share.of(rows, shard % ranks, ranks);
    long whole = rows / stepRows() * batchSize;
    // The rows of a dropped step stay in the range, so that shuffling decides which they are.
    long most = dropLast ? whole + batchSize - 1 : Long.MAX_VALUE;
    long count = Math.min(own.rows(), even && rows % stepRows() < ranks ? whole : most);

    int worker = shard / ranks;
    if (worker == workers) {
      return new Share(own.start() + count, own.rows() - count);
    }
    long rounds = count / batchSize / workers;
    long last = count / batchSize % workers;
    long rest = count % batchSize;
    long before =
        (worker * rounds + Math.min(worker, last)) * batchSize + (worker > last ? rest : 0);
    long extra = worker < last ? batchSize : worker == last ? rest : 0;
    return new Share(own.start() + before, rounds * batchSize + extra);
  }

  /** As {@link #toString}, unless the difference from another lies elsewhere. */
  String describedBeside(Geometry other) {
    return toString().equals(other.toString()) ? "another even or drop_last" : toString();
  }

  @Override
  public String toString() {
    return "world_size=%d, workers=%d and batch_size=%d".formatted(ranks, workers, batchSize);
  }
}
