import os

import pytest

from .topics import Broker


@pytest.fixture(scope="session")
def broker():
    if "PYBRIDGE_KAFKA_SERVERS" not in os.environ:
        pytest.skip("no Kafka broker: run under tools/kafka")
    return Broker(os.environ["PYBRIDGE_KAFKA_SERVERS"])
