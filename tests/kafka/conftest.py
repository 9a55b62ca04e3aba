import fcntl
import os

import pytest

from .topics import Broker


@pytest.fixture(scope="session")
def _broker():
    if "PYBRIDGE_KAFKA_SERVERS" not in os.environ:
        pytest.skip("no Kafka broker: run under tools/kafka")
    return Broker(os.environ["PYBRIDGE_KAFKA_SERVERS"])


@pytest.fixture
def broker_lock(_broker):
    """Tests in all processes share it. One that restarts the broker must hold it alone."""
    with open(os.environ.get("PYBRIDGE_KAFKA_PID_FILE", __file__)) as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield lock


@pytest.fixture
def broker(_broker, broker_lock):
    return _broker
