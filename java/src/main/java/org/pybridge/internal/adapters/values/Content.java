package org.pybridge.internal.adapters.values;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.Members.Member;

/**
 * The values of a field in a schema, Avro's or Protobuf's.
 *
 * @param decoder turns one that is not null into the type; null if it is that already
 */
record Content(ValueType type, UnaryOperator<Object> decoder) {
  static Content of(Class<?> declared) {
    return new Content(ValueType.declared(declared), null);
  }

  static Content number(Scalar scalar, UnaryOperator<Object> decoder) {
    return new Content(ValueType.number(scalar), decoder);
  }

  static Content record(Object schema, Supplier<Members> members) {
    String name = (String) Reflection.ask(schema, "getFullName");
    return new Content(ValueType.ofSchema(name, members), null);
  }

  Object decode(Object value) {
    return decoder == null || value == null ? value : decoder.apply(value);
  }

  /** {@code raw} gets the value as the library gives it. */
  Member member(String name, UnaryOperator<Object> raw) {
    return new Member(name, () -> type, decoder == null ? raw : of -> decode(raw.apply(of)), null);
  }

  /** That of lists of these. {@code name} is the library's word for a list. */
  Content inList(String name) {
    return new Content(
        ValueType.list(name, null, () -> type), decoder == null ? null : this::decodeEach);
  }

  private Object decodeEach(Object value) {
    if (!(value instanceof Collection<?> items)) {
      return value;
    }
    List<Object> decoded = new ArrayList<>(items.size());
    items.forEach(item -> decoded.add(decode(item)));
    return decoded;
  }
}
