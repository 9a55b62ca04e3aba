"""Writes topics with another client than the one under test."""

import itertools
import uuid
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
)

from pybridge import sources
from tests import support
from tests.places.ranks import read

LONGS = {"value.deserializer": "org.apache.kafka.common.serialization.LongDeserializer"}
#: A record's value is its id.
IDS = {"fields": {"id": "value"}, "timeout": 120}
COMPACTED = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}


def client():
    """Other tests give this JVM Arrow's versions of the client's libraries, and it can have one."""
    kafka, arrow = (Path(support.deps(name)).parent for name in ("kafka", "arrow"))
    return [*kafka.glob("kafka-clients-*.jar"), *arrow.glob("slf4j-api-*.jar")]


class Broker:
    def __init__(self, servers):
        self.servers = servers
        self.settings = {"bootstrap.servers": servers, "log_level": 0}
        # Or a client that refreshes its metadata would make a deleted topic anew.
        self.settings["allow.auto.create.topics"] = False
        self.admin = AdminClient(self.settings)
        self.producer = Producer({**self.settings, "enable.idempotence": True})
        self.ids = itertools.count()

    def topic(self, *sizes, config=None):
        """A new topic, whose partitions have so many records."""
        return Topic(self, sizes, config or {})


class Topic:
    def __init__(self, broker, sizes, config, name=None):
        self.broker, self.name, self.ids = broker, name or f"clicks-{uuid.uuid4().hex[:8]}", []
        _done(broker.admin.create_topics([NewTopic(self.name, len(sizes), config=config)]))
        self._await(len(sizes))
        for partition, size in enumerate(sizes):
            self.append(partition, size)

    def source(self, properties=None, **options):
        options = {"classpath": client(), **options}
        properties = LONGS | (properties or {})
        return sources.kafka(self.broker.servers, self.name, properties=properties, **options)

    def append(self, partition, count, producer=None, key=str):
        ids = list(itertools.islice(self.broker.ids, count))
        records = [(key(one), one.to_bytes(8, "big")) for one in ids]
        self.send(partition, records, producer)
        self.ids += ids
        return ids

    def send(self, partition, records, producer=None):
        producer = self.broker.producer if producer is None else producer
        for key, value in records:
            producer.produce(self.name, value, key, partition)
        assert producer.flush(120) == 0

    def grow(self, partitions):
        _done(self.broker.admin.create_partitions([NewPartitions(self.name, partitions)]))
        self._await(partitions)
        self.broker.producer.list_topics(self.name, 60)

    def begin_compaction(self):
        entry = ConfigEntry(
            "cleanup.policy", "compact", incremental_operation=AlterConfigOpType.SET
        )
        resource = ConfigResource("topic", self.name, incremental_configs=[entry])
        _done(self.broker.admin.incremental_alter_configs([resource]))

    def expire(self, partition, before):
        """As retention does."""
        _done(self.broker.admin.delete_records([TopicPartition(self.name, partition, before)]))

    def delete(self):
        _done(self.broker.admin.delete_topics([self.name]))
        support.eventually(
            lambda: self.name not in self.broker.admin.list_topics(timeout=60).topics
        )

    def made_anew(self, *sizes):
        """Deletes it, and returns another of its name."""
        self.delete()
        return Topic(Broker(self.broker.servers), sizes, {}, self.name)

    def compact(self, is_done):
        """Waits until ``is_done`` holds of the first partition's offsets."""

        def is_compacted():
            self.send(0, [("last", bytes(8))])  # The newest segment is never compacted.
            (batch,), _ = read(self.source(), batch_size=9999, fields={"offset": "offset"})
            return is_done(batch["offset"])

        support.eventually(is_compacted, 120)

    def _await(self, partitions):
        """A new partition has no leader at first."""
        consumer = Consumer({**self.broker.settings, "group.id": "unused"})

        def is_ready():
            try:
                return consumer.get_watermark_offsets(TopicPartition(self.name, partitions - 1), 5)
            except KafkaException:
                consumer.list_topics(self.name, 60)

        support.eventually(is_ready, 120)
        consumer.close()


def ids_until(batches, count):
    found = []
    while len(found) < count:
        found += next(batches)["id"].tolist()
    return found


def _done(futures):
    for future in futures.values():
        future.result(120)
