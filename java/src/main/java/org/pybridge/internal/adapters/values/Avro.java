package org.pybridge.internal.adapters.values;

import static java.lang.invoke.MethodType.genericMethodType;
import static org.pybridge.internal.adapters.values.Reflection.ask;

import java.lang.invoke.MethodHandle;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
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
      Reflection.perClass(
          face -> Reflection.method(face, "get", int.class).asType(genericMethodType(2)));

  private Avro() {}

  /** What a class of Avro's holds; null for any other class. */
  static ValueType typeOf(Class<?> type) {
    Class<?> record = Reflection.supertype(type, RECORD);
    Class<?> fixed = Reflection.supertype(type, GENERIC + "GenericFixed");
    if (record != null) {
      return ValueType.viewed(Kind.SCHEMA, type, Reflection.function(record, "getSchema"));
    } else if (fixed != null) {
      return ValueType.bytes(type, Reflection.function(fixed, "bytes"));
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
      Integer position = members.size();
      String name = (String) ask(field, "name");
      Content content = contentOf(type, ask(field, "schema"));
      members.add(content.member(name, record -> Reflection.call(get, record, position)));
    }
    return Members.of(null, members);
  }

  private static Content contentOf(Class<?> type, Object nullable) {
    Object schema = withoutNull(nullable);
    String kind = ask(schema, "getType").toString();
    Object logical = ask(schema, "getLogicalType");
    if (logical != null && ask(logical, "getName").equals("decimal")) {
      int scale = (Integer) ask(logical, "getScale");
      return Content.number(Scalar.DECIMAL, value -> decimal(value, scale));
    } else if (logical != null && !kind.equals("STRING")) {
      // The reader decides whether it is converted, as to an Instant.
      return new Content(ValueType.inUnit((String) ask(logical, "getName")), null);
    }
    return switch (kind) {
      case "BOOLEAN", "INT", "LONG", "FLOAT", "DOUBLE" ->
          Content.number(Scalar.valueOf(kind), null);
      case "STRING", "ENUM" -> Content.of(String.class);
      case "BYTES", "FIXED" -> Content.of(ByteBuffer.class);
      case "ARRAY" -> contentOf(type, ask(schema, "getElementType")).inList("array");
      case "RECORD" -> Content.record(schema, () -> members(type, schema));
      case "MAP" -> mapOf(contentOf(type, ask(schema, "getValueType")));
      default -> Content.of(Object.class);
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

  private static Content mapOf(Content values) {
    UnaryOperator<Object> each =
        value -> {
          if (!(value instanceof Map<?, ?> map)) {
            return value;
          }
          Map<Object, Object> decoded = new HashMap<>();
          map.forEach((key, item) -> decoded.put(key, values.decode(item)));
          return decoded;
        };
    ValueType type = ValueType.map(Kind.OPEN, Content.of(String.class)::type, values::type);
    return new Content(type, values.decoder() == null ? null : each);
  }

  /** A reader with no conversions leaves a decimal as the bytes of its digits. */
  private static Object decimal(Object value, int scale) {
    if (ValueType.of(value).kind() != Kind.LIST) {
      return value;
    }
    ByteBuffer buffer = (ByteBuffer) ValueType.of(value).view().apply(value);
    byte[] digits = new byte[buffer.remaining()];
    buffer.get(buffer.position(), digits);
    return new BigDecimal(new BigInteger(digits), scale);
  }
}
