package org.pybridge.arrow;

import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * How an array of a readable type lies in its buffers. The first is always its validity bitmap.
 *
 * @param width the bytes of a value, an offset or a view; the size of a fixed-size list
 * @param child a list's elements, and otherwise null
 */
record Layout(Kind kind, int width, Layout child) {
  enum Kind {
    BITS(2),
    NUMBERS(2),
    DECIMALS(2),
    TEXT(3),
    /** Each message says how many buffers of text follow. */
    VIEWS(2),
    LISTS(2),
    FIXED_LISTS(1);

    final int buffers;

    Kind(int buffers) {
      this.buffers = buffers;
    }
  }

  /** Returns null if the type is unsupported. An encoded field has the layout of its indices. */
  static Layout of(Field field) {
    if (field.getDictionary() == null) {
      return ofValues(field);
    }
    Layout values = ofValues(field);
    return values == null || values.child() != null
        ? null
        : flat(Kind.NUMBERS, field.getDictionary().getIndexType().getBitWidth(), 8, 16, 32, 64);
  }

  /** Likewise, but an encoded field has the layout of its dictionary. */
  static Layout ofValues(Field field) {
    ArrowType type = field.getType();
    Layout layout =
        switch (type.getTypeID()) {
          case Bool -> new Layout(Kind.BITS, 0, null);
          case Int -> flat(Kind.NUMBERS, ((ArrowType.Int) type).getBitWidth(), 8, 16, 32, 64);
          case FloatingPoint ->
              switch (((ArrowType.FloatingPoint) type).getPrecision()) {
                case HALF -> numbers(2);
                case SINGLE -> numbers(4);
                case DOUBLE -> numbers(8);
              };
          case Decimal ->
              flat(Kind.DECIMALS, ((ArrowType.Decimal) type).getBitWidth(), 32, 64, 128, 256);
          case Date ->
              switch (((ArrowType.Date) type).getUnit()) {
                case DAY -> numbers(4);
                case MILLISECOND -> numbers(8);
              };
          case Time ->
              flat(
                  Kind.NUMBERS,
                  ((ArrowType.Time) type).getBitWidth(),
                  switch (((ArrowType.Time) type).getUnit()) {
                    case SECOND, MILLISECOND -> 32;
                    case MICROSECOND, NANOSECOND -> 64;
                  });
          case Timestamp, Duration -> numbers(8);
          case Utf8 -> new Layout(Kind.TEXT, 4, null);
          case LargeUtf8 -> new Layout(Kind.TEXT, 8, null);
          case Utf8View -> new Layout(Kind.VIEWS, 16, null);
          case List -> lists(Kind.LISTS, 4, field);
          case LargeList -> lists(Kind.LISTS, 8, field);
          case FixedSizeList ->
              lists(Kind.FIXED_LISTS, ((ArrowType.FixedSizeList) type).getListSize(), field);
          default -> null;
        };
    if (layout != null && layout.child() == null && !field.getChildren().isEmpty()) {
      throw new Damage("the schema has the impossible type " + field);
    }
    return layout;
  }

  private static Layout numbers(int bytes) {
    return new Layout(Kind.NUMBERS, bytes, null);
  }

  private static Layout flat(Kind kind, int bits, int... allowed) {
    for (int width : allowed) {
      if (bits == width) {
        return new Layout(kind, bits / Byte.SIZE, null);
      }
    }
    throw new Damage("the schema has a type of %d bits".formatted(bits));
  }

  private static Layout lists(Kind kind, int width, Field field) {
    if (width < 0 || field.getChildren().size() != 1) {
      throw new Damage("the schema has the impossible type " + field);
    }
    Layout child = of(field.getChildren().get(0));
    return child == null ? null : new Layout(kind, width, child);
  }
}
