package org.pybridge.arrow;

import java.io.IOException;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.Shard;

/** One shard's batches: those of a reader with {@code i % count == index}. */
final class DealtBatches implements BatchIterator {
  /** The cheapest way past the reader's batches. */
  interface Skipper {
    long skip(long batches) throws IOException;
  }

  private final ArrowBatches all;
  private final Skipper skipper;
  private final int shards;
  private final Recycler memory;

  /** How many batches of other shards come before this one's next. */
  private int gap;

  DealtBatches(ArrowBatches all, Skipper skipper, Shard shard, Recycler memory) {
    this.memory = memory;
    this.all = all;
    this.skipper = skipper;
    this.shards = shard.count();
    this.gap = shard.index();
  }

  @Override
  public boolean nextBatch(Batch batch) throws IOException {
    skipper.skip(gap);
    gap = shards - 1;
    return all.nextBatch(batch);
  }

  @Override
  public long skip(long batches) throws IOException {
    long skipped = 0;
    while (skipped < batches && skipper.skip(gap + 1L) > gap) {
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
