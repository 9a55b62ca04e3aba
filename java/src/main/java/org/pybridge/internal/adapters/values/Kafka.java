package org.pybridge.internal.adapters.values;

import java.util.stream.Stream;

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
    return ValueType.record(
        type, Members.of(type, names.map(name -> ClassMembers.accessor(record, name)).toList()));
  }

  private static Class<?> recordOf(Class<?> type) {
    return Reflection.shaded(type, "kafka.clients.consumer.ConsumerRecord");
  }
}
