package org.pybridge.internal.column;

import java.util.function.UnaryOperator;

/**
 * A value or a type that cannot become its field. Whoever knows the field and the row makes it an
 * error.
 */
public final class Misfit extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** From the row's name, gives what follows the field's title. */
  private final transient UnaryOperator<String> predicate;

  /** The column that has the value, which may be a list's items, and its index there. */
  public transient Column column;

  public long index;

  /** {@code what} completes "The field has", and {@code remedy} is a sentence. */
  public Misfit(String what, String remedy) {
    this(row -> "has %s in %s. %s".formatted(what, row, remedy), null);
  }

  public Misfit(UnaryOperator<String> predicate) {
    this(predicate, null);
  }

  public Misfit(UnaryOperator<String> predicate, Throwable cause) {
    super(null, cause, false, false);
    this.predicate = predicate;
  }

  /** For what only a faulty writer makes. The function gives a clause from the row's name. */
  public static Misfit malformed(UnaryOperator<String> how) {
    return new Misfit(row -> "is malformed: " + how.apply(row) + ". Check the code that wrote it.");
  }

  @Override
  public String getMessage() {
    return predicate("a row");
  }

  public BadData in(String field, String row) {
    return new BadData(field + " " + predicate(row));
  }

  /** What follows the field's title. */
  public String predicate(String row) {
    return predicate.apply(row);
  }

  public Misfit at(Column where, long position) {
    column = where;
    index = position;
    return this;
  }
}
