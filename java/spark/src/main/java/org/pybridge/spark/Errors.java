package org.pybridge.spark;

import java.io.IOException;
import java.io.UncheckedIOException;

/**
 * The format's errors. They are the JDK's own classes, since the driver's threads that receive a
 * task's failure may not see this jar. Python tells them by the tag that starts each message.
 */
final class Errors {
  private static final String DATA = "[PYBRIDGE_DATA] ";
  private static final String STORAGE = "[PYBRIDGE_STORAGE] ";

  private Errors() {}

  /** For a column, a value or an option that cannot be written. */
  static IllegalArgumentException data(String message) {
    return new IllegalArgumentException(DATA + message);
  }

  static UncheckedIOException storage(String message, IOException cause) {
    return new UncheckedIOException(STORAGE + message, cause);
  }

  static UncheckedIOException cannotWrite(Object path, IOException cause) {
    return storage(
        "Writing %s failed: %s. If the disk is full, free some of it or write elsewhere: the files are not compressed."
            .formatted(path, cause.getMessage()),
        cause);
  }

  static UnsupportedOperationException writeOnly() {
    return new UnsupportedOperationException(
        "Spark cannot read the pybridge format. Read it with pybridge.sources.arrow or pyarrow.");
  }

  /** Puts this format's own message first, if there is one among the causes of a job's failure. */
  static void surface(Exception failure) {
    for (Throwable cause = failure.getCause(); cause != null; cause = cause.getCause()) {
      String message = String.valueOf(cause.getMessage());
      if (message.startsWith(DATA)) {
        throw new IllegalArgumentException(message, failure);
      } else if (message.startsWith(STORAGE)) {
        throw new UncheckedIOException(message, new IOException(failure));
      }
    }
  }
}
