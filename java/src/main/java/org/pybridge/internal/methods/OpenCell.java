package org.pybridge.internal.methods;

import java.util.function.Function;
import org.pybridge.DType;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Element;

/**
 * For an {@code Object}, which is all that the JVM sees of the {@code Int} in Scala's {@code
 * Option[Int]}: a number's own box, or a string.
 */
final class OpenCell extends NumberCell {
  private final TextCell text;

  /** Null for text. */
  private DType own;

  OpenCell(Target target) {
    super(target, Long.class);
    text = new TextCell(target, String.class);
  }

  @Override
  boolean accept(Element element) {
    own = element.dtype();
    return true;
  }

  @Override
  void bind(Function<ColumnCell, Column> columns) {
    super.bind(columns);
    text.bind(same -> column);
  }

  @Override
  Object value(long index) {
    return own == null ? text.value(index) : boxed(own, index);
  }
}
