package org.pybridge.internal.column;

import java.util.function.UnaryOperator;

/**
 * Data that cannot become the fields that were asked for. The message names the field and the row,
 * and gives the remedy. The pipeline adds the source's name, and Python shows no Java trace.
 *
 * <p>Code that sees only a value throws one that {@linkplain #lacksPlace lacks its place}, and
 * whoever knows the field and the row completes it with {@link #in}.
 */
public final class DataException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  /** From the row's name, gives what follows the field's title. Null once the place is known. */
  private transient UnaryOperator<String> predicate;

  private boolean corruption;

  /** The column that has the value, which may be a list's items. */
  private transient Column column;

  /** The value's index in its column. */
  public long index;

  public DataException(String message) {
    super(message);
  }

  /** {@code what} completes "The field has", and {@code remedy} is a sentence. */
  public DataException(String what, String remedy) {
    this(row -> "has %s in %s. %s".formatted(what, row, remedy), null);
  }

  public DataException(UnaryOperator<String> predicate, Throwable cause) {
    super(predicate.apply("a row"), cause);
    this.predicate = predicate;
  }

  /** For what only a faulty writer makes. The function gives a clause from the row's name. */
  public static DataException malformed(UnaryOperator<String> how) {
    return new DataException(
        row -> "is malformed: " + how.apply(row) + ". Check the code that wrote it.", null);
  }

  /** What a check found wrong with a file's bytes. Whoever knows the file words the error. */
  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  public static DataException corrupt(String finding, Object... values) {
    DataException found =
        new DataException(values.length == 0 ? finding : finding.formatted(values));
    found.corruption = true;
    return found;
  }

  public boolean isCorruption() {
    return corruption;
  }

  public boolean lacksPlace() {
    return predicate != null;
  }

  /** Returns the error with its place, unless it needs none. */
  public DataException in(String field, String row) {
    return lacksPlace()
        ? (DataException) new DataException(field + " " + predicate(row)).initCause(getCause())
        : this;
  }

  /** What follows the field's title. */
  public String predicate(String row) {
    return lacksPlace() ? predicate.apply(row) : getMessage();
  }

  public DataException at(Column where, long position) {
    column = where;
    index = position;
    return this;
  }

  /** The row of a column that has the value, however deep within lists, or -1. */
  @SuppressWarnings("ReferenceEquality")
  public long rowIn(Column outer) {
    if (outer == column) {
      return index;
    }
    long item = outer instanceof Column.Lists lists ? rowIn(lists.items()) : -1;
    return item < 0 ? -1 : ((Column.Lists) outer).listOf(item);
  }
}
