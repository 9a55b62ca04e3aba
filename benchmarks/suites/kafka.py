"""Records of an id and 16 floats from Kafka: sources.kafka, a bare consumer and confluent-kafka.

Each connects inside the timed part, and decodes on one thread unless its name says otherwise. It
needs tools/kafka, and measures nothing without.
"""

import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

import confluent_kafka as confluent
import jpype
import numpy as np
from confluent_kafka.admin import AdminClient, NewTopic
from torch.utils.data import DataLoader, IterableDataset

from pybridge import Field, Loader, sources

from .. import jvm
from ..harness import Report, interleave, paired

SERVERS = os.environ.get("PYBRIDGE_KAFKA_SERVERS", "")
ROWS = 2_000_000
PARTITIONS = 4
BATCH_ROWS = 1000
ROW = np.dtype([("id", "<i8"), ("x", "<f4", 16)])


class Confluent(IterableDataset[dict[str, Any]]):
    """Gives examples, or with ``whole`` decodes a batch at once, as only a fixed layout allows."""

    def __init__(self, topic: str, whole: bool) -> None:
        self.topic, self.whole = topic, whole

    def __iter__(self) -> Iterator[dict[str, Any]]:
        # By default it pauses for a second whenever its queue is full.
        tuning = {"fetch.wait.max.ms": 10, "fetch.queue.backoff.ms": 10}
        settings = {"bootstrap.servers": SERVERS, "group.id": "none", "enable.auto.commit": False}
        with closing(confluent.Consumer(settings | tuning)) as consumer:
            consumer.assign([confluent.TopicPartition(self.topic, n, 0) for n in range(PARTITIONS)])
            for _ in range(ROWS // BATCH_ROWS):
                values = [message.value() for message in consumer.consume(BATCH_ROWS)]
                if self.whole:
                    rows = np.frombuffer(b"".join(values), ROW)
                    yield {name: rows[name].copy() for name in ROW.names}
                    continue
                for value in values:
                    x = np.frombuffer(bytearray(value), "<f4", offset=8)
                    yield {"id": int.from_bytes(value[:8], "little"), "x": x}


def sum_of_ids(batches: Iterable[Any]) -> int:
    return sum(int(batch["id"].sum()) for batch in islice(batches, ROWS // BATCH_ROWS))


def with_loader(records: sources.Source, workers: int = 1) -> int:
    rows, fields = records.map("KafkaRecords::decode"), {"id": "id", "x": Field("x", shape=16)}
    settings = {"batch_size": BATCH_ROWS, "drop_last": True, "workers": workers}
    with Loader(rows, fields=fields, **settings) as loader:
        return sum_of_ids(loader)


def with_confluent(topic: str, whole: bool) -> int:
    return sum_of_ids(DataLoader(Confluent(topic, whole), None if whole else BATCH_ROWS))


def bare(topic: str) -> int:
    return int(jpype.JClass("KafkaRecords").bare(SERVERS, topic, ROWS, BATCH_ROWS))


def timed(read: Callable[[], int]) -> float:
    start = time.perf_counter()
    total = read()
    seconds = time.perf_counter() - start
    assert total == ROWS * (ROWS - 1) // 2
    return seconds


def fill(topic: str) -> None:
    rows = np.zeros(ROWS, ROW)
    rows["id"], rows["x"] = np.arange(ROWS), np.random.default_rng(0).random((ROWS, 16))
    settings = {"bootstrap.servers": SERVERS, "enable.idempotence": True, "linger.ms": 100}
    producer = confluent.Producer(settings | {"queue.buffering.max.messages": ROWS})
    for number, row in enumerate(rows):
        producer.produce(topic, row.tobytes(), partition=number % PARTITIONS)
    producer.flush()


def run(rounds: int) -> Report:
    report = Report()
    if not SERVERS:
        return report
    jvm.start()
    topic, admin = f"benchmark-{uuid.uuid4().hex}", AdminClient({"bootstrap.servers": SERVERS})
    admin.create_topics([NewTopic(topic, PARTITIONS)])[topic].result()
    try:
        fill(topic)
        finite, endless = (sources.kafka(SERVERS, topic, follow=one) for one in (False, True))
        ways = {
            "sources.kafka": partial(with_loader, finite),
            "sources.kafka, following": partial(with_loader, endless),
            "sources.kafka, 2 workers": partial(with_loader, finite, 2),
            "KafkaConsumer": partial(bare, topic),
            "confluent-kafka": partial(with_confluent, topic, False),
            "confluent-kafka, whole batches": partial(with_confluent, topic, True),
        }
        seconds = interleave({way: partial(timed, read) for way, read in ways.items()}, rounds)
    finally:
        admin.delete_topics([topic])[topic].result()
    report.add_times(f"{ROWS:,} Kafka records", seconds)
    for own in ("sources.kafka", "sources.kafka, following"):
        for peer, least in ("KafkaConsumer", 0.8), ("confluent-kafka", 3):
            name = f"The speed of {own}, over {peer}'s"
            report.targets.append(paired(name, seconds[peer], seconds[own], least))
    return report
