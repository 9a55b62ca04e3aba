package org.pybridge.internal.methods;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.Reflection;
import org.pybridge.internal.adapters.values.Scalar;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Utf8;

/** Reads a decimal or an integer exactly, as a big number of Java's or Scala's. */
final class DecimalCell extends NumberCell {
  private final boolean whole;

  /** Wraps Java's number in Scala's, if that is wanted. */
  private final UnaryOperator<Object> wrapper;

  DecimalCell(Target target, Class<?> type) {
    super(target, Long.class);
    whole = !type.getSimpleName().equals("BigDecimal");
    wrapper =
        Number.class.equals(type.getSuperclass())
            ? number -> number
            : Reflection.function(
                whole
                    ? Reflection.method(type, "javaBigInteger2bigInt", BigInteger.class)
                    : Reflection.method(type, "exact", BigDecimal.class));
  }

  static boolean makes(Class<?> type) {
    return type.getName().matches("(java|scala)\\.math\\.Big(Decimal|Integer|Int)");
  }

  @Override
  boolean accept(Element element) {
    return element.kind() == Element.Kind.TEXT
        || ((element.isDecimal() || element.equals(Scalar.DECIMAL.type)) && !whole)
        || element.kind() == Element.Kind.MIXED
        || (element.unit().isEmpty() && !Casts.isFloat(element.dtype()));
  }

  @Override
  Object value(long index) {
    if (column instanceof Column.Numbers numbers && Casts.isFloat(numbers.dtype())) {
      throw refusal("a decimal that is rounded to float64 already", "Use double in its place.");
    }
    String digits = column instanceof Column.Textual text ? Utf8.string(text, index) : null;
    try {
      BigDecimal value =
          digits == null ? BigDecimal.valueOf(longAt(index)) : new BigDecimal(digits);
      return wrapper.apply(whole ? value.toBigIntegerExact() : value);
    } catch (NumberFormatException | ArithmeticException e) {
      throw refusal(
          "\"%s\", which is no %s,".formatted(digits, whole ? "whole number" : "decimal"),
          "Use another type in its place, or filter such rows out first.");
    }
  }
}
