package org.pybridge.kafka;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.pybridge.SplitReader;
import org.pybridge.SplitSource;

/**
 * The committed records of Kafka topics, with a split for each partition, such as {@code clicks-3}.
 * It joins no consumer group and commits no offset. Only one thread may use it and its readers.
 */
public final class KafkaSource implements SplitSource<ConsumerRecord<?, ?>> {
  private final List<String> topics;
  private final boolean follow;
  private final List<List<String>> fixed;
  private final Client client;

  /** By split, as the last call of {@link #splits} found them. */
  private final Map<String, String> starts = new LinkedHashMap<>();

  /**
   * Connects only when it must.
   *
   * @param servers as in {@code "host1:9092,host2:9092"}
   * @param topics their names
   * @param follow whether to wait for new records for ever
   * @param properties for the {@code KafkaConsumer}, whose keys and values are bytes by default
   * @param ranges what {@link #ranges} once returned, or null to look them up for each epoch
   */
  public KafkaSource(
      String servers,
      List<String> topics,
      boolean follow,
      Map<String, Object> properties,
      List<List<String>> ranges) {
    requireClient();
    this.topics = List.copyOf(topics);
    this.follow = follow;
    fixed = ranges;
    client = new Client(ClientSettings.of(servers, follow, properties), this.topics);
  }

  /**
   * Asks the brokers which offsets there are now.
   *
   * @return for each topic, the position at which each of its partitions starts. Unless the source
   *     follows, that also says where it ends
   */
  public List<List<String>> ranges() {
    return client.ranges(follow);
  }

  @Override
  public List<String> splits() {
    List<List<String>> ranges = fixed == null ? ranges() : fixed;
    starts.clear();
    for (int topic = 0; topic < topics.size(); topic++) {
      for (int partition = 0; partition < ranges.get(topic).size(); partition++) {
        starts.put(topics.get(topic) + "-" + partition, ranges.get(topic).get(partition));
      }
    }
    return List.copyOf(starts.keySet());
  }

  @Override
  public String start(String split) {
    if (!starts.containsKey(split) && !splits().contains(split)) {
      throw new IllegalArgumentException(split + " is no partition of the topics " + topics + ".");
    }
    return starts.get(split);
  }

  @Override
  public SplitReader<ConsumerRecord<?, ?>> open(String split, String position) {
    return client.open(split, Range.parse(position == null ? start(split) : position));
  }

  @Override
  public boolean endless() {
    return follow;
  }

  @Override
  public void close() {
    client.close();
  }

  /** The JVM remembers a class that failed to link, so this comes before any use of Kafka's. */
  private static void requireClient() {
    String consumer = "org/apache/kafka/clients/consumer/KafkaConsumer.class";
    if (KafkaSource.class.getClassLoader().getResource(consumer) == null) {
      throw new IllegalArgumentException(
          "Kafka's client is not on the class path. Pass"
              + " classpath=\"org.apache.kafka:kafka-clients:4.4.0\" to sources.kafka, or the jars"
              + " of your own version.");
    }
  }
}
