"""A broker that restarts, and the example."""

import fcntl
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from confluent_kafka import KafkaException

from pybridge import Loader
from tests import support
from tests.project.test_examples import numbers

from .topics import IDS, ids_until

pytestmark = pytest.mark.slow


def test_a_broker_that_restarts_is_waited_for(broker, broker_lock):
    fcntl.flock(broker_lock, fcntl.LOCK_EX)
    topic = broker.topic(0, 0)
    for partition in [0, 1] * 20:
        topic.append(partition, 50)
    # Each fetch has only the records of one append.
    small = {"max.partition.fetch.bytes": 1}
    settings = {**IDS, "batch_size": 10, "timeout": 240}
    with (
        Loader(topic.source(small), **settings) as finite,
        Loader(topic.source(small, follow=True), **settings) as endless,
    ):
        readings = [iter(finite), iter(endless)]
        begun = [ids_until(batches, 10) for batches in readings]
        pid_file = Path(os.environ["PYBRIDGE_KAFKA_PID_FILE"])
        pid = pid_file.read_text()
        os.kill(int(pid), signal.SIGTERM)
        support.eventually(lambda: pid_file.read_text() != pid, 120)
        assert sorted(begun[0] + support.ids(readings[0])) == topic.ids
        topic.append(1, 50)
        assert sorted(begun[1] + ids_until(readings[1], 2040)) == topic.ids


def test_the_example_follows_a_price_that_changes_between_its_runs(broker, tmp_path):
    with suppress(KafkaException):
        broker.admin.delete_topics(["taxi-trips"])["taxi-trips"].result(60)
    command = [sys.executable, support.ROOT / "examples/kafka/train.py", broker.servers]
    for run, price in enumerate([2.5, 4.0], 1):
        out = support.run([*command, price], deadline=240, cwd=tmp_path).stdout
        assert numbers("after # trips", out) == [10_000 * run]
        assert numbers("a kilometre is #", out) == [pytest.approx(price, abs=0.2)]
