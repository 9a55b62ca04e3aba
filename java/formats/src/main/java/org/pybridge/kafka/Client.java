package org.pybridge.kafka;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RecordDeserializationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.pybridge.SplitReader;

/**
 * One consumer, which fetches for all the readers of a source.
 *
 * <p>A partition is paused unless its reader has run out of records. So each holds at most one
 * poll's records, and the consumer one fetch for it.
 */
final class Client {
  private static final Duration POLL = Duration.ofMillis(200);

  /** After so long with no record it asks whether the topics still exist. */
  private static final long QUIET_NANOS = Duration.ofSeconds(3).toNanos();

  private final Map<String, Object> settings;
  private final List<String> topics;

  /** The reader that each partition is fetched for. A second one takes it over when it must. */
  private final Map<TopicPartition, Reader> readers = new HashMap<>();

  /** Null until a broker has answered. From then on, one that does not is waited for. */
  private KafkaConsumer<Object, Object> consumer;

  private long lastHeard;

  Client(Map<String, Object> settings, List<String> topics) {
    this.settings = settings;
    this.topics = topics;
  }

  List<List<String>> ranges(boolean endless) {
    connect();
    return topics.stream().map(topic -> patiently(() -> rangesOf(topic, endless))).toList();
  }

  SplitReader<ConsumerRecord<?, ?>> open(String split, Range range) {
    int dash = split.lastIndexOf('-');
    int number = Integer.parseInt(split.substring(dash + 1));
    Reader reader = new Reader(new TopicPartition(split.substring(0, dash), number), range);
    if (range.from() < range.end()) {
      connect();
      reader.claim();
    }
    return reader;
  }

  void close() {
    boolean interrupted = Thread.interrupted(); // Kafka would throw.
    try {
      if (consumer != null) {
        consumer.close(POLL);
      }
    } finally {
      consumer = null;
      readers.clear();
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void connect() {
    if (consumer != null) {
      return;
    }
    consumer = construct();
    try {
      Duration wait = Duration.ofMillis(Long.parseLong(settings.get(Settings.TIMEOUT).toString()));
      // The leaders must answer too, at the addresses that they advertise.
      topics.forEach(topic -> consumer.beginningOffsets(partitionsOf(topic, wait)));
      lastHeard = System.nanoTime();
    } catch (TimeoutException e) {
      close();
      throw new IllegalArgumentException(
          ("No Kafka broker answered at %s within %s ms. Check the address, the brokers'"
                  + " advertised.listeners, and security.protocol in properties. To wait longer,"
                  + " raise %s there.")
              .formatted(
                  settings.get(Settings.SERVERS), settings.get(Settings.TIMEOUT), Settings.TIMEOUT),
          e);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  @SuppressWarnings("UnusedException")
  private KafkaConsumer<Object, Object> construct() {
    try {
      return new KafkaConsumer<>(settings);
    } catch (KafkaException e) {
      Throwable root = e;
      while (root.getCause() != null) {
        root = root.getCause();
      }
      if (root.getStackTrace().length > 0
          && root.getStackTrace()[0].getClassName().endsWith(".JaasConfig")) {
        // The parser quotes the word at which it stopped, which may be part of a password.
        throw new IllegalArgumentException(
            "Kafka cannot parse sasl.jaas.config. Write the login module's class, the word"
                + " required, each option with its value in double quotes, and a semicolon.");
      }
      throw new IllegalArgumentException(
          "Kafka's client refuses its settings: " + root.getMessage(), e);
    }
  }

  private List<String> rangesOf(String topic, boolean endless) {
    List<TopicPartition> all = partitionsOf(topic, Duration.ofSeconds(30));
    Map<TopicPartition, Long> starts = consumer.beginningOffsets(all);
    Map<TopicPartition, Long> ends = endless ? Map.of() : consumer.endOffsets(all);
    return all.stream()
        .map(one -> new Range(starts.get(one), ends.getOrDefault(one, Range.ENDLESS)).text())
        .toList();
  }

  private List<TopicPartition> partitionsOf(String topic, Duration wait) {
    int count = consumer.partitionsFor(topic, wait).size();
    if (count == 0) {
      throw new IllegalArgumentException(
          "Kafka at %s has no topic \"%s\". Check its name, or create it."
              .formatted(settings.get(Settings.SERVERS), topic));
    }
    return IntStream.range(0, count).mapToObj(i -> new TopicPartition(topic, i)).toList();
  }

  private static <T> T patiently(Supplier<T> question) {
    while (true) {
      try {
        return question.get();
      } catch (TimeoutException restarting) {
        // The loader's timeout is the limit, and an interrupt ends the wait.
      }
    }
  }

  /** Gives each reader what has come for it, and returns whether anything has. */
  private boolean poll(Duration wait) {
    try {
      ConsumerRecords<Object, Object> records = consumer.poll(wait);
      if (records.isEmpty()) {
        checkTopics();
        return false;
      }
      records.partitions().forEach(one -> readers.get(one).receive(records.records(one)));
      lastHeard = System.nanoTime();
    } catch (RecordDeserializationException e) {
      readers.get(e.topicPartition()).fail(e.offset(), e);
    } catch (OffsetOutOfRangeException e) {
      e.offsetOutOfRangePartitions()
          .forEach((one, offset) -> readers.get(one).fail(offset, gone(one, offset, e)));
    }
    return true;
  }

  /** The consumer would wait for a deleted topic in silence. */
  private void checkTopics() {
    if (System.nanoTime() - lastHeard > QUIET_NANOS) {
      try {
        topics.forEach(topic -> partitionsOf(topic, POLL));
      } catch (TimeoutException restarting) {
        // Only a broker's answer shows that a topic is gone.
      }
      lastHeard = System.nanoTime();
    }
  }

  private RuntimeException gone(TopicPartition partition, long offset, Exception cause) {
    long first = patiently(() -> consumer.beginningOffsets(List.of(partition))).get(partition);
    String reason =
        offset < first
            ? "starts at offset %d, so the records from %d on were deleted before they were read."
                    .formatted(first, offset)
                + " Raise the topic's retention."
            : "ends before offset %d, so it was truncated or made anew.".formatted(offset);
    return new IllegalStateException(
        "The partition %s %s To read what is there now, call sources.kafka again and load no state."
            .formatted(partition, reason),
        cause);
  }

  private final class Reader implements SplitReader<ConsumerRecord<?, ?>> {
    private final TopicPartition partition;
    private final long end;

    private List<ConsumerRecord<Object, Object>> records = List.of();
    private int taken;

    /** The offset that follows the records. */
    private long ahead;

    /** What went wrong at that offset. It is no error unless the reading gets there. */
    private RuntimeException failure;

    Reader(TopicPartition partition, Range range) {
      this.partition = partition;
      ahead = range.from();
      end = range.end();
    }

    @Override
    public ConsumerRecord<?, ?> next() {
      boolean has = taken < records.size() || refill();
      return has && records.get(taken).offset() < end ? records.get(taken++) : null;
    }

    @Override
    public String position() {
      return new Range(taken < records.size() ? records.get(taken).offset() : ahead, end).text();
    }

    @Override
    public void close() {
      if (readers.remove(partition, this)) {
        consumer.pause(List.of(partition));
      }
    }

    void claim() {
      readers.put(partition, this);
      consumer.assign(List.copyOf(readers.keySet()));
      consumer.seek(partition, ahead);
      consumer.resume(List.of(partition));
    }

    void receive(List<ConsumerRecord<Object, Object>> fetched) {
      records = fetched;
      taken = 0;
      ahead = fetched.get(fetched.size() - 1).offset() + 1;
      passGap();
      consumer.pause(List.of(partition));
    }

    void fail(long offset, RuntimeException cause) {
      ahead = offset;
      failure = cause;
      consumer.pause(List.of(partition));
    }

    /** Returns false at the end or, if there is none, when nothing has come for now. */
    private boolean refill() {
      records = List.of();
      for (boolean more = true; more && records.isEmpty() && ahead < end; ) {
        if (failure != null) {
          throw failure;
        } else if (readers.get(partition) == this) {
          consumer.resume(List.of(partition));
        } else {
          claim();
        }
        more = poll(end == Range.ENDLESS ? Duration.ZERO : POLL) || end != Range.ENDLESS;
        passGap();
      }
      return !records.isEmpty();
    }

    /** Compaction and transactions leave offsets with no record, also just before the end. */
    private void passGap() {
      try {
        ahead = Math.max(ahead, consumer.position(partition, Duration.ZERO));
      } catch (TimeoutException electing) {
        // The consumer knows its position again once the partition has a leader.
      }
    }
  }
}
