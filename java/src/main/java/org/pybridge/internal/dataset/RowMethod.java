package org.pybridge.internal.dataset;

import java.lang.invoke.MethodHandle;
import java.lang.reflect.Type;
import java.util.concurrent.atomic.AtomicReference;
import org.pybridge.internal.column.DataException;

/**
 * The user's method behind a {@code map} or a {@code filter}. All the workers of a loader share it.
 *
 * @param title names it in errors, as in {@code Features::of}
 * @param row the declared type of its first parameter
 * @param result its declared result, with any {@code Optional} around it
 * @param drops whether it may leave rows out: it is a filter, or returns an {@code Optional}
 * @param random whether it takes a {@code RandomGenerator}
 * @param handle of type {@code (Object state, Object row, RandomGenerator) Object}. It ignores the
 *     generator, which may then be null, unless {@code random}
 * @param prepared holds the code that its readers compile for it once, and share
 */
public record RowMethod(
    String title,
    Type row,
    Type result,
    boolean filter,
    boolean drops,
    boolean random,
    MethodHandle handle,
    AtomicReference<Object> prepared) {

  /** What to throw for an exception of the method's. {@code rowName} is as "row 7 of a.parquet". */
  public RuntimeException failure(String rowName, Throwable thrown) {
    return new RuntimeException("%s failed on %s: %s".formatted(title, rowName, thrown), thrown);
  }

  public DataException nullResult(String rowName) {
    String remedy =
        filter ? "Return true or false." : "To leave a row out, return an empty Optional.";
    return new DataException("%s returned null for %s. %s".formatted(title, rowName, remedy));
  }

  /**
   * The method, for one worker.
   *
   * @param state the handle's first argument: the object that it is called on, or its arguments
   * @param index the method's place in its chain, so that each has random numbers of its own
   */
  public record Call(RowMethod method, Object state, int index) {}
}
