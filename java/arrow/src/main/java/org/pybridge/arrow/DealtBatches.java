package org.pybridge.arrow;

import java.io.IOException;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.Shard;

/** One shard's batches: those of a reader with {@code i % count == index}. */
final class DealtBatches implements BatchIterator {
  private final ArrowBatches all;
  private final IpcReader reader;
  private final int shards;

  /** The first shard speaks for all. */
  private final boolean first;

  private final Recycler memory;

  /** How many batches of other shards come before this one's next. */
  private int gap;

  DealtBatches(ArrowBatches all, IpcReader reader, Shard shard, Recycler memory) {
    this.memory = memory;
    this.all = all;
    this.reader = reader;
    this.shards = shard.count();
    this.first = shard.index() == 0;
    this.gap = shard.index();
  }

  @Override
  public boolean nextBatch(Batch batch) throws IOException {
    reader.skip(gap);
    gap = shards - 1;
    boolean filled = all.nextBatch(batch);
    if (!filled && first) {
      reader.warnOfUnmarkedEnd();
    }
    return filled;
  }

  @Override
  public long skip(long batches) throws IOException {
    long skipped = 0;
    while (skipped < batches && reader.skip(gap + 1L) > gap) {
      gap = shards - 1;
      skipped++;
    }
    return skipped;
  }

  @Override
  public void close() throws IOException {
    try (memory) {
      all.close();
    }
  }
}
