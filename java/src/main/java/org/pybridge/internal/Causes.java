package org.pybridge.internal;

import java.lang.reflect.InvocationTargetException;

/** Searches the chain of a throwable's causes. */
public final class Causes {
  /** A chain may be circular. */
  private static final int DEEPEST = 32;

  private Causes() {}

  /** The first of this type among the throwable and its causes, or null. */
  public static <T> T find(Throwable thrown, Class<T> type) {
    Throwable cause = thrown;
    for (int depth = 0; cause != null && depth < DEEPEST; depth++) {
      if (type.isInstance(cause)) {
        return type.cast(cause);
      }
      cause = cause.getCause();
    }
    return null;
  }

  /** Returns an exception for the caller to throw, or throws it if it is an error. */
  public static Exception unlessError(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    return (Exception) thrown;
  }

  /** Returns what reflected code threw, or throws it if it is an error. */
  public static Exception of(InvocationTargetException e) {
    if (e.getCause() instanceof Error error) {
      throw error;
    }
    return e.getCause() instanceof Exception cause ? cause : e;
  }
}
