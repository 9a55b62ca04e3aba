package org.pybridge.internal.python;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * Every call from Java into Python goes through this gate. A thread that asks for the interpreter
 * while it finalises would crash the process, so the gate shuts before that.
 */
public final class Gate {
  private static final AtomicInteger INSIDE = new AtomicInteger();
  private static volatile boolean shut;

  private Gate() {}

  /** Runs {@code call} and returns true, unless Python is exiting. */
  public static boolean pass(Runnable call) {
    INSIDE.incrementAndGet();
    try {
      if (shut) {
        return false;
      }
      call.run();
      return true;
    } finally {
      INSIDE.decrementAndGet();
    }
  }

  /** Runs {@code call}, or throws if Python is exiting. */
  public static void require(Runnable call) {
    if (!pass(call)) {
      throw new IllegalStateException("Python is exiting, and can no longer be called");
    }
  }

  /** Shuts the gate for good, and returns whether all callers left within the time. */
  public static boolean shut(long millis) throws InterruptedException {
    shut = true;
    for (long waited = 0; INSIDE.get() > 0 && waited < millis; waited++) {
      Thread.sleep(1);
    }
    return INSIDE.get() == 0;
  }
}
