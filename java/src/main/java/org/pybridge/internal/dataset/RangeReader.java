package org.pybridge.internal.dataset;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.pybridge.Shard;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.column.Chunk;

/**
 * Reads a range of a counted dataset's rows, with one split open at a time.
 *
 * <p>An epoch puts the splits in an order, and so numbers all rows alike on every shard. A range of
 * those numbers may start and end within a split. All this is part of the state's format.
 */
@SuppressWarnings("try")
final class RangeReader implements ChunkReader {
  private final Dataset.Reader reader;
  private final Share share;
  private final int batchRows;

  /** With chosen fields and no batch size, a batch ends where its split does. */
  private final boolean joins;

  /** The splits that have rows, in this epoch's order. */
  private final int[] splits;

  /** The rows before each of them, and then the total. */
  private final long[] starts;

  /** The rows before each split in the stored order, and before the whole dataset. */
  private final long[] stored;

  private final long origin;

  /** The order starts this far in and wraps round, so that even one large split is dealt anew. */
  private final long turn;

  private ChunkReader split;

  /** The rows that the open split still has. */
  private long left;

  /** The next row of the share, and where the open split ends in the stored data. */
  private long position;

  private long end;

  RangeReader(Dataset dataset, Scan scan, Dataset.Reader reader, Share share) {
    this.reader = reader;
    this.share = share;
    batchRows = dataset.batchRows();
    joins = scan.selection().declared() == null;
    Shard shard = scan.shard();
    long[] sizes = dataset.splits();
    int[] filled = IntStream.range(0, sizes.length).filter(i -> sizes[i] > 0).toArray();
    splits = Planner.order(filled.length, shard).map(i -> filled[i]).toArray();
    starts = Planner.startsOf(IntStream.of(splits).mapToLong(i -> sizes[i]).toArray());
    stored = Planner.startsOf(sizes);
    origin = dataset.origin();
    boolean turns = shard.shuffled() && shard.count() > 1 && splits.length > 0;
    turn = turns ? Math.floorMod(Permutation.derive(shard.seed(), -1), starts[splits.length]) : 0;
  }

  @Override
  public Chunk next(int wanted) throws Exception {
    if (left == 0 || position == share.rows()) {
      closeSplit();
      if (position == share.rows()) {
        return null;
      }
      long row = (share.start() + position + turn) % starts[splits.length];
      int found = Arrays.binarySearch(starts, row);
      int index = found >= 0 ? found : -found - 2;
      split = reader.open(splits[index], row - starts[index]);
      left = starts[index + 1] - row;
      end = origin + stored[splits[index] + 1];
    }
    long most = wanted == 0 ? batchRows : wanted;
    int rows = (int) Math.min(most, Math.min(left, share.rows() - position));
    // If this fails, the split is in no known state, and a further call opens it anew.
    long first = end - left;
    long after = left - rows;
    left = 0;
    Chunk chunk = split.next(rows);
    left = after;
    position += rows;
    return chunk.placed(row -> first + row);
  }

  @Override
  public int batchRows() {
    return joins ? batchRows : 0;
  }

  @Override
  public long rows() {
    return share.rows();
  }

  @Override
  public void seek(long row) throws Exception {
    if (row != position) {
      closeSplit();
      position = row;
    }
  }

  @Override
  public void close() throws Exception {
    try (reader) {
      closeSplit();
    }
  }

  private void closeSplit() throws Exception {
    try (ChunkReader open = split) {
      split = null;
      left = 0;
    }
  }
}
