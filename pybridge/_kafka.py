"""Describes Kafka topics, and fixes the offsets that a finite read covers."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from ._errors import BridgeTypeError, BridgeValueError
from ._interop.failures import translated
from ._jvm.classpath.entries import ClassPath
from ._jvm.runtime import java_class
from ._jvm.secrets import Absent
from ._loader import arguments
from ._loader.source import Source

_SOURCE = "org.pybridge.kafka.KafkaSource"
#: The servers, topics and follow. A login, the tuning and the ranges may differ at a resume.
_COMPARED = 3


def kafka(
    servers: str | Absent | Iterable[str],
    topics: str | Iterable[str],
    *,
    follow: bool = False,
    properties: Mapping[str, Any] | None = None,
    classpath: ClassPath = (),
) -> Source:
    """The committed records of Kafka topics, each a ``ConsumerRecord``, from the earliest on.

    The offsets are kept in the loader's ``state_dict()``, and none is committed to the broker.

    Args:
        servers: Brokers, as in ``"host1:9092,host2:9092"``.
        topics: A name or a list of those. Workers and ranks split their partitions.
        follow: Whether to wait for new records for ever. If not, this call starts the JVM and asks
            for the offsets that there are now, and each epoch reads those.
        properties: For the ``KafkaConsumer``, such as a login, or deserializers in place of bytes.
        classpath: Has Kafka's client, such as ``"org.apache.kafka:kafka-clients:4.4.0"``.
    """
    if not isinstance(servers, Absent):
        servers = ",".join(_names("servers", servers, "'localhost:9092'"))
    topics = _names("topics", topics, "'clicks'")
    if not isinstance(follow, bool):
        raise BridgeTypeError(f"follow must be True or False, not {follow!r}.")
    properties = {} if properties is None else properties
    if not isinstance(properties, Mapping) or not all(
        isinstance(name, str) and value is not None for name, value in properties.items()
    ):
        raise BridgeTypeError(
            "properties must be a dict of names and values, such as {'security.protocol': 'SSL'}."
        )
    args = arguments.snapshot([servers, topics, follow, properties, None])
    source = Source("sources.kafka(…)", _SOURCE, args, ready_made=True, compared=_COMPARED)
    source = source._with_classpath(classpath)
    if follow:
        return source
    return replace(source, args=arguments.snapshot([*args[:-1], _ranges(source)]))


def _names(what: str, given: Any, example: str) -> list[str]:
    """In one order, whichever a rank gives them in."""
    many = isinstance(given, Iterable) and not isinstance(given, str | Absent)
    names: list[Any] = list(given) if many else [given]
    if not all(isinstance(name, str) for name in names):
        raise BridgeTypeError(f"{what} must be a string, such as {example}, or a list of those.")
    if not (names and all(names)):
        raise BridgeValueError(f"{what} is empty. Name at least one, such as {example}.")
    return sorted(set(names))


def _ranges(source: Source) -> list[list[str]]:
    factory = source._load().factory
    values = arguments.to_java(source.args).values()
    with translated(BridgeValueError, factory.mask), closing(java_class(_SOURCE)(*values)) as kafka:
        return [list(map(str, topic)) for topic in kafka.ranges()]
