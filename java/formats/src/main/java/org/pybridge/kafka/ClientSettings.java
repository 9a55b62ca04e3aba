package org.pybridge.kafka;

import static java.util.stream.Collectors.joining;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A consumer's configuration, from the user's properties. */
final class ClientSettings {
  static final String SERVERS = "bootstrap.servers";
  static final String TIMEOUT = "default.api.timeout.ms";

  private static final String BYTES = "org.apache.kafka.common.serialization.ByteArrayDeserializer";

  private static final Map<String, String> DEFAULTS =
      Map.ofEntries(
          Map.entry("key.deserializer", BYTES),
          Map.entry("value.deserializer", BYTES),
          Map.entry(TIMEOUT, "15000"),
          // With these the next fetch arrives while the last one's records are decoded.
          Map.entry("max.poll.records", "4096"),
          Map.entry("receive.buffer.bytes", "-1"),
          // A broker has one fetch in flight, so one for quiet partitions holds up the others.
          Map.entry("fetch.max.wait.ms", "10"));

  /** Few partitions are open at once, and their records are there already. */
  private static final Map<String, String> FINITE_DEFAULTS =
      Map.of("max.partition.fetch.bytes", String.valueOf(4 << 20), "fetch.max.wait.ms", "1");

  private record Rule(String name, String value, String reason) {}

  private static final List<Rule> RULES =
      List.of(
          new Rule("enable.auto.commit", "false", "The offsets are kept in state_dict()"),
          new Rule("isolation.level", "read_committed", "Only committed records are read"),
          new Rule("allow.auto.create.topics", "false", "An unknown topic is an error"),
          new Rule("auto.offset.reset", "earliest", "Reading starts at the earliest offset"));

  private ClientSettings() {}

  static Map<String, Object> of(String servers, boolean follow, Map<String, Object> properties) {
    Map<String, Object> all = new HashMap<>(DEFAULTS);
    all.putAll(follow ? Map.of() : FINITE_DEFAULTS);
    properties.forEach((name, value) -> all.put(name, asKafkaTakes(value)));
    impose(new Rule(SERVERS, servers, "The brokers are the first argument"), all);
    RULES.forEach(rule -> impose(rule, all));
    // The earliest offset is sought by number. Any later reset would pass over deleted records.
    all.put("auto.offset.reset", "none");
    all.keySet().removeAll(List.of("group.id", "group.instance.id", "group.protocol"));
    return all;
  }

  private static void impose(Rule rule, Map<String, Object> all) {
    Object given = all.put(rule.name, rule.value);
    if (given != null && !rule.value.equalsIgnoreCase(given.toString())) {
      throw new IllegalArgumentException(
          "properties has %s=%s. %s, so leave it out.".formatted(rule.name, given, rule.reason));
    }
  }

  /** Kafka parses text as any type, but takes no {@code Long} for an int, and no {@code Path}. */
  private static Object asKafkaTakes(Object value) {
    if (value instanceof List<?> items) {
      return items.stream().map(String::valueOf).collect(joining(","));
    }
    return value instanceof Number || value instanceof Path ? value.toString() : value;
  }
}
