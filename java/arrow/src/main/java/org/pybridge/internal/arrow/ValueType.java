package org.pybridge.internal.arrow;

import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.pybridge.DType;
import org.pybridge.internal.rows.Column;

/**
 * What a column's values mean, however they are stored: with or without a dictionary, with offsets
 * of either width, in either byte order. Equal types can be read as one column, and {@code
 * toString} names a type in errors.
 */
public sealed interface ValueType permits NumberType, BytesType, ListType, TensorType {
  /** Returns the values as a column, or throws {@link Flaw}. */
  Column take(Runs values, Room room);

  /** The same type with any decimals as exact int64, for a whole {@code Reading}. */
  default ValueType whole() {
    if (this instanceof ListType list) {
      return new ListType(list.items().whole(), list.size());
    } else if (this instanceof TensorType tensor) {
      return new TensorType(tensor.items().whole(), tensor.stored(), tensor.order());
    } else if (this instanceof NumberType number && hasDecimals()) {
      return new NumberType(
          number.name(), DType.INT64, NumberType.Stored.WHOLE_DECIMAL, number.scale());
    }
    return this;
  }

  default boolean hasDecimals() {
    if (this instanceof ListType list) {
      return list.items().hasDecimals();
    } else if (this instanceof TensorType tensor) {
      return tensor.items().hasDecimals();
    }
    return this instanceof NumberType number && number.stored() == NumberType.Stored.DECIMAL;
  }

  /** Takes the chain of a {@link Leaf} that has a layout. */
  static ValueType of(List<Field> chain) {
    Field field = chain.get(0);
    ArrowType type = field.getType();
    List<Field> inner = chain.subList(1, chain.size());
    if (Extension.isArrayNd(field)) {
      return arrayNd(chain);
    } else if (Extension.isTensor(field)) {
      if (!(type instanceof ArrowType.FixedSizeList list)) {
        throw Extension.misfit(field);
      }
      return Extension.tensor(field, list.getListSize(), of(inner));
    } else if (Extension.isBfloat16(field)) {
      return NumberType.of(field);
    }
    return switch (type.getTypeID()) {
      case Struct -> of(inner);
      case List, LargeList, Map -> new ListType(of(inner), ListType.ANY);
      case FixedSizeList ->
          new TensorType(
              of(inner), List.of(((ArrowType.FixedSizeList) type).getListSize()), List.of(0));
      case Utf8, LargeUtf8, Utf8View -> new BytesType(true, ListType.ANY);
      case Binary, LargeBinary, BinaryView -> new BytesType(false, ListType.ANY);
      case FixedSizeBinary ->
          new BytesType(false, ((ArrowType.FixedSizeBinary) type).getByteWidth());
      default -> NumberType.of(field);
    };
  }

  private static ValueType arrayNd(List<Field> chain) {
    List<Integer> shape = Extension.arrayNdShape(chain.get(0));
    if (shape.isEmpty() || chain.size() != shape.size() + 1) {
      throw Extension.misfit(chain.get(0));
    }
    ValueType type = of(chain.subList(shape.size(), chain.size()));
    for (int level = shape.size() - 1; level >= 0; level--) {
      ArrowType stored = chain.get(level).getType();
      if (!(stored instanceof ArrowType.List || stored instanceof ArrowType.LargeList)) {
        throw Extension.misfit(chain.get(0));
      }
      type = new ListType(type, shape.get(level));
    }
    return type;
  }
}
