package org.pybridge.internal.parquet;

import static org.apache.parquet.format.Type.BYTE_ARRAY;
import static org.apache.parquet.format.Type.FIXED_LEN_BYTE_ARRAY;
import static org.apache.parquet.format.Type.INT32;
import static org.apache.parquet.format.Type.INT64;

import java.util.Locale;
import org.apache.parquet.format.LogicalType;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.TimeUnit;
import org.apache.parquet.format.Type;
import org.pybridge.DType;
import org.pybridge.internal.rows.Reading;

/**
 * What a leaf's values mean.
 *
 * @param label names the type in errors. Files agree on a column if they have the same one
 * @param scale a decimal's
 */
record ValueType(Kind kind, String label, int scale) {
  /** How a stored value becomes one of a column. */
  enum Kind {
    BOOL(DType.BOOL),
    INT8(DType.INT8),
    INT16(DType.INT16),
    INT32(DType.INT32),
    INT64(DType.INT64),
    UINT8(DType.UINT8),
    UINT16(DType.INT32),
    UINT32(DType.INT64),
    UINT64(DType.INT64),
    FLOAT16(DType.FLOAT16),
    FLOAT32(DType.FLOAT32),
    FLOAT64(DType.FLOAT64),
    DECIMAL(DType.FLOAT64),
    WHOLE_DECIMAL(DType.INT64),
    INT96(DType.INT64),
    TEXT(null),
    BINARY(null),
    /** What pandas writes for a column of nothing but None. It agrees with any type. */
    NULL(DType.FLOAT32),
    REFUSED(null);

    final DType dtype;

    Kind(DType dtype) {
      this.dtype = dtype;
    }
  }

  static ValueType of(Kind kind) {
    return new ValueType(kind, kind.name().toLowerCase(Locale.ROOT), 0);
  }

  static ValueType of(SchemaElement element) {
    if (element.isSetLogicalType()) {
      return ofLogical(element, element.logicalType);
    } else if (element.isSetConverted_type()) {
      return ofConverted(element);
    }
    return switch (element.type) {
      case BOOLEAN -> of(Kind.BOOL);
      case INT32 -> of(Kind.INT32);
      case INT64 -> of(Kind.INT64);
      case INT96 -> new ValueType(Kind.INT96, "timestamp[us]", 0);
      case FLOAT -> of(Kind.FLOAT32);
      case DOUBLE -> of(Kind.FLOAT64);
      case BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY -> of(Kind.BINARY);
    };
  }

  /** The type that a reading gives. A file's null type stays so. */
  ValueType readBy(Reading reading) {
    return reading.isWhole() && kind == Kind.DECIMAL
        ? new ValueType(Kind.WHOLE_DECIMAL, label, scale)
        : this;
  }

  private static ValueType ofLogical(SchemaElement element, LogicalType type) {
    if (type.getSetField() == null) {
      return refused(element, "an unknown logical type");
    }
    return switch (type.getSetField()) {
      case STRING, ENUM, JSON -> stored(element, of(Kind.TEXT), BYTE_ARRAY);
      case BSON, GEOMETRY, GEOGRAPHY -> stored(element, of(Kind.BINARY), BYTE_ARRAY);
      case UUID -> stored(element, of(Kind.BINARY), FIXED_LEN_BYTE_ARRAY);
      case DECIMAL -> decimal(element, type.getDECIMAL().precision, type.getDECIMAL().scale);
      case DATE -> time(element, "date", INT32);
      case TIME -> timeOfDay(element, unitOf(type.getTIME().unit));
      case TIMESTAMP -> timestamp(element, unitOf(type.getTIMESTAMP().unit));
      case INTEGER -> integer(element, type.getINTEGER().bitWidth, type.getINTEGER().isSigned);
      case FLOAT16 ->
          element.type_length == Short.BYTES
              ? stored(element, of(Kind.FLOAT16), FIXED_LEN_BYTE_ARRAY)
              : refused(element, "float16");
      case UNKNOWN -> of(Kind.NULL);
      default -> refused(element, type.getSetField().name());
    };
  }

  /** The annotations from before logical types, which are all that older writers give. */
  private static ValueType ofConverted(SchemaElement element) {
    String name = element.converted_type.name();
    return switch (element.converted_type) {
      case UTF8, ENUM, JSON -> stored(element, of(Kind.TEXT), BYTE_ARRAY);
      case BSON -> stored(element, of(Kind.BINARY), BYTE_ARRAY);
      case DECIMAL -> decimal(element, element.precision, element.scale);
      case DATE -> time(element, "date", INT32);
      case TIME_MILLIS -> timeOfDay(element, "ms");
      case TIME_MICROS -> timeOfDay(element, "us");
      case TIMESTAMP_MILLIS -> timestamp(element, "ms");
      case TIMESTAMP_MICROS -> timestamp(element, "us");
      case INT_8, INT_16, INT_32, INT_64, UINT_8, UINT_16, UINT_32, UINT_64 ->
          integer(
              element,
              Integer.parseInt(name.substring(name.indexOf('_') + 1)),
              name.startsWith("I"));
      default -> refused(element, name);
    };
  }

  private static ValueType integer(SchemaElement element, int bits, boolean signed) {
    String name = (signed ? "INT" : "UINT") + bits;
    return bits == 8 || bits == 16 || bits == 32 || bits == 64
        ? stored(element, of(Kind.valueOf(name)), bits == 64 ? INT64 : INT32)
        : refused(element, name);
  }

  private static ValueType decimal(SchemaElement element, int precision, int scale) {
    String label = "decimal(%d, %d)".formatted(precision, scale);
    ValueType type = new ValueType(Kind.DECIMAL, label, scale);
    return scale < 0 || scale > precision
        ? refused(element, label)
        : stored(element, type, INT32, INT64, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY);
  }

  private static ValueType timeOfDay(SchemaElement element, String unit) {
    return time(element, "time[" + unit + "]", unit.equals("ms") ? INT32 : INT64);
  }

  private static ValueType timestamp(SchemaElement element, String unit) {
    return time(element, "timestamp[" + unit + "]", INT64);
  }

  private static ValueType time(SchemaElement element, String label, Type physical) {
    Kind kind = physical == INT32 ? Kind.INT32 : Kind.INT64;
    return stored(element, new ValueType(kind, label, 0), physical);
  }

  private static String unitOf(TimeUnit unit) {
    return unit.isSetMILLIS() ? "ms" : unit.isSetMICROS() ? "us" : unit.isSetNANOS() ? "ns" : "?";
  }

  /** Returns the type if the leaf is stored in a way that the format allows for it. */
  private static ValueType stored(SchemaElement element, ValueType type, Type... allowed) {
    for (Type physical : allowed) {
      if (element.type == physical) {
        return type;
      }
    }
    return refused(element, type.label);
  }

  private static ValueType refused(SchemaElement element, String what) {
    return new ValueType(Kind.REFUSED, what + " stored as " + element.type, 0);
  }
}
