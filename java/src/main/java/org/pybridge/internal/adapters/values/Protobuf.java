package org.pybridge.internal.adapters.values;

import static java.lang.invoke.MethodType.genericMethodType;
import static org.pybridge.internal.adapters.values.Reflection.ask;

import java.lang.invoke.MethodHandle;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.Members.Member;
import org.pybridge.internal.adapters.values.ValueType.Kind;
import org.pybridge.internal.column.DataException;

/** Protobuf's messages, whose descriptors declare their types. */
final class Protobuf {
  private static final String MESSAGE = "protobuf.MessageOrBuilder";

  /** A field's values: their type, and what turns one into that, or null if it is that already. */
  private record Content(Supplier<ValueType> type, UnaryOperator<Object> decoder) {
    Object decode(Object value) {
      return decoder == null ? value : decoder.apply(value);
    }
  }

  /** The interface of all messages, and its methods that take a field's descriptor. */
  private final Class<?> face;

  private final MethodHandle get;
  private final MethodHandle has;

  /** One for each copy of the library, so that the JIT compiles its handles once. */
  private static final ClassValue<Protobuf> LIBRARIES =
      new ClassValue<>() {
        @Override
        protected Protobuf computeValue(Class<?> face) {
          return new Protobuf(face);
        }
      };

  private Protobuf(Class<?> face) {
    this.face = face;
    get = Reflection.method(face, "getField", fieldClass(face)).asType(genericMethodType(2));
    has = Reflection.method(face, "hasField", fieldClass(face)).asType(genericMethodType(2));
  }

  /** What a class of Protobuf's holds; null for any other class. */
  static ValueType typeOf(Class<?> type) {
    Class<?> face = Reflection.shaded(type, MESSAGE);
    Class<?> bytes = Reflection.shaded(type, "protobuf.ByteString");
    if (bytes != null) {
      UnaryOperator<Object> copy = Reflection.function(bytes, "toByteArray");
      return ValueType.bytes(bytes.getName(), value -> ByteBuffer.wrap((byte[]) copy.apply(value)));
    } else if (type.getName().endsWith("protobuf.Descriptors$EnumValueDescriptor")) {
      return ValueType.viewed(Kind.TEXT, type, Reflection.function(type, "getName"));
    } else if (Reflection.shaded(type, "protobuf.MessageLiteOrBuilder") == null) {
      return null;
    }
    boolean described = face != null;
    if (!Accessors.areGeneratedFor(type)) {
      return described
          ? ValueType.viewed(Kind.SCHEMA, type, Reflection.function(face, "getDescriptorForType"))
          : ValueType.unfit(type.getName());
    }
    Accessors accessors = new Accessors(type);
    return ValueType.record(
        type,
        described
            ? accessors.speedUp(members(type, Reflection.askStatic(type, "getDescriptor")))
            : accessors.withoutDescriptor());
  }

  static boolean isMessage(Class<?> type) {
    return Reflection.shaded(type, MESSAGE) != null;
  }

  /** {@code type} is any class of message. */
  static Members members(Class<?> type, Object descriptor) {
    return LIBRARIES.get(Reflection.shaded(type, MESSAGE)).membersOf(descriptor);
  }

  private static Class<?> fieldClass(Class<?> face) {
    try {
      String name = face.getPackageName() + ".Descriptors$FieldDescriptor";
      return Class.forName(name, false, face.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new LinkageError("pybridge does not know this version of Protobuf", e);
    }
  }

  private Members membersOf(Object descriptor) {
    Map<String, Member> byName = new LinkedHashMap<>();
    Map<String, Member> parts = new LinkedHashMap<>();
    for (Object field : fieldsOf(descriptor)) {
      String name = (String) ask(field, "getName");
      boolean repeated = (Boolean) ask(field, "isRepeated");
      Content one = contentOf(field);
      Content content = isMap(field) ? mapOf(field) : repeated ? listOf(one) : one;
      UnaryOperator<Object> raw = getter(field, !repeated && mayBeUnset(field));
      byName.put(name, member(name, content, raw));
      if (!repeated && one.decoder != null && isMessageField(field)) {
        // A Timestamp is one column, and its own fields can still be named.
        for (Object part : fieldsOf(ask(field, "getMessageType"))) {
          String dotted = name + "." + ask(part, "getName");
          Content inner = contentOf(part);
          Content within = new Content(inner.type, own -> inner.decode(call(get, own, part)));
          parts.put(dotted, member(dotted, within, raw));
        }
      }
    }
    return new Members(null, byName, parts);
  }

  private static Member member(String name, Content content, UnaryOperator<Object> raw) {
    UnaryOperator<Object> decoded =
        message -> {
          Object value = raw.apply(message);
          return value == null ? null : content.decoder.apply(value);
        };
    return new Member(name, content.type, content.decoder == null ? raw : decoded, null);
  }

  private UnaryOperator<Object> getter(Object field, boolean mayBeUnset) {
    return message ->
        mayBeUnset && !(Boolean) call(has, message, field) ? null : call(get, message, field);
  }

  private Content contentOf(Object field) {
    return switch (ask(field, "getType").toString()) {
      case "BOOL" -> number(Scalar.BOOLEAN, null);
      case "INT32", "SINT32", "SFIXED32" -> number(Scalar.INT, null);
      case "INT64", "SINT64", "SFIXED64" -> number(Scalar.LONG, null);
      case "UINT32", "FIXED32" -> number(Scalar.LONG, bits -> Integer.toUnsignedLong((int) bits));
      case "UINT64", "FIXED64" -> number(Scalar.UNSIGNED_LONG, Protobuf::unsigned);
      case "FLOAT" -> number(Scalar.FLOAT, null);
      case "DOUBLE" -> number(Scalar.DOUBLE, null);
      case "STRING", "ENUM" -> new Content(() -> ValueType.declared(String.class), null);
      case "BYTES" -> new Content(() -> ValueType.declared(ByteBuffer.class), null);
      default -> messageOf(ask(field, "getMessageType"));
    };
  }

  private Content messageOf(Object descriptor) {
    String name = (String) ask(descriptor, "getFullName");
    List<?> fields = fieldsOf(descriptor);
    if (name.equals("google.protobuf.Timestamp") || name.equals("google.protobuf.Duration")) {
      boolean instant = name.endsWith("Timestamp");
      return number(
          instant ? Scalar.INSTANT : Scalar.DURATION,
          message ->
              time(
                  instant,
                  (Long) call(get, message, fields.get(0)),
                  (Integer) call(get, message, fields.get(1))));
    } else if (name.matches("google\\.protobuf\\.(U?Int..|Float|Double|Bool|String|Bytes)Value")) {
      Content inner = contentOf(fields.get(0));
      return new Content(inner.type, message -> inner.decode(call(get, message, fields.get(0))));
    }
    return new Content(() -> ValueType.ofSchema(name, () -> members(face, descriptor)), null);
  }

  private static Content listOf(Content items) {
    UnaryOperator<Object> each =
        value -> {
          List<Object> decoded = new ArrayList<>(((List<?>) value).size());
          ((List<?>) value).forEach(item -> decoded.add(items.decoder.apply(item)));
          return decoded;
        };
    return new Content(
        () -> ValueType.list("list", null, items.type), items.decoder == null ? null : each);
  }

  /** The library gives a map as a list of entries, of which the last with a key counts. */
  private Content mapOf(Object field) {
    List<?> parts = fieldsOf(ask(field, "getMessageType"));
    Content keys = contentOf(parts.get(0));
    Content values = contentOf(parts.get(1));
    return new Content(
        () -> ValueType.map(Kind.MAP, keys.type, values.type),
        entries -> {
          Map<Object, Object> map = new LinkedHashMap<>();
          for (Object entry : (List<?>) entries) {
            map.put(
                keys.decode(call(get, entry, parts.get(0))),
                values.decode(call(get, entry, parts.get(1))));
          }
          return map;
        });
  }

  private static Content number(Scalar scalar, UnaryOperator<Object> decoder) {
    return new Content(() -> ValueType.number(scalar), decoder);
  }

  private static Object unsigned(Object bits) {
    return (Long) bits >= 0 ? bits : new BigInteger(Long.toUnsignedString((Long) bits));
  }

  private static Object time(boolean instant, long seconds, int nanos) {
    try {
      return instant ? Instant.ofEpochSecond(seconds, nanos) : Duration.ofSeconds(seconds, nanos);
    } catch (DateTimeException | ArithmeticException e) {
      throw new DataException(
          "a time of %d seconds, which does not fit int64,".formatted(seconds),
          "Clamp it in the source.");
    }
  }

  /** Protobuf 2 has no maps. */
  private static boolean isMap(Object field) {
    return Reflection.has(field.getClass(), "isMapField") && (Boolean) ask(field, "isMapField");
  }

  /** Of a field that is not repeated. Before 3.15 the library has no method for it. */
  private static boolean mayBeUnset(Object field) {
    if (Reflection.has(field.getClass(), "hasPresence")) {
      return (Boolean) ask(field, "hasPresence");
    }
    Object file = ask(ask(field, "getFile"), "toProto");
    return !Reflection.has(file.getClass(), "getSyntax")
        || !ask(file, "getSyntax").equals("proto3")
        || isMessageField(field)
        || ask(field, "getContainingOneof") != null;
  }

  private static boolean isMessageField(Object field) {
    return ask(field, "getType").toString().equals("MESSAGE");
  }

  private static List<?> fieldsOf(Object descriptor) {
    return (List<?>) ask(descriptor, "getFields");
  }

  private static Object call(MethodHandle method, Object message, Object field) {
    try {
      return (Object) method.invokeExact(message, field);
    } catch (Throwable t) {
      throw Reflection.rethrow(t);
    }
  }
}
