package org.pybridge.internal.arrow;

import java.util.function.UnaryOperator;
import org.pybridge.internal.rows.Reading;

/** A type or a value that cannot be converted. Whoever knows the column and the row names them. */
public final class Flaw extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** From the row's name, gives what follows the column's. */
  private final transient UnaryOperator<String> predicate;

  /** The finding, if an offset points outside its buffer, as only damage makes it; else null. */
  final String damage;

  /** The row among those that were asked for, once that is known. */
  long row;

  private Flaw(UnaryOperator<String> predicate, String damage) {
    super(null, null, false, false);
    this.predicate = predicate;
    this.damage = damage;
  }

  static Flaw of(UnaryOperator<String> predicate) {
    return new Flaw(predicate, null);
  }

  static Flaw malformed(UnaryOperator<String> how) {
    return of(row -> "is malformed: " + how.apply(row) + ". Check the code that wrote it.");
  }

  static Flaw damage(String finding) {
    return new Flaw(
        row -> "is malformed: it " + finding + ", in " + row + ". Copy or write it again.",
        finding);
  }

  public String about(String column, String rowName) {
    return about(Reading.usual(column), rowName);
  }

  String about(Reading reading, String rowName) {
    return reading.title() + " " + predicate.apply(rowName);
  }
}
