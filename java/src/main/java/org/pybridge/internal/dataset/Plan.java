package org.pybridge.internal.dataset;

import org.pybridge.Shard;
import org.pybridge.internal.Permutation;

/**
 * What one rank reads in one epoch. Counted rows are cut into <em>steps</em>, in each of which
 * every rank takes a batch. Saved positions count by these rules, so they are part of that format.
 *
 * @param rows those of the whole dataset, if they are counted and cut to a {@code batch_size}
 * @param position where it resumes: the rows that all ranks have had if they are read by row, else
 *     this rank's batches
 * @param order what the engine noted of the batches before that position, or null
 * @param exact whether data that ends before that position is an error
 */
public record Plan(
    Settings settings,
    Traits traits,
    long rows,
    int epoch,
    int rank,
    int ranks,
    long position,
    String order,
    boolean exact) {
  /** The plan for the data beneath a filter: all of its rows, from the start. */
  public Plan beneathFilter(Dataset dataset) {
    Settings all = settings.withEveryRow();
    long count = dataset.traits().byRow() ? Planner.rowsOf(dataset) : Dataset.UNKNOWN;
    return new Plan(all, dataset.traits(), count, epoch, rank, ranks, 0, null, false);
  }

  /** The plan of the same epoch with no resume. */
  public Plan fromStart() {
    return new Plan(settings, traits, rows, epoch, rank, ranks, 0, null, false);
  }

  /** How far one batch moves the position. */
  public long stride() {
    return traits.byRow() ? stepRows() : 1;
  }

  /** The rows of a short last step that no rank reads. */
  public long dropped() {
    long tail = left() % stepRows();
    return settings.dropLast() || (settings.even() && tail < ranks) ? tail : 0;
  }

  /** This rank's batches of counted rows: from the position if they are read by row, else all. */
  public long batches() {
    long kept = left() - dropped();
    return kept / stepRows() + Long.signum(Share.of(kept % stepRows(), rank, ranks).rows());
  }

  /** The batches that a resume must pass over. */
  public long batchesToSkip() {
    return traits.byRow() ? 0 : position;
  }

  /** Whether rows are shuffled within windows, as they are unless they can be read by row. */
  public boolean hasWindows() {
    return settings.shuffle() && !traits.byRow();
  }

  public Shard shard(int worker, int workers) {
    return Shard.of(worker * ranks + rank, workers * ranks, epoch, epochSeed(), hasWindows());
  }

  /** The seed of one worker's shuffle windows. */
  public long shardSeed(int worker) {
    return Permutation.derive(epochSeed(), worker * ranks + rank);
  }

  long epochSeed() {
    return Permutation.derive(settings.seed(), epoch);
  }

  public long stepRows() {
    return (long) settings.batchSize() * ranks;
  }

  /** A shard's range of rows. Each worker gets whole batches, but for the last in their turns. */
  Share share(Shard shard) {
    int size = settings.batchSize();
    Share own = Share.of(rows, rank, ranks);
    long whole = rows / stepRows() * size;
    // The rows of a dropped step stay in the range, so that shuffling decides which they are.
    long most = settings.dropLast() ? whole + size - 1 : Long.MAX_VALUE;
    long count = Math.min(own.rows(), settings.even() && rows % stepRows() < ranks ? whole : most);

    int worker = shard.index() / ranks;
    int workers = shard.count() / ranks;
    long rounds = count / size / workers;
    long last = count / size % workers;
    long rest = count % size;
    long before = (worker * rounds + Math.min(worker, last)) * size + (worker > last ? rest : 0);
    long extra = worker < last ? size : worker == last ? rest : 0;
    return new Share(own.start() + before, rounds * size + extra);
  }

  private long left() {
    return traits.byRow() ? rows - position : rows;
  }
}
