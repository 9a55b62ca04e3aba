package org.pybridge.kafka;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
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

  /** For one that is asked again. Meanwhile a deleted topic goes unnoticed. */
  private static final Duration QUESTION = Duration.ofSeconds(3);

  private static final String START_OVER =
      " To read what is there now, call sources.kafka again and load no state.";

  private final Map<String, Object> settings;
  private final List<String> topics;
  private final TopicIds ids;

  /** The reader that each partition is fetched for. A second one takes it over when it must. */
  private final Map<TopicPartition, Reader> readers = new HashMap<>();

  /** Null until a broker has answered. From then on, one that does not is waited for. */
  private KafkaConsumer<Object, Object> consumer;

  Client(Map<String, Object> settings, List<String> topics) {
    this.settings = settings;
    this.topics = topics;
    ids = new TopicIds(settings, topics);
  }

  List<List<String>> ranges(boolean endless) {
    connect();
    ids.forget();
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
      ids.close();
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
      ids.connect();
      Duration wait =
          Duration.ofMillis(Long.parseLong(settings.get(ClientSettings.TIMEOUT).toString()));
      // The leaders must answer too, at the addresses that they advertise.
      topics.forEach(topic -> consumer.beginningOffsets(partitionsOf(topic, wait)));
    } catch (TimeoutException e) {
      close();
      throw new IllegalArgumentException(
          ("No Kafka broker answered at %s within %s ms. Check the address, the brokers'"
                  + " advertised.listeners, and security.protocol in properties. To wait longer,"
                  + " raise %s there.")
              .formatted(
                  settings.get(ClientSettings.SERVERS),
                  settings.get(ClientSettings.TIMEOUT),
                  ClientSettings.TIMEOUT),
          e);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  @SuppressWarnings("UnusedException")
  private KafkaConsumer<Object, Object> construct() {
    try {
      return new KafkaConsumer<>(ids.consumerSettings());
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
    String id = idOf(topic); // First, so that no new topic's id goes with an old one's offsets.
    List<TopicPartition> all = partitionsOf(topic, Duration.ofSeconds(30));
    Map<TopicPartition, Long> starts = consumer.beginningOffsets(all);
    Map<TopicPartition, Long> ends = endless ? Map.of() : consumer.endOffsets(all);
    return all.stream()
        .map(one -> new Range(starts.get(one), ends.getOrDefault(one, Range.ENDLESS), id).text())
        .toList();
  }

  private List<TopicPartition> partitionsOf(String topic, Duration wait) {
    int count = consumer.partitionsFor(topic, wait).size();
    if (count == 0) {
      throw unknown(topic);
    }
    return IntStream.range(0, count).mapToObj(i -> new TopicPartition(topic, i)).toList();
  }

  private String idOf(String topic) {
    String id = ids.of(topic);
    if (id == null) {
      throw unknown(topic);
    }
    return id;
  }

  private RuntimeException unknown(String topic) {
    return new IllegalArgumentException(
        "Kafka at %s has no topic \"%s\". Check its name, or create it."
            .formatted(settings.get(ClientSettings.SERVERS), topic));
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
      records.partitions().forEach(one -> tell(one, own -> own.receive(records.records(one))));
      return !records.isEmpty();
    } catch (RecordDeserializationException e) {
      tell(e.topicPartition(), own -> own.fail(e.offset(), () -> e));
    } catch (OffsetOutOfRangeException e) {
      e.offsetOutOfRangePartitions()
          .forEach((one, at) -> tell(one, own -> own.fail(at, () -> gone(one, at, e))));
    }
    return true;
  }

  /** News of a partition may come after its reader has closed, or its topic has been replaced. */
  private void tell(TopicPartition partition, Consumer<Reader> news) {
    consumer.pause(List.of(partition));
    Reader reader = readers.get(partition);
    if (reader != null && reader.hasItsTopic()) {
      news.accept(reader);
    } else if (reader != null) {
      // A broker may only be behind with its metadata, and the reader then goes on.
      consumer.seek(partition, reader.ahead);
    }
  }

  private RuntimeException gone(TopicPartition partition, long offset, Exception cause) {
    long first = patiently(() -> consumer.beginningOffsets(List.of(partition))).get(partition);
    String reason =
        offset < first
            ? "starts at offset %d, so the records from %d on were deleted before they were read."
                    .formatted(first, offset)
                + " Raise the topic's retention."
            : "ends before offset %d, so it was truncated, as by an unclean leader election."
                .formatted(offset);
    return new IllegalStateException(
        "The partition " + partition + " " + reason + START_OVER, cause);
  }

  private final class Reader implements SplitReader<ConsumerRecord<?, ?>> {
    private final TopicPartition partition;
    private final long end;
    private final String topicId;

    private List<ConsumerRecord<Object, Object>> records = List.of();
    private int taken;

    /** The offset that follows the records. */
    private long ahead;

    /** What went wrong at that offset. It is no error unless the reading gets there. */
    private Supplier<RuntimeException> failure;

    /** Where the log ended when it last asked. */
    private long logEnd;

    Reader(TopicPartition partition, Range range) {
      this.partition = partition;
      ahead = range.from();
      end = range.end();
      topicId = range.topicId();
    }

    @Override
    public ConsumerRecord<?, ?> next() {
      boolean has = taken < records.size() || refill();
      return has && records.get(taken).offset() < end ? records.get(taken++) : null;
    }

    @Override
    public String position() {
      return new Range(taken < records.size() ? records.get(taken).offset() : ahead, end, topicId)
          .text();
    }

    @Override
    public boolean isCaughtUp() {
      return taken >= records.size() && ahead >= logEnd && logEndsBefore(ahead + 1);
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
    }

    void fail(long offset, Supplier<RuntimeException> cause) {
      ahead = offset;
      failure = cause;
    }

    boolean hasItsTopic() {
      return topicId.equals(ids.of(partition.topic()));
    }

    /** Returns false at the end or, if there is none, when nothing has come for now. */
    private boolean refill() {
      records = List.of();
      for (boolean more = true; more && records.isEmpty() && ahead < end; ) {
        if (failure != null) {
          throw failure.get();
        } else if (readers.get(partition) == this) {
          consumer.resume(List.of(partition));
        } else {
          claim();
        }
        long before = ahead;
        boolean heard = poll(end == Range.ENDLESS ? Duration.ZERO : POLL);
        more = heard || end != Range.ENDLESS;
        checkTopic();
        passGap();
        // The consumer would wait at the end of a shorter log for records to come.
        if (end != Range.ENDLESS && !heard && ahead == before && logEndsBefore(end)) {
          checkTopic();
          throw gone(partition, end, null);
        }
      }
      return !records.isEmpty();
    }

    private void checkTopic() {
      if (!topicId.equals(idOf(partition.topic()))) {
        throw new IllegalStateException(
            "The topic \"%s\" was deleted and made anew, so its offsets are those of other records."
                    .formatted(partition.topic())
                + START_OVER);
      }
    }

    /** False if no broker says. */
    private boolean logEndsBefore(long offset) {
      try {
        logEnd = consumer.endOffsets(List.of(partition), QUESTION).get(partition);
        return logEnd < offset;
      } catch (TimeoutException restarting) {
        return false;
      }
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
