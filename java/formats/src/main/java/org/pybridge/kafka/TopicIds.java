package org.pybridge.kafka;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.ClusterResource;
import org.apache.kafka.common.ClusterResourceListener;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/**
 * The ids of a consumer's topics, which the consumer keeps to itself.
 *
 * <p>It would wait in silence for a deleted topic, and go on at the same offsets in a new one of
 * that name. But it fetches by id, so it must update its metadata first. Asking after each update
 * therefore finds the change before any record of the new topic is used.
 */
final class TopicIds {
  private static final String INTERCEPTORS = "interceptor.classes";
  private static final String OUTDATED = "pybridge.topic.ids.outdated";

  /** Hears of a consumer's updates. It is public for Kafka to construct. */
  public static final class Listener
      implements ConsumerInterceptor<Object, Object>, ClusterResourceListener {
    private AtomicBoolean outdated;

    @Override
    public void configure(Map<String, ?> settings) {
      outdated = (AtomicBoolean) settings.get(OUTDATED);
    }

    @Override
    public void onUpdate(ClusterResource cluster) {
      outdated.set(true);
    }

    @Override
    public ConsumerRecords<Object, Object> onConsume(ConsumerRecords<Object, Object> records) {
      return records;
    }

    @Override
    public void onCommit(Map<TopicPartition, OffsetAndMetadata> offsets) {}

    @Override
    public void close() {}
  }

  private final Map<String, Object> settings;
  private final List<String> topics;
  private final AtomicBoolean outdated = new AtomicBoolean(true);

  /** Lacks the topics that do not exist. */
  private final Map<String, String> ids = new HashMap<>();

  /** Null unless it is connected. */
  private Admin admin;

  TopicIds(Map<String, Object> settings, List<String> topics) {
    this.settings = settings;
    this.topics = topics;
  }

  /** The settings for a consumer whose updates it hears of. */
  Map<String, Object> consumerSettings() {
    Object given = settings.getOrDefault(INTERCEPTORS, "");
    List<Object> interceptors =
        new ArrayList<>((List<?>) ConfigDef.parseType(INTERCEPTORS, given, ConfigDef.Type.LIST));
    interceptors.add(Listener.class);
    Map<String, Object> all = new HashMap<>(settings);
    all.putAll(Map.of(INTERCEPTORS, interceptors, OUTDATED, outdated));
    return all;
  }

  /** It does not wait, so it connects while the consumer does. */
  void connect() {
    Map<String, Object> own = new HashMap<>(settings);
    own.remove(ClientSettings.TIMEOUT); // An Admin refuses one below request.timeout.ms.
    admin = Admin.create(own);
  }

  /** Returns null if there is no such topic. It waits for the brokers if it must ask them. */
  String of(String topic) {
    while (outdated.get()) {
      outdated.set(!ask());
    }
    return ids.get(topic);
  }

  /** Has the next call of {@link #of} ask the brokers. */
  void forget() {
    outdated.set(true);
  }

  void close() {
    if (admin != null) {
      admin.close(Duration.ZERO);
      admin = null;
    }
  }

  /** Returns false if no broker has answered. */
  private boolean ask() {
    Map<String, KafkaFuture<TopicDescription>> answers =
        admin.describeTopics(topics).topicNameValues();
    for (String topic : topics) {
      try {
        ids.put(topic, String.valueOf(answers.get(topic).get().topicId()));
      } catch (InterruptedException e) {
        throw new InterruptException(e);
      } catch (ExecutionException e) {
        if (e.getCause() instanceof TimeoutException) {
          return false;
        } else if (!(e.getCause() instanceof UnknownTopicOrPartitionException)) {
          throw new KafkaException("Kafka does not describe the topic " + topic + ".", e);
        }
        ids.remove(topic);
      }
    }
    return true;
  }
}
