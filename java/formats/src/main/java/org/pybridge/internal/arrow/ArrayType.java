package org.pybridge.internal.arrow;

import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.pybridge.DType;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnType;

/**
 * Converts a column's arrays, however they are stored: with or without a dictionary, with offsets
 * of either width, in either byte order.
 */
public sealed interface ArrayType permits NumberType, BytesType, ListType, TensorType {
  /** Returns the values as a column, or throws {@link DataException}. */
  Column take(Runs values, Room room);

  /** What it is, for the merge of schemas. */
  ColumnType type();

  /** The same, for all files together: with their lists' sizes, and for a dtype. */
  ArrayType reading(List<Integer> sizes, DType dtype);

  /** Takes the chain of a {@link ArrowLeaf} that has a layout. */
  static ArrayType of(List<Field> chain) {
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
      case List, LargeList, Map -> new ListType(of(inner), ColumnType.ANY);
      case FixedSizeList ->
          new TensorType(
              of(inner), List.of(((ArrowType.FixedSizeList) type).getListSize()), List.of(0));
      case Utf8, LargeUtf8, Utf8View -> new BytesType(true, ColumnType.ANY);
      case Binary, LargeBinary, BinaryView -> new BytesType(false, ColumnType.ANY);
      case FixedSizeBinary ->
          new BytesType(false, ((ArrowType.FixedSizeBinary) type).getByteWidth());
      default -> NumberType.of(field);
    };
  }

  private static ArrayType arrayNd(List<Field> chain) {
    List<Integer> shape = Extension.arrayNdShape(chain.get(0));
    if (shape.isEmpty() || chain.size() != shape.size() + 1) {
      throw Extension.misfit(chain.get(0));
    }
    ArrayType type = of(chain.subList(shape.size(), chain.size()));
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
