package org.pybridge;

import java.io.PrintWriter;
import java.io.StringWriter;

/** A throwable as Python needs it. */
final class Failure {
  private static final int DEEPEST_CAUSE = 32;

  /** Given up when a source fails, so that one that filled the heap can still be reported. */
  @SuppressWarnings("UnusedVariable")
  private static volatile byte[] reserve;

  private final Throwable thrown;

  public Failure(Throwable thrown) {
    this.thrown = thrown;
  }

  static void keepRoom() {
    if (reserve == null) {
      reserve = new byte[2 << 20];
    }
  }

  static void makeRoom() {
    reserve = null;
  }

  /** The {@link Refusal.Kind} if the loader itself refused, also under wrappers; else empty. */
  public String refusal() {
    Refusal refusal = find(Refusal.class);
    return refusal == null ? "" : refusal.kind.name();
  }

  public String className() {
    return thrown.getClass().getName();
  }

  public String message() {
    Refusal refusal = find(Refusal.class);
    String message = (refusal == null ? thrown : refusal).getMessage();
    return message == null ? "" : printable(message);
  }

  public String trace() {
    StringWriter text = new StringWriter();
    thrown.printStackTrace(new PrintWriter(text));
    return printable(text.toString());
  }

  /** The key of the Python exception among the causes, or 0. */
  public long pythonCause() {
    PythonException cause = find(PythonException.class);
    return cause == null ? 0 : cause.key();
  }

  /** The first of this type among the throwable and its causes, or null. */
  <T> T find(Class<T> type) {
    Throwable cause = thrown;
    for (int depth = 0; cause != null && depth < DEEPEST_CAUSE; depth++) {
      if (type.isInstance(cause)) {
        return type.cast(cause);
      }
      cause = cause.getCause();
    }
    return null;
  }

  /** JPype cannot convert a lone surrogate, which a message may quote from the data. */
  private static String printable(String text) {
    var utf8 = java.nio.charset.StandardCharsets.UTF_8;
    return new String(text.getBytes(utf8), utf8);
  }
}
