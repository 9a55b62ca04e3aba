package org.pybridge.kafka;

/**
 * The offsets that are left of a partition. Its text is a reader's position, which saved states
 * hold: {@code "120:5000@id"}, or {@code "120@id"} if there is no end.
 *
 * @param end the first offset that is not read
 * @param topicId tells the topic from any other that has had its name
 */
record Range(long from, long end, String topicId) {
  static final long ENDLESS = Long.MAX_VALUE;

  static Range parse(String text) {
    String[] parts = text.split("[:@]", 3);
    long end = parts.length == 2 ? ENDLESS : Long.parseLong(parts[1]);
    return new Range(Long.parseLong(parts[0]), end, parts[parts.length - 1]);
  }

  String text() {
    return from + (end == ENDLESS ? "" : ":" + end) + "@" + topicId;
  }
}
