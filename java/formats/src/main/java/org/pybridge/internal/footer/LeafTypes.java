package org.pybridge.internal.footer;

import static org.apache.parquet.format.Type.BYTE_ARRAY;
import static org.apache.parquet.format.Type.FIXED_LEN_BYTE_ARRAY;
import static org.apache.parquet.format.Type.INT32;
import static org.apache.parquet.format.Type.INT64;

import java.util.List;
import org.apache.parquet.format.LogicalType;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.TimeUnit;
import org.apache.parquet.format.Type;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Element.Kind;
import org.pybridge.internal.schema.FileSchema;

/** What the annotations of a leaf say of its values. */
record LeafTypes(SchemaElement element) {
  Element type() {
    if (element.isSetLogicalType()) {
      return ofLogical(element.logicalType);
    } else if (element.isSetConverted_type()) {
      return ofConverted();
    }
    return switch (element.type) {
      case BOOLEAN -> Element.of(Kind.BOOL);
      case INT32 -> Element.of(Kind.INT32);
      case INT64 -> Element.of(Kind.INT64);
      case INT96 -> new Element(Kind.INT96, "timestamp[us]", "", 0);
      case FLOAT -> Element.of(Kind.FLOAT32);
      case DOUBLE -> Element.of(Kind.FLOAT64);
      case BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY -> Element.BINARY;
    };
  }

  private Element ofLogical(LogicalType type) {
    if (type.getSetField() == null) {
      return refused("an unknown logical type");
    }
    return switch (type.getSetField()) {
      case STRING, ENUM, JSON -> stored(Element.TEXT, BYTE_ARRAY);
      case BSON, GEOMETRY, GEOGRAPHY -> stored(Element.BINARY, BYTE_ARRAY);
      case UUID -> stored(Element.BINARY, FIXED_LEN_BYTE_ARRAY);
      case DECIMAL -> decimal(type.getDECIMAL().precision, type.getDECIMAL().scale);
      case DATE -> stored(Element.DATE, INT32);
      case TIME -> time("time", unitOf(type.getTIME().unit)).zoned(type.getTIME().isAdjustedToUTC);
      case TIMESTAMP ->
          time("timestamp", unitOf(type.getTIMESTAMP().unit))
              .zoned(type.getTIMESTAMP().isAdjustedToUTC);
      case INTEGER -> integer(type.getINTEGER().bitWidth, type.getINTEGER().isSigned);
      case FLOAT16 ->
          element.type_length == Short.BYTES
              ? stored(Element.of(Kind.FLOAT16), FIXED_LEN_BYTE_ARRAY)
              : refused("float16");
      case UNKNOWN -> Element.of(Kind.NULL);
      default -> refused(type.getSetField().name());
    };
  }

  /** The annotations from before logical types, which are all that older writers give. */
  private Element ofConverted() {
    String name = element.converted_type.name();
    return switch (element.converted_type) {
      case UTF8, ENUM, JSON -> stored(Element.TEXT, BYTE_ARRAY);
      case BSON -> stored(Element.BINARY, BYTE_ARRAY);
      case DECIMAL -> decimal(element.precision, element.scale);
      case DATE -> stored(Element.DATE, INT32);
      case TIME_MILLIS -> time("time", "ms");
      case TIME_MICROS -> time("time", "us");
      case TIMESTAMP_MILLIS -> time("timestamp", "ms");
      case TIMESTAMP_MICROS -> time("timestamp", "us");
      case INT_8, INT_16, INT_32, INT_64, UINT_8, UINT_16, UINT_32, UINT_64 ->
          integer(Integer.parseInt(name.substring(name.indexOf('_') + 1)), name.startsWith("I"));
      default -> refused(name);
    };
  }

  private Element integer(int bits, boolean signed) {
    return bits == 8 || bits == 16 || bits == 32 || bits == 64
        ? stored(Element.integer(bits, signed), bits == 64 ? INT64 : INT32)
        : refused("an integer of " + bits + " bits");
  }

  private Element decimal(int precision, int scale) {
    String label = "decimal(%d, %d)".formatted(precision, scale);
    Element type = Element.decimal(precision, scale);
    return scale < 0 || scale > precision
        ? refused(label)
        : stored(type, INT32, INT64, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY);
  }

  private Element time(String kind, String unit) {
    boolean narrow = kind.equals("time") && unit.equals("ms");
    Element type = Element.time(kind + "[" + unit + "]", narrow ? 32 : 64);
    return unit.equals("?")
        ? refused("a time of an unknown unit")
        : stored(type, narrow ? INT32 : INT64);
  }

  private static String unitOf(TimeUnit unit) {
    return unit.isSetMILLIS() ? "ms" : unit.isSetMICROS() ? "us" : unit.isSetNANOS() ? "ns" : "?";
  }

  /** Returns the type if the leaf is stored in a way that the format allows for it. */
  private Element stored(Element type, Type... allowed) {
    return List.of(allowed).contains(element.type) ? type : refused(type.toString());
  }

  private Element refused(String what) {
    return FileSchema.unsupported(what + " stored as " + element.type);
  }
}
