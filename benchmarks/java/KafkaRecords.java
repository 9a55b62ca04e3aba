import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Records of an id and 16 floats. */
public final class KafkaRecords {
  private static final int WIDTH = 16;

  public record Row(long id, float[] x) {}

  private KafkaRecords() {}

  public static Row decode(ConsumerRecord<byte[], byte[]> record) {
    ByteBuffer bytes = ByteBuffer.wrap(record.value()).order(ByteOrder.LITTLE_ENDIAN);
    Row row = new Row(bytes.getLong(), new float[WIDTH]);
    bytes.asFloatBuffer().get(row.x);
    return row;
  }

  /** Decodes so many records, keeps a batch of them at a time, and returns the sum of the ids. */
  public static long bare(String servers, String topic, int records, int batchSize) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            servers,
            "auto.offset.reset",
            "earliest",
            "isolation.level",
            "read_committed",
            "max.poll.records",
            4096,
            "receive.buffer.bytes",
            -1,
            "fetch.max.wait.ms",
            10);
    var bytes = new ByteArrayDeserializer();
    try (var consumer = new KafkaConsumer<>(settings, bytes, bytes)) {
      consumer.assign(
          consumer.partitionsFor(topic).stream()
              .map(one -> new TopicPartition(topic, one.partition()))
              .toList());
      Row[] batch = new Row[batchSize];
      long sum = 0;
      for (int seen = 0; seen < records; ) {
        for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofSeconds(1))) {
          Row row = decode(record);
          batch[seen++ % batchSize] = row;
          sum += row.id;
        }
      }
      return sum;
    }
  }
}
