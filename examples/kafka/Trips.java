import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.kafka.clients.consumer.ConsumerRecord;

class Trips {
  record Trip(float km, float fare) {}

  /** A record's value is a line such as "2.5,9.25". */
  static Trip parse(ConsumerRecord<byte[], byte[]> record) {
    String[] parts = new String(record.value(), UTF_8).split(",", -1);
    return new Trip(Float.parseFloat(parts[0]), Float.parseFloat(parts[1]));
  }
}
