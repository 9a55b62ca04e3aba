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
   * @return the same names, in the same order, on every worker and rank. A resume picks up new ones
   * @throws Exception on any failure
   */
  List<String> splits() throws Exception;

  /**
   * Opens one split. It must give the same examples in the same order each time. In a resume, two
   * readers of one split may be open for a moment.
   *
   * @param split one of {@link #splits}
   * @param position null for the start, or what {@link SplitReader#position} once returned, perhaps
   *     in another process
   * @return a reader, which the loader closes
   * @throws Exception on any failure
   */
  SplitReader<T> open(String split, String position) throws Exception;

  /**
   * Gives the position at which an epoch starts a split. The loader asks for all of them when the
   * epoch begins and keeps them in its state, so this can fix what will have changed by the time of
   * a resume, such as where a growing log ends.
   *
   * @param split one of {@link #splits}
   * @return what {@link #open} gets in place of null
   * @throws Exception on any failure
   */
  default String start(String split) throws Exception {
    return null;
  }

  /**
   * Says whether the splits never end. A worker then reads all of its splits in turn, and a null
   * from {@link SplitReader#next} means that there is nothing for now.
   *
   * @return false unless it is overridden
   */
  default boolean endless() {
    return false;
  }

  /**
   * Frees the source's resources. A loader calls it once, when it closes or replaces the source.
   *
   * @throws Exception on any failure
   */
  @Override
  default void close() throws Exception {}
}
