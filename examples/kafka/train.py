"""Learns taxi fares online from a Kafka topic, and goes on from its checkpoint when run again.

Usage: python train.py SERVERS [PRICE]. While it trains, it writes trips at that price a kilometre
to the topic "taxi-trips". Run it again with another price, and the model follows.
"""

import random
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import torch
from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

from pybridge import Loader, sources

TOPIC = "taxi-trips"
TRIPS = 10_000
PARSE = f"{Path(__file__).with_name('Trips.java')}::parse"
JARS = ["org.apache.kafka:kafka-clients:4.4.0", "org.slf4j:slf4j-nop:1.7.36"]
CHECKPOINT = Path("checkpoint.pt")


def write_trips(servers: str, price: float) -> None:
    """Stands in for the service that writes the events."""
    producer = Producer({"bootstrap.servers": servers, "enable.idempotence": True})
    for _ in range(TRIPS):
        km = random.uniform(0, 4)
        producer.produce(TOPIC, f"{km:.3f},{price * km + 3 + random.gauss(0, 0.1):.2f}")
        time.sleep(0.0002)
    producer.flush()


def train(servers: str) -> None:
    model = torch.nn.Linear(1, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    trips = sources.kafka(servers, TOPIC, follow=True, classpath=JARS).map(PARSE)
    with Loader(trips, batch_size=64, shuffle=True, shuffle_buffer=512, timeout=120) as loader:
        seen = 0
        if CHECKPOINT.exists():
            saved = torch.load(CHECKPOINT)
            model.load_state_dict(saved["model"])
            loader.load_state_dict(saved["loader"])
            seen = saved["seen"]
        stop = seen + TRIPS
        for batch in loader:
            loss = torch.nn.functional.mse_loss(model(batch["km"][:, None])[:, 0], batch["fare"])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            seen += len(batch["km"])
            if seen >= stop:
                break
        # The offsets are saved with the weights, so the two always agree.
        saved = {"model": model.state_dict(), "loader": loader.state_dict(), "seen": seen}
        torch.save(saved, CHECKPOINT)
    print(f"after {seen} trips, the fare a kilometre is {model.weight.item():.2f}")


def main(servers: str, price: str = "2.5") -> None:
    admin = AdminClient({"bootstrap.servers": servers})
    with suppress(KafkaException):  # An earlier run has made it.
        admin.create_topics([NewTopic(TOPIC, 3)])[TOPIC].result()
    threading.Thread(target=write_trips, args=[servers, float(price)]).start()
    train(servers)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
