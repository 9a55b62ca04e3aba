package org.pybridge.internal.dataset;

import org.pybridge.BatchIterator;
import org.pybridge.internal.column.Chunk;

/** A split or a shard, as chunks of rows. One thread calls it, and always closes it. */
@SuppressWarnings("try") // close() may throw whatever the source's resources throw.
public interface ChunkReader extends AutoCloseable {
  /**
   * Returns the next rows, or null at the end. The caller closes a chunk before it asks for more.
   *
   * @param wanted how many rows suit the stage. A chunk may have more, fewer or none, but one with
   *     just that many can become a batch with no copy. It is 0 if each chunk becomes a batch
   */
  Chunk next(int wanted) throws Exception;

  /** Lets a chunk have up to this many rows where fewer are wanted, if small chunks are slow. */
  default void mayReadAhead(long rows) {}

  /** The shard's rows, if it can {@link #seek}; else -1, and a resume reads up to its place. */
  default long rows() throws Exception {
    return -1;
  }

  /** Makes the next chunk start at this row of the shard, which is at most {@link #rows}. */
  default void seek(long row) throws Exception {
    throw new UnsupportedOperationException();
  }

  /** Just after a chunk with rows, what a stretch needs to start at the next row; or null. */
  default String position() {
    return null;
  }

  /** After a chunk with no rows, whether an endless source has none for now. */
  default boolean isQuiet() {
    return false;
  }

  /** If it is quiet and reads one split, whether no row is on its way either. */
  default boolean isCaughtUp() throws Exception {
    return false;
  }

  /** The rows to join into a batch where no loader says; 0 for a batch from each chunk. */
  default int batchRows() {
    return 0;
  }

  /** Whether it can {@link #skip}. */
  default boolean skips() throws Exception {
    return false;
  }

  /** Passes over chunks that would each be a batch. Returns how many: fewer only at the end. */
  default long skip(long chunks) throws Exception {
    throw new UnsupportedOperationException();
  }

  /** The batches of a user's code that the chunks are, to take in their place; else null. */
  default BatchIterator batches() {
    return null;
  }

  /** Whether its rows come from batches that the scan's inspection has seen. */
  default boolean isInspected() {
    return batches() != null;
  }

  /** Whether a shuffle has drawn its rows from all the data already, and so needs no window. */
  default boolean isShuffled() {
    return false;
  }

  @Override
  default void close() throws Exception {}
}
