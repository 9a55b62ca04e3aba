package org.pybridge.internal.rows;

/** A value that does not suit its field. Whoever knows the field and the row makes it an error. */
public final class Misfit extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final String what;
  private final String remedy;

  /** The column that has the value, which may be a list's items, and its index there. */
  transient Column column;

  long index;

  /** {@code what} completes "The field has", and {@code remedy} is a sentence. */
  public Misfit(String what, String remedy) {
    super(what, null, false, false);
    this.what = what;
    this.remedy = remedy;
  }

  public BadData in(String field, String row) {
    return new BadData(field + " " + predicate(row));
  }

  /** What follows the field's title. */
  public String predicate(String row) {
    return "has %s in %s. %s".formatted(what, row, remedy);
  }

  Misfit at(Column where, long position) {
    column = where;
    index = position;
    return this;
  }
}
