package org.pybridge.internal.dataset;

import java.util.Iterator;
import org.pybridge.Shard;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.column.Chunk;

/** Reads a shard's share of splits whose rows are not counted, one after another. */
@SuppressWarnings("try")
final class WholeSplits implements ChunkReader {
  private final Dataset.Reader reader;
  private final Iterator<Integer> splits;
  private final int batchRows;
  private ChunkReader split;

  /** The number of the open split, and the rows that it has given. */
  private int number;

  private long given;

  WholeSplits(Dataset dataset, Shard shard, Dataset.Reader reader) {
    this.reader = reader;
    splits =
        shard.select(Planner.order(dataset.splits().length, shard).boxed().toList()).iterator();
    batchRows = dataset.batchRows();
  }

  @Override
  public Chunk next(int wanted) throws Exception {
    while (split != null || splits.hasNext()) {
      if (split == null) {
        number = splits.next();
        given = 0;
        split = reader.open(number, 0);
      }
      Chunk chunk = split.next(wanted);
      if (chunk != null) {
        long first = Permutation.derive(0, number) + given;
        given += chunk.inputs.isEmpty() ? 0 : chunk.inputs.get(0).rows();
        return chunk.placed(row -> first + row);
      }
      try (ChunkReader ended = split) {
        split = null;
      }
    }
    return null;
  }

  @Override
  public int batchRows() {
    return batchRows;
  }

  @Override
  public void close() throws Exception {
    try (reader;
        ChunkReader open = split) {
      split = null;
    }
  }
}
