package org.pybridge;

/**
 * Data that can be split among workers and ranks. Each worker constructs a source of its own, keeps
 * it from epoch to epoch and calls it from one thread. A live object is shared by the workers.
 *
 * <p>A source that the loader interrupts, to end a wait in an abandoned epoch, is closed and
 * constructed anew, unless it is a live object.
 */
@SuppressWarnings("try") // close() may throw whatever the author's resources throw.
public interface BatchSource extends AutoCloseable {
  /**
   * Starts one shard of one epoch. The shards must together give each sample once.
   *
   * @param shard which part to read
   * @return an iterator, which the caller closes
   * @throws Exception on any failure
   */
  BatchIterator open(Shard shard) throws Exception;

  /**
   * Frees the source's resources. A loader calls it once, when it closes or replaces the source.
   *
   * @throws Exception on any failure
   */
  @Override
  default void close() throws Exception {}
}
