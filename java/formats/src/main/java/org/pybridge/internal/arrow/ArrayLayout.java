package org.pybridge.internal.arrow;

import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.column.Element;

/**
 * How an array of a readable type lies in its buffers. The first is its validity bitmap.
 *
 * @param width the bytes of a value, an offset, an index or a view; the size of a fixed-size list
 * @param child a list's items, the one member of a struct that is read, or a dictionary's values
 * @param element null unless its values are numbers
 */
public record ArrayLayout(Kind kind, int width, ArrayLayout child, Element element) {
  public enum Kind {
    /** Nothing but nulls, with no buffer at all. */
    NULLS(0),
    BITS(2),
    /** Values of one width, which may be bytes too. */
    NUMBERS(2),
    /** Text or binary. */
    BYTES(3),
    /** Likewise. Each message says how many further buffers follow. */
    VIEWS(2),
    LISTS(2),
    FIXED_LISTS(1),
    STRUCT(1),
    SIGNED_INDICES(2),
    UNSIGNED_INDICES(2);

    public final int buffers;

    Kind(int buffers) {
      this.buffers = buffers;
    }
  }

  private ArrayLayout(Kind kind, int width, ArrayLayout child) {
    this(kind, width, child, null);
  }

  public boolean isEncoded() {
    return kind == Kind.SIGNED_INDICES || kind == Kind.UNSIGNED_INDICES;
  }

  /** Takes a field and those within it, each a child of the last. Null is an unreadable type. */
  static ArrayLayout of(List<Field> chain) {
    Field field = chain.get(0);
    ArrayLayout child = chain.size() == 1 ? null : of(chain.subList(1, chain.size()));
    ArrayLayout values = chain.size() > 1 && child == null ? null : ofValues(field, child);
    if (values == null || field.getDictionary() == null) {
      return values;
    }
    ArrowType.Int index = field.getDictionary().getIndexType();
    Kind kind = index.getIsSigned() ? Kind.SIGNED_INDICES : Kind.UNSIGNED_INDICES;
    return new ArrayLayout(kind, bytes(index.getBitWidth(), 8, 16, 32, 64), values);
  }

  private static ArrayLayout ofValues(Field field, ArrayLayout child) {
    ArrowType type = field.getType();
    ArrayLayout layout =
        switch (type.getTypeID()) {
          case Null -> new ArrayLayout(Kind.NULLS, 0, null);
          case Bool -> new ArrayLayout(Kind.BITS, 0, null);
          case Int -> numbers(bytes(((ArrowType.Int) type).getBitWidth(), 8, 16, 32, 64));
          case FloatingPoint ->
              switch (((ArrowType.FloatingPoint) type).getPrecision()) {
                case HALF -> numbers(2);
                case SINGLE -> numbers(4);
                case DOUBLE -> numbers(8);
              };
          case Decimal ->
              numbers(bytes(((ArrowType.Decimal) type).getBitWidth(), 32, 64, 128, 256));
          case Date ->
              switch (((ArrowType.Date) type).getUnit()) {
                case DAY -> numbers(4);
                case MILLISECOND -> numbers(8);
              };
          case Time ->
              numbers(
                  bytes(
                      ((ArrowType.Time) type).getBitWidth(),
                      switch (((ArrowType.Time) type).getUnit()) {
                        case SECOND, MILLISECOND -> 32;
                        case MICROSECOND, NANOSECOND -> 64;
                      }));
          case Timestamp, Duration -> numbers(8);
          case FixedSizeBinary -> numbers(((ArrowType.FixedSizeBinary) type).getByteWidth());
          case Utf8, Binary -> new ArrayLayout(Kind.BYTES, 4, null);
          case LargeUtf8, LargeBinary -> new ArrayLayout(Kind.BYTES, 8, null);
          case Utf8View, BinaryView -> new ArrayLayout(Kind.VIEWS, 16, null);
          case List, Map -> nested(Kind.LISTS, 4, child);
          case LargeList -> nested(Kind.LISTS, 8, child);
          case FixedSizeList ->
              nested(Kind.FIXED_LISTS, ((ArrowType.FixedSizeList) type).getListSize(), child);
          case Struct -> nested(Kind.STRUCT, 0, child);
          default -> null;
        };
    if (layout != null && (layout.width < 0 || (child == null && !field.getChildren().isEmpty()))) {
      throw new Damage("the schema has the impossible type " + field);
    }
    boolean numbers = layout != null && (layout.kind == Kind.BITS || layout.kind == Kind.NUMBERS);
    return numbers
        ? new ArrayLayout(layout.kind, layout.width, null, NumberType.elementOf(field))
        : layout;
  }

  private static ArrayLayout numbers(int bytes) {
    return new ArrayLayout(Kind.NUMBERS, bytes, null);
  }

  private static ArrayLayout nested(Kind kind, int width, ArrayLayout child) {
    return child == null ? null : new ArrayLayout(kind, width, child);
  }

  private static int bytes(int bits, int... allowed) {
    for (int width : allowed) {
      if (bits == width) {
        return bits / Byte.SIZE;
      }
    }
    throw new Damage("the schema has a type of %d bits".formatted(bits));
  }
}
