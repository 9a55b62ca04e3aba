package org.pybridge.internal.adapters.values;

import static java.lang.invoke.MethodType.genericMethodType;
import static org.pybridge.internal.adapters.values.Content.number;
import static org.pybridge.internal.adapters.values.Reflection.ask;
import static org.pybridge.internal.adapters.values.Reflection.call;

import java.lang.invoke.MethodHandle;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.Members.Member;
import org.pybridge.internal.adapters.values.ValueType.Kind;
import org.pybridge.internal.column.DataException;

/** Protobuf's messages, whose descriptors declare their types. */
final class Protobuf {
  private static final String MESSAGE = "protobuf.MessageOrBuilder";

  // The methods of all messages that take a field's descriptor.
  private final MethodHandle get;
  private final MethodHandle has;

  /** One for each copy of the library, so that the JIT compiles its handles once. */
  private static final ClassValue<Protobuf> LIBRARIES = Reflection.perClass(Protobuf::new);

  private Protobuf(Class<?> face) {
    Class<?> field =
        Reflection.beside(face, face.getPackageName() + ".Descriptors$FieldDescriptor");
    get = Reflection.method(face, "getField", field).asType(genericMethodType(2));
    has = Reflection.method(face, "hasField", field).asType(genericMethodType(2));
  }

  /** What a class of Protobuf's holds; null for any other class. */
  static ValueType typeOf(Class<?> type) {
    Class<?> face = Reflection.shaded(type, MESSAGE);
    Class<?> bytes = Reflection.shaded(type, "protobuf.ByteString");
    if (bytes != null) {
      return ValueType.bytes(bytes, Reflection.function(bytes, "toByteArray"));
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
            ? accessors.speedUp(members(type, ask(type, "getDescriptor", null)))
            : accessors.withoutDescriptor());
  }

  static boolean isMessage(Class<?> type) {
    return Reflection.shaded(type, MESSAGE) != null;
  }

  /** {@code type} is any class of message. */
  static Members members(Class<?> type, Object descriptor) {
    return LIBRARIES.get(Reflection.shaded(type, MESSAGE)).membersOf(descriptor);
  }

  private Members membersOf(Object descriptor) {
    Map<String, Member> byName = new LinkedHashMap<>();
    Map<String, Member> parts = new LinkedHashMap<>();
    for (Object field : fieldsOf(descriptor)) {
      String name = (String) ask(field, "getName");
      boolean repeated = (Boolean) ask(field, "isRepeated");
      Content one = contentOf(field);
      Content content = isMap(field) ? mapOf(field) : repeated ? one.inList("list") : one;
      UnaryOperator<Object> raw = getter(field, !repeated && mayBeUnset(field));
      byName.put(name, content.member(name, raw));
      if (!repeated && one.decoder() != null && isMessageField(field)) {
        // A Timestamp is one column, and its own fields can still be named.
        for (Object part : fieldsOf(ask(field, "getMessageType"))) {
          String dotted = name + "." + ask(part, "getName");
          parts.put(dotted, within(part).member(dotted, raw));
        }
      }
    }
    return new Members(null, byName, parts);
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
      case "STRING", "ENUM" -> Content.of(String.class);
      case "BYTES" -> Content.of(ByteBuffer.class);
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
      return within(fields.get(0));
    }
    return Content.record(descriptor, () -> membersOf(descriptor));
  }

  /** That of messages which stand for this field of theirs. */
  private Content within(Object field) {
    Content inner = contentOf(field);
    return new Content(inner.type(), message -> inner.decode(call(get, message, field)));
  }

  /** The library gives a map as a list of entries, of which the last with a key counts. */
  private Content mapOf(Object field) {
    List<?> parts = fieldsOf(ask(field, "getMessageType"));
    Content keys = within(parts.get(0));
    Content values = within(parts.get(1));
    return new Content(
        ValueType.map(Kind.MAP, keys::type, values::type),
        entries -> {
          Map<Object, Object> map = new LinkedHashMap<>();
          ((List<?>) entries).forEach(entry -> map.put(keys.decode(entry), values.decode(entry)));
          return map;
        });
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
}
