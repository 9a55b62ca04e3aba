package org.pybridge.internal.pipeline;

import static org.pybridge.internal.Access.INSIDES;

import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.internal.Inspection;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.RowSum;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Closing;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.BatchReader;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Columnar;
import org.pybridge.internal.dataset.Replayable;

/** One worker's batches of one epoch, made from the rows of its source. */
@SuppressWarnings("try")
public final class Stage implements BatchIterator, Replayable {
  private final Staging staging;
  private final Workspace space;
  private final ChunkReader reader;
  private final Cursor cursor;

  /** Null unless the rows are shuffled. */
  private final Shuffle shuffle;

  /** The rows that {@link #skip} has passed over, and the reader has not yet. */
  private long skipped;

  private long[] lastCounts;

  private Stage(
      ChunkReader reader,
      Staging staging,
      long seed,
      Workspace space,
      BooleanSupplier cancelled,
      RowSum sum) {
    this.staging = staging;
    this.space = space;
    this.reader = reader;
    cursor = new Cursor(reader, space, cancelled, staging, sum);
    if (staging.shuffle) {
      reader.mayReadAhead(staging.shuffleBuffer == 0 ? Long.MAX_VALUE : staging.shuffleBuffer);
    }
    shuffle =
        staging.shuffle
            ? new Shuffle(cursor, staging.shuffleBuffer, seed, staging.batchSize, space)
            : null;
  }

  /**
   * Returns a stage that closes the iterator. If this throws, the iterator is still the caller's.
   *
   * @param seed differs by epoch and shard
   * @param cancelled whether the epoch has been abandoned
   * @param inspection may be null for a {@link Columnar} iterator
   */
  public static Stage over(
      BatchIterator iterator,
      Staging staging,
      long seed,
      Workspace space,
      BooleanSupplier cancelled,
      Inspection inspection)
      throws Exception {
    try {
      if (iterator instanceof Columnar columnar) {
        ChunkReader reader = columnar.columns(staging.selection, space);
        return new Stage(
            reader, staging, seed, space, cancelled, inspection == null ? null : inspection.rows);
      }
      ChunkReader reader = new BatchReader(iterator, staging.selection, space, inspection);
      return new Stage(reader, staging, seed, space, cancelled, null);
    } catch (DataException bad) {
      throw refusal(staging, bad);
    }
  }

  @Override
  public boolean nextBatch(Batch batch) throws Exception {
    space.beginBatch(INSIDES.allocator(batch));
    try {
      if (skipped > 0 && shuffle != null) {
        shuffle.seek(skipped);
      } else if (skipped > 0) {
        cursor.seek(skipped);
      }
      skipped = 0;
      boolean filled = shuffle == null ? fillInOrder(batch) : fillShuffled(batch);
      space.endBatch();
      return filled;
    } catch (DataException bad) {
      throw refusal(staging, bad);
    }
  }

  @Override
  public boolean replays() throws Exception {
    if (staging.batchSize > 0) {
      return reader.rows() < 0;
    }
    return !(reader instanceof BatchReader own && overridesSkip(own.iterator));
  }

  /** Only for a stage that does not replay, and before its first batch. */
  @Override
  public long skip(long batches) throws Exception {
    if (reader instanceof BatchReader own) {
      long count = own.iterator.skip(batches);
      own.skipped(count);
      return count;
    }
    long left = reader.rows() - skipped;
    long count = Math.min(batches, batchesIn(left, staging.batchSize, staging.dropLast));
    skipped += Math.min(count * staging.batchSize, left);
    return count;
  }

  /** See {@link ChunkReader#opening}. */
  public OptionalLong opening() {
    return reader.opening();
  }

  @Override
  public void close() throws Exception {
    List<AutoCloseable> all = new ArrayList<>(List.of(space::end, reader, cursor));
    if (shuffle != null) {
      all.add(shuffle);
    }
    Closing.all(all);
  }

  /** How many batches a shard of that many rows gives. */
  public static long batchesIn(long rows, int batchSize, boolean dropLast) {
    return rows / batchSize + (dropLast || rows % batchSize == 0 ? 0 : 1);
  }

  /** Whether an iterator has a way of its own to pass over batches. */
  public static boolean overridesSkip(BatchIterator iterator) throws NoSuchMethodException {
    return iterator.getClass().getMethod("skip", long.class).getDeclaringClass()
        != BatchIterator.class;
  }

  private boolean fillInOrder(Batch batch) throws Exception {
    int size = staging.batchSize;
    Table rows = size == 0 ? cursor.takeChunk() : cursor.take(size);
    if (rows == null) {
      return false;
    } else if (size == 0 || rows.rows() == size) {
      Output.addAll(rows, batch);
      cursor.release();
      return true;
    }
    try (Joiner joiner = new Joiner(rows.forms(), size, lastCounts, space)) {
      while (rows != null) {
        joiner.append(rows);
        rows = joiner.rows() < size ? cursor.take((int) (size - joiner.rows())) : null;
      }
      cursor.release();
      return finish(joiner, batch);
    }
  }

  private boolean fillShuffled(Batch batch) throws Exception {
    if (lastCounts != null) {
      shuffle.readAhead();
    }
    if (!shuffle.hasNext()) {
      return false;
    }
    try (Joiner joiner = new Joiner(shuffle.forms(), staging.batchSize, lastCounts, space)) {
      while (joiner.rows() < staging.batchSize && shuffle.hasNext()) {
        shuffle.moveTo(joiner, staging.batchSize - joiner.rows());
      }
      return finish(joiner, batch);
    }
  }

  private boolean finish(Joiner joiner, Batch batch) {
    if (staging.dropLast && joiner.rows() < staging.batchSize) {
      staging.dropped.addAndGet(joiner.rows());
      return false;
    }
    lastCounts = joiner.counts();
    Output.addAll(joiner.finish(), batch);
    return true;
  }

  private static LoaderException refusal(Staging staging, DataException bad) {
    return new LoaderException(LoaderException.Kind.DATA, staging.source + ": " + bad.getMessage());
  }
}
