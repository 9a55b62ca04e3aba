package org.pybridge.internal.arrow;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.arrow.flatbuf.Date;
import org.apache.arrow.flatbuf.DateUnit;
import org.apache.arrow.flatbuf.Decimal;
import org.apache.arrow.flatbuf.Duration;
import org.apache.arrow.flatbuf.Field;
import org.apache.arrow.flatbuf.FixedSizeBinary;
import org.apache.arrow.flatbuf.FixedSizeList;
import org.apache.arrow.flatbuf.FloatingPoint;
import org.apache.arrow.flatbuf.Int;
import org.apache.arrow.flatbuf.Precision;
import org.apache.arrow.flatbuf.Time;
import org.apache.arrow.flatbuf.TimeUnit;
import org.apache.arrow.flatbuf.Timestamp;
import org.apache.arrow.flatbuf.Type;
import org.apache.arrow.flatbuf.Union;
import org.apache.arrow.flatbuf.UnionMode;
import org.pybridge.internal.arrow.ArrayLayout.Kind;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.schema.FileSchema;

/** What each of Arrow's types is, apart from its children, dictionary and extension. */
final class ArrowTypes {
  private static final List<String> UNITS = List.of("s", "ms", "us", "ns");

  private ArrowTypes() {}

  static ArrayLayout layoutOf(Field field) {
    return switch (field.typeType()) {
      case Type.Null -> ArrayLayout.NULLS;
      case Type.Bool -> ArrayLayout.of(Kind.BITS, 0, Element.of(Element.Kind.BOOL));
      case Type.Int -> {
        Int type = (Int) field.type(new Int());
        yield numbers(
            bytes(type.bitWidth(), 8, 64), Element.integer(type.bitWidth(), type.isSigned()));
      }
      case Type.FloatingPoint ->
          switch (((FloatingPoint) field.type(new FloatingPoint())).precision()) {
            case Precision.HALF -> numbers(2, Element.of(Element.Kind.FLOAT16));
            case Precision.SINGLE -> numbers(4, Element.of(Element.Kind.FLOAT32));
            case Precision.DOUBLE -> numbers(8, Element.of(Element.Kind.FLOAT64));
            default ->
                throw DataException.corrupt("the schema has a float of an unknown precision");
          };
      case Type.Decimal -> {
        Decimal type = (Decimal) field.type(new Decimal());
        yield numbers(
            bytes(type.bitWidth(), 32, 256), Element.decimal(type.precision(), type.scale()));
      }
      case Type.Date -> {
        short unit = ((Date) field.type(new Date())).unit();
        yield unit == DateUnit.DAY
            ? numbers(4, Element.DATE)
            : numbers(8, time("date", unit == DateUnit.MILLISECOND ? unit : -1, 64));
      }
      case Type.Time -> {
        Time type = (Time) field.type(new Time());
        int bits = type.unit() <= TimeUnit.MILLISECOND ? 32 : 64;
        yield numbers(bytes(type.bitWidth(), bits, bits), time("time", type.unit(), bits));
      }
      case Type.Timestamp -> {
        Timestamp type = (Timestamp) field.type(new Timestamp());
        boolean zoned = type.timezone() != null && !type.timezone().isEmpty();
        yield numbers(8, time("timestamp", type.unit(), 64).zoned(zoned));
      }
      case Type.Duration ->
          numbers(8, time("duration", ((Duration) field.type(new Duration())).unit(), 64));
      case Type.FixedSizeBinary -> {
        int size = ((FixedSizeBinary) field.type(new FixedSizeBinary())).byteWidth();
        Element element = new Element(Element.Kind.BINARY, "binary of " + size + " bytes", "", 0);
        yield ArrayLayout.of(Kind.FIXED_BYTES, size, element);
      }
      case Type.Utf8 -> ArrayLayout.of(Kind.BYTES, 4, Element.TEXT);
      case Type.LargeUtf8 -> ArrayLayout.of(Kind.BYTES, 8, Element.TEXT);
      case Type.Utf8View -> ArrayLayout.of(Kind.VIEWS, 16, Element.TEXT);
      case Type.Binary -> ArrayLayout.of(Kind.BYTES, 4, Element.BINARY);
      case Type.LargeBinary -> ArrayLayout.of(Kind.BYTES, 8, Element.BINARY);
      case Type.BinaryView -> ArrayLayout.of(Kind.VIEWS, 16, Element.BINARY);
      case Type.List, Type.Map -> other(Kind.LISTS, 4);
      case Type.LargeList -> other(Kind.LISTS, 8);
      case Type.FixedSizeList ->
          other(Kind.FIXED_LISTS, ((FixedSizeList) field.type(new FixedSizeList())).listSize());
      case Type.Struct_ -> other(Kind.STRUCT, 0);
      case Type.ListView, Type.LargeListView -> other(Kind.LIST_VIEWS, 0);
      case Type.Interval -> other(Kind.INTERVALS, 0);
      case Type.RunEndEncoded -> other(Kind.RUN_ENDS, 0);
      case Type.Union -> {
        boolean dense = ((Union) field.type(new Union())).mode() == UnionMode.Dense;
        yield other(dense ? Kind.DENSE_UNION : Kind.SPARSE_UNION, 0);
      }
      default -> other(Kind.UNKNOWN, 0);
    };
  }

  /** Of the indices of an encoded field. */
  static ArrayLayout indicesOf(Field field) {
    Int type = field.dictionary().indexType();
    Kind kind = type == null || type.isSigned() ? Kind.SIGNED_INDICES : Kind.UNSIGNED_INDICES;
    return other(kind, type == null ? 4 : bytes(type.bitWidth(), 8, 64));
  }

  /** A field's type as the format names it, for an error. */
  static String spelling(Field field) {
    int type = Byte.toUnsignedInt(field.typeType());
    String name = type < Type.names.length ? Type.name(type).replace("_", "") : "Unknown";
    String within =
        IntStream.range(0, field.childrenLength())
            .mapToObj(i -> spelling(field.children(i)))
            .collect(Collectors.joining(", "));
    return (field.dictionary() == null ? "" : "a dictionary of ")
        + name
        + (within.isEmpty() ? "" : "<" + within + ">");
  }

  private static ArrayLayout numbers(int bytes, Element element) {
    return ArrayLayout.of(Kind.NUMBERS, bytes, element);
  }

  private static ArrayLayout other(Kind kind, int width) {
    return ArrayLayout.of(kind, width, null);
  }

  private static Element time(String kind, int unit, int bits) {
    return unit < 0 || unit >= UNITS.size()
        ? FileSchema.unsupported("a " + kind + " of an unknown unit")
        : Element.time(kind + "[" + UNITS.get(unit) + "]", bits);
  }

  private static int bytes(int bits, int least, int most) {
    if (bits < least || bits > most || Integer.bitCount(bits) != 1) {
      throw DataException.corrupt("the schema has a type of %d bits", bits);
    }
    return bits / Byte.SIZE;
  }
}
