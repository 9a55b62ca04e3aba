package org.pybridge;

/**
 * Data with random access. The loader shuffles, batches and shards it. Each worker constructs a
 * source of its own and calls it from one thread. A live object is shared by the workers.
 *
 * <p>A source that the loader interrupts, to end a wait in an abandoned epoch, is closed and
 * constructed anew, unless it is a live object.
 */
@SuppressWarnings("try") // close() may throw whatever the author's resources throw.
public interface RowSource extends AutoCloseable {
  /**
   * Returns the number of rows, which must not change during a loader's life.
   *
   * @return the number of rows
   */
  long size();

  /**
   * Adds the fields for some rows. Threads that help must have finished when this returns.
   *
   * @param rows at least one index below {@link #size}, in the order wanted
   * @param seed for random augmentation: it differs by batch and epoch, and is the same on a rerun
   * @param batch an empty batch, which stays the caller's
   * @throws Exception on any failure; Python raises it after the batches that came before
   */
  void fill(long[] rows, long seed, Batch batch) throws Exception;

  /**
   * Frees the source's resources. A loader calls it once, when it closes or replaces the source.
   *
   * @throws Exception on any failure
   */
  @Override
  default void close() throws Exception {}
}
