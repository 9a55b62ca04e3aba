package org.pybridge.internal.adapters.objects;

import java.util.function.Predicate;

/** Examples that are pushed to a taker, a few at a time. It closes all that it opens. */
@SuppressWarnings("try")
interface Feed extends AutoCloseable {
  /**
   * Gives examples to the taker until it returns false; the source runs no further meanwhile.
   * Returns false at the end.
   */
  boolean giveTo(Predicate<Object> taker) throws Exception;

  /** Whether each call of {@link #giveTo} has to wake another thread. */
  boolean switchesThreads();
}
