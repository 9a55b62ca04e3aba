package org.pybridge;

import java.util.List;

/**
 * Examples in parts that can each be opened alone, and in the middle. The loader deals the splits
 * to ranks and workers, and a resume opens each where it had stopped.
 *
 * <p>Each worker constructs a source of its own, and has several of its readers open at once when
 * the loader shuffles. It calls them all from one thread. A live object is shared by the workers.
 *
 * @param <T> the examples' type
 */
@SuppressWarnings("try") // close() may throw whatever the author's resources throw.
public interface SplitSource<T> extends AutoCloseable {
  /**
   * Names the splits. Each worker calls it at the start of each epoch.
   *
   * @return the same names, in the same order, on every worker and rank
   * @throws Exception on any failure
   */
  List<String> splits() throws Exception;

  /**
   * Opens one split. It must give the same examples in the same order each time.
   *
   * @param split one of {@link #splits}
   * @param position null for the start, or what {@link SplitReader#position} once returned, perhaps
   *     in another process
   * @return a reader, which the loader closes
   * @throws Exception on any failure
   */
  SplitReader<T> open(String split, String position) throws Exception;

  /**
   * Frees the source's resources. A loader calls it once, when it closes or replaces the source.
   *
   * @throws Exception on any failure
   */
  @Override
  default void close() throws Exception {}
}
