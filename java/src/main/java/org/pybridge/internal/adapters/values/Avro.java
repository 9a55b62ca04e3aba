package org.pybridge.internal.adapters.values;

import static java.lang.invoke.MethodType.methodType;
import static org.pybridge.internal.adapters.values.Reflection.ask;

import java.lang.invoke.MethodHandle;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.ValueType.Kind;

/** Avro's generic and specific records, whose schemas declare their types. */
final class Avro {
  private static final String GENERIC = "org.apache.avro.generic.";
  private static final String RECORD = GENERIC + "IndexedRecord";

  /** One for all schemas, so that the JIT compiles it once. */
  private static final ClassValue<MethodHandle> GET =
      new ClassValue<>() {
        @Override
        protected MethodHandle computeValue(Class<?> face) {
          return Reflection.method(face, "get", int.class)
              .asType(methodType(Object.class, Object.class, int.class));
        }
      };

  private Avro() {}

  /** What a class of Avro's holds; null for any other class. */
  static ValueType typeOf(Class<?> type) {
    Class<?> record = Reflection.supertype(type, RECORD);
    Class<?> fixed = Reflection.supertype(type, GENERIC + "GenericFixed");
    if (record != null) {
      return ValueType.viewed(Kind.SCHEMA, type, Reflection.function(record, "getSchema"));
    } else if (fixed != null) {
      UnaryOperator<Object> bytes = Reflection.function(fixed, "bytes");
      return ValueType.bytes(type.getName(), value -> ByteBuffer.wrap((byte[]) bytes.apply(value)));
    } else if (Reflection.is(type, GENERIC + "GenericEnumSymbol")) {
      return ValueType.viewed(Kind.TEXT, type, Object::toString);
    }
    return null;
  }

  /** {@code type} is any class of Avro record. */
  static Members members(Class<?> type, Object schema) {
    MethodHandle get = GET.get(Reflection.supertype(type, RECORD));
    List<Members.Member> members = new ArrayList<>();
    for (Object field : (List<?>) ask(schema, "getFields")) {
      int position = members.size();
      Object own = withoutNull(ask(field, "schema"));
      UnaryOperator<Object> getter = record -> get(get, record, position);
      UnaryOperator<Object> decoder = decoder(own);
      members.add(
          new Members.Member(
              (String) ask(field, "name"),
              () -> declared(type, own),
              decoder == null ? getter : record -> decoder.apply(getter.apply(record)),
              null));
    }
    return Members.of(null, members);
  }

  private static Object get(MethodHandle get, Object record, int position) {
    try {
      return (Object) get.invokeExact(record, position);
    } catch (Throwable t) {
      throw Reflection.rethrow(t);
    }
  }

  private static ValueType declared(Class<?> type, Object schema) {
    String kind = ask(schema, "getType").toString();
    if (isDecimal(schema)) {
      return ValueType.number(Scalar.DECIMAL);
    } else if (ask(schema, "getLogicalType") != null && !kind.equals("STRING")) {
      // The reader decides whether it is converted, as to an Instant.
      return ValueType.inUnit((String) ask(ask(schema, "getLogicalType"), "getName"));
    }
    return switch (kind) {
      case "BOOLEAN", "INT", "LONG", "FLOAT", "DOUBLE" -> ValueType.number(Scalar.valueOf(kind));
      case "STRING", "ENUM" -> ValueType.declared(String.class);
      case "BYTES", "FIXED" -> ValueType.declared(ByteBuffer.class);
      case "ARRAY" ->
          ValueType.list(
              "array", null, () -> declared(type, withoutNull(ask(schema, "getElementType"))));
      case "RECORD" ->
          ValueType.ofSchema((String) ask(schema, "getFullName"), () -> members(type, schema));
      case "MAP" ->
          ValueType.map(
              Kind.OPEN,
              () -> ValueType.declared(String.class),
              () -> declared(type, withoutNull(ask(schema, "getValueType"))));
      default -> ValueType.OPEN;
    };
  }

  /** Of a union of null and one other schema, that other. */
  private static Object withoutNull(Object schema) {
    if (!ask(schema, "getType").toString().equals("UNION")) {
      return schema;
    }
    List<?> others =
        ((List<?>) ask(schema, "getTypes"))
            .stream().filter(one -> !ask(one, "getType").toString().equals("NULL")).toList();
    return others.size() == 1 ? others.get(0) : schema;
  }

  private static boolean isDecimal(Object schema) {
    Object logical = ask(schema, "getLogicalType");
    return logical != null && ask(logical, "getName").equals("decimal");
  }

  /** Decodes the decimals of a value, in arrays and maps too; null if the schema has none. */
  private static UnaryOperator<Object> decoder(Object schema) {
    String kind = ask(schema, "getType").toString();
    if (!kind.equals("ARRAY") && !kind.equals("MAP")) {
      return isDecimal(schema) ? decimalDecoder(schema) : null;
    }
    UnaryOperator<Object> inner =
        decoder(withoutNull(ask(schema, kind.equals("MAP") ? "getValueType" : "getElementType")));
    return inner == null ? null : value -> decodeEach(value, inner);
  }

  private static Object decodeEach(Object value, UnaryOperator<Object> decoder) {
    if (value instanceof Map<?, ?> map) {
      Map<Object, Object> decoded = new HashMap<>();
      map.forEach((key, item) -> decoded.put(key, decoder.apply(item)));
      return decoded;
    }
    return value instanceof Collection<?> items ? items.stream().map(decoder).toList() : value;
  }

  /** A reader with no conversions leaves a decimal as the bytes of its digits. */
  private static UnaryOperator<Object> decimalDecoder(Object schema) {
    int scale = (Integer) ask(ask(schema, "getLogicalType"), "getScale");
    return value -> {
      if (value == null || ValueType.of(value).kind() != Kind.LIST) {
        return value;
      }
      ByteBuffer buffer = (ByteBuffer) ValueType.of(value).view().apply(value);
      byte[] digits = new byte[buffer.remaining()];
      buffer.get(buffer.position(), digits);
      return new BigDecimal(new BigInteger(digits), scale);
    };
  }
}
