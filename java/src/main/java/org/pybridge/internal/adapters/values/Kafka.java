package org.pybridge.internal.adapters.values;

import java.lang.invoke.MethodHandle;
import java.util.stream.Stream;
import org.pybridge.internal.adapters.values.Members.Member;

/** Kafka's {@code ConsumerRecord}, whose accessors are neither a record's nor a bean's. */
public final class Kafka {
  private Kafka() {}

  /** Whether the member tells a record from every other of its partition, whatever they hold. */
  public static boolean isOffset(Class<?> type, String member) {
    return member.equals("offset") && recordOf(type) != null;
  }

  /** Null for any other class. */
  static ValueType typeOf(Class<?> type) {
    Class<?> record = recordOf(type);
    if (record == null) {
      return null;
    }
    Stream<String> names = Stream.of("topic", "partition", "offset", "timestamp", "key", "value");
    return ValueType.record(type, Members.of(type, names.map(n -> member(record, n)).toList()));
  }

  private static Member member(Class<?> record, String name) {
    MethodHandle getter = Reflection.method(record, name);
    ValueType declared = ValueType.declared(getter.type().returnType());
    return Member.of(name, () -> name.equals("key") ? ValueType.OFTEN_NULL : declared, getter);
  }

  private static Class<?> recordOf(Class<?> type) {
    return Reflection.shaded(type, "kafka.clients.consumer.ConsumerRecord");
  }
}
