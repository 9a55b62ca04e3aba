package org.pybridge.internal.wire;

import java.io.PrintWriter;
import java.io.StringWriter;
import org.pybridge.internal.Causes;
import org.pybridge.internal.Refusal;

/** A throwable as Python needs it. */
public final class Failure {
  /** An exception that began in Python, which keeps the original under a key. */
  public interface FromPython {
    long key();
  }

  private final Throwable thrown;

  public Failure(Throwable thrown) {
    this.thrown = thrown;
  }

  /** The {@link Refusal.Kind} if the loader itself refused, also under wrappers; else empty. */
  public String refusal() {
    Refusal refusal = Causes.find(thrown, Refusal.class);
    return refusal == null ? "" : refusal.kind.name();
  }

  public String className() {
    return thrown.getClass().getName();
  }

  public String message() {
    Refusal refusal = Causes.find(thrown, Refusal.class);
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
    FromPython cause = Causes.find(thrown, FromPython.class);
    return cause == null ? 0 : cause.key();
  }

  /** JPype cannot convert a lone surrogate, which a message may quote from the data. */
  private static String printable(String text) {
    var utf8 = java.nio.charset.StandardCharsets.UTF_8;
    return new String(text.getBytes(utf8), utf8);
  }
}
