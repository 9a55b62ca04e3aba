package org.pybridge;

/**
 * One open split of a {@link SplitSource}.
 *
 * @param <T> the examples' type
 */
@SuppressWarnings("try") // close() may throw whatever the author's resources throw.
public interface SplitReader<T> extends AutoCloseable {
  /**
   * Returns the next example. The loader has copied the one before, so it may be the same object.
   *
   * @return an example, or null at the end. If the source is {@linkplain SplitSource#endless
   *     endless}, null at once when there is none for now
   * @throws Exception on any failure; Python raises it after the batches that came before
   */
  T next() throws Exception;

  /**
   * Says where {@link SplitSource#open} would go on with the next example. The loader asks about
   * once a batch, and saves the answer in its state, so keep it short and free of secrets.
   *
   * @return the position, such as an offset in a file
   * @throws Exception on any failure
   */
  String position() throws Exception;

  /**
   * Says, after a null from an endless split, that no example is still on its way. A resume asks
   * while it waits for examples that it has had before. If they are gone, as from a compacted log,
   * it then fails at once, and not only when later ones come.
   *
   * @return true only if the reader has given all that the split holds now
   * @throws Exception on any failure
   */
  default boolean isCaughtUp() throws Exception {
    return false;
  }

  /**
   * Frees the reader's resources. The loader calls it once, also before the end.
   *
   * @throws Exception on any failure
   */
  @Override
  default void close() throws Exception {}
}
