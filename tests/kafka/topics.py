"""Writes topics with another client than the one under test."""

import itertools
import uuid
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from pybridge import sources
from tests import support

LONGS = {"value.deserializer": "org.apache.kafka.common.serialization.LongDeserializer"}
#: A record's value is its id.
IDS = {"fields": {"id": "value"}, "timeout": 120}


def client():
    """Other tests give this JVM Arrow's versions of the client's libraries, and it can have one."""
    kafka, arrow = (Path(support.deps(name)).parent for name in ("kafka", "arrow"))
    return [*kafka.glob("kafka-clients-*.jar"), *arrow.glob("slf4j-api-*.jar")]


class Broker:
    def __init__(self, servers):
        self.servers = servers
        self.settings = {"bootstrap.servers": servers, "log_level": 0}
        self.admin = AdminClient(self.settings)
        self.producer = Producer({**self.settings, "enable.idempotence": True})
        self.ids = itertools.count()

    def topic(self, *sizes, config=None):
        """A new topic, whose partitions have so many records."""
        return Topic(self, sizes, config or {})


class Topic:
    def __init__(self, broker, sizes, config):
        self.broker, self.name, self.ids = broker, f"clicks-{uuid.uuid4().hex[:8]}", []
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

    def expire(self, partition, before):
        """As retention does."""
        _done(self.broker.admin.delete_records([TopicPartition(self.name, partition, before)]))

    def delete(self):
        _done(self.broker.admin.delete_topics([self.name]))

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
