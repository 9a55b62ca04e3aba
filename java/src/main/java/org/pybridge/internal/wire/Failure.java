package org.pybridge.internal.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.pybridge.internal.Causes;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.Mask;

/**
 * A throwable as Python needs it. Reading it needs no heap.
 *
 * @param refusal the {@link LoaderException.Kind} if the loader itself refused, also under
 *     wrappers; else empty
 * @param python the Python exception among the causes, or null. Holding it keeps its key valid
 */
public record Failure(
    String className, String message, String trace, String refusal, FromPython python) {

  /** An exception that began in Python, which keeps the original under a key. */
  public interface FromPython {
    long key();
  }

  private static final Failure FULL_HEAP =
      new Failure(
          "java.lang.OutOfMemoryError",
          "Java heap space",
          "java.lang.OutOfMemoryError: Java heap space, and none is left for a stack trace.\n",
          "",
          null);

  /** Loaded with this class, and so not on a full heap. */
  private static final Mask NO_ARGS = new Mask(List.of(), List.of());

  /** Describes a throwable, or else says that the heap is too full for that. */
  public static Failure of(Throwable thrown) {
    return of(thrown, NO_ARGS);
  }

  /** Every error of a source passes here, and so this is where its secrets are masked. */
  public static Failure of(Throwable thrown, Mask mask) {
    try {
      LoaderException refusal = Causes.find(thrown, LoaderException.class);
      String message = (refusal == null ? thrown : refusal).getMessage();
      StringWriter trace = new StringWriter();
      thrown.printStackTrace(new PrintWriter(trace));
      return new Failure(
          thrown.getClass().getName(),
          message == null ? "" : printable(mask.apply(message)),
          printable(mask.apply(trace.toString())),
          refusal == null ? "" : refusal.kind.name(),
          Causes.find(thrown, FromPython.class));
    } catch (OutOfMemoryError e) {
      return FULL_HEAP;
    }
  }

  /** The key of {@link #python}, or 0. */
  public long pythonCause() {
    return python == null ? 0 : python.key();
  }

  /** JPype cannot convert a lone surrogate, which a message may quote from the data. */
  private static String printable(String text) {
    return new String(text.getBytes(UTF_8), UTF_8);
  }
}
