package org.pybridge.kafka;

/**
 * The offsets that are left of a partition. Its text is a reader's position, which saved states
 * hold: {@code "120:5000"}, or {@code "120"} if there is no end.
 *
 * @param end the first offset that is not read
 */
record Range(long from, long end) {
  static final long ENDLESS = Long.MAX_VALUE;

  static Range parse(String text) {
    String[] parts = text.split(":", 2);
    return new Range(
        Long.parseLong(parts[0]), parts.length == 1 ? ENDLESS : Long.parseLong(parts[1]));
  }

  String text() {
    return end == ENDLESS ? Long.toString(from) : from + ":" + end;
  }
}
