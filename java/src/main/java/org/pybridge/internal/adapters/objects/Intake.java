package org.pybridge.internal.adapters.objects;

import java.util.function.Predicate;
import org.pybridge.internal.adapters.values.Reflection;

/**
 * Stands between a stream's own code and the taker of its examples, which writes to raw memory.
 *
 * <p>The stream never sees what the taker throws: if it caught that and went on, the next example
 * would be mixed with half of the bad one. And only one thread gets through, as the taker has no
 * lock.
 */
final class Intake {
  private static final String STRAY =
      "The stream gave an example from another thread than the one that reads it, as a parallel"
          + " forEach within mapMulti does. Use flatMap, or collect those examples first. To read"
          + " in parallel, take a Shard and pass workers.";

  private final Thread thread;
  private volatile boolean strayed;

  /** Null while no example is wanted. */
  private Predicate<Object> taker;

  private Throwable failure;

  /** {@code thread} is the one that runs the stream. */
  Intake(Thread thread) {
    this.thread = thread;
  }

  void begin(Predicate<Object> next) {
    taker = next;
  }

  /** Returns whether the stream should go on. It throws only on another thread. */
  boolean offer(Object example) {
    if (Thread.currentThread() != thread) {
      strayed = true;
      throw new IllegalStateException(STRAY);
    }
    try {
      return taker != null && !strayed && taker.test(example);
    } catch (Throwable t) {
      failure = t;
      taker = null;
      return false;
    }
  }

  /** Throws what went wrong since {@link #begin}, once the stream has stopped. */
  void end() {
    Throwable thrown = taker != null && strayed ? new IllegalStateException(STRAY) : failure;
    taker = null;
    failure = null;
    if (thrown != null) {
      throw Reflection.rethrow(thrown);
    }
  }
}
