"""What ``sources.kafka`` reads, and what it refuses."""

import os
import pickle
import socket
import time
from contextlib import closing
from pathlib import Path

import jpype
import pytest
from confluent_kafka import Producer

from pybridge import BridgeError, Field, JavaError, Loader, ShardingError, sources
from pybridge._loader import arguments
from tests import support
from tests.places.ranks import await_lull, ids_of, read, read_all

from .topics import IDS, LONGS, client, ids_until

TEXT = "org.apache.kafka.common.serialization.StringDeserializer"
PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule"
each_mode = pytest.mark.parametrize("follow", [False, True], ids=["finite", "follow"])


@pytest.mark.slow
def test_a_record_has_six_columns_and_is_bytes_by_default(broker):
    topic = broker.topic(0, 0)
    topic.send(1, [(b"a", b"\x01\x02"), (b"bc", b"\x03")])
    source = sources.kafka([broker.servers], [topic.name], classpath=client())
    with Loader(source, batch_size=10) as loader:
        (batch,) = loader
    assert list(batch) == ["topic", "partition", "offset", "timestamp", "key", "value"]
    assert batch["topic"] == [topic.name] * 2
    assert (batch["partition"].tolist(), batch["offset"].tolist()) == ([1, 1], [0, 1])
    assert batch["timestamp"][0].item() == pytest.approx(time.time() * 1000, abs=600_000)
    assert bytes(batch["key"].values.tolist()) == b"abc"
    assert batch["value"].values.tolist() == [1, 2, 3]


@each_mode
def test_records_need_no_key(broker, follow):
    topic = broker.topic(0)
    topic.send(0, [(None, b"one"), (None, b"two")])
    (batch,), _ = read(
        topic.source({"value.deserializer": TEXT}, follow=follow), None, 1, batch_size=2
    )
    assert (batch["key"], batch["value"]) == ([None, None], ["one", "two"])


def test_a_fill_stands_for_a_missing_key_or_value(broker):
    topic = broker.topic(0)
    topic.send(0, [(None, bytes(8)), (b"k", None)])
    fields = {"key": Field("key", shape=1, fill=9), "value": Field("value", fill=-1)}
    (batch,), _ = read(topic.source(), batch_size=2, fields=fields)
    assert batch == {"key": [[9], [ord("k")]], "value": [0, -1]}


@each_mode
def test_the_schema_types_the_partition_offset_and_deserialized_value(broker, follow):
    columns = broker.topic(3).source(follow=follow).schema()
    assert [columns[name] for name in ("partition", "offset", "value")] == [
        "int32",
        "int64",
        "int64",
    ]


def test_a_map_takes_a_consumer_record(broker):
    topic = broker.topic(30, 20)
    source = topic.source().map(f"{Path(__file__).with_name('Records.java')}::of")
    assert ids_of(read(source, batch_size=7)[0]) == topic.ids


def test_ranks_and_workers_share_the_partitions_of_several_topics(broker):
    one, other = broker.topic(3000, 0, 1), broker.topic(700, 1200)
    names, jars = [one.name, other.name], client()
    source = sources.kafka(broker.servers, names, properties=LONGS, classpath=jars)
    batches, _ = read_all(source, 2, batch_size=64, shuffle=True, workers=2, even=False, **IDS)
    assert sorted(ids_of(*batches)) == one.ids + other.ids


def test_each_epoch_and_a_pickled_copy_end_where_the_topic_did_at_the_call(broker):
    topic = broker.topic(40, 0)
    source, ids = topic.source({"max.poll.records": 7}), list(topic.ids)
    topic.append(0, 5), topic.append(1, 5)
    with Loader(pickle.loads(pickle.dumps(source)), batch_size=16, **IDS) as loader:
        assert [support.ids(loader), support.ids(loader)] == [ids, ids]


@each_mode
def test_only_committed_records_are_read_and_their_gaps_are_no_loss(broker, follow):
    topic = broker.topic(0)
    producer = Producer({**broker.settings, "transactional.id": topic.name})
    producer.init_transactions(120)
    kept = []
    for commit in (False, True, False, True, False):
        producer.begin_transaction()
        ids = topic.append(0, 20, producer)
        (producer.commit_transaction if commit else producer.abort_transaction)(120)
        kept += ids * commit
    producer.begin_transaction()
    topic.append(0, 20, producer)
    source = topic.source(follow=follow)
    before, state = read(source, steps=3, batch_size=10, **IDS)
    after, _ = read(source, state, 1 if follow else None, batch_size=10, **IDS)
    producer.abort_transaction(120)
    assert ids_of(before, after) == kept


def test_a_record_that_does_not_parse_is_an_error_only_within_the_range(broker):
    topic = broker.topic(10)
    earlier = topic.source()
    topic.send(0, [(None, b"bad")])
    assert ids_of(read(earlier, batch_size=4, **IDS)[0]) == topic.ids
    with pytest.raises(JavaError, match=f"{topic.name}-0 at offset 10"):
        read(topic.source(), batch_size=4, **IDS)


@pytest.mark.slow
def test_a_quiet_partition_holds_up_no_other_and_a_timeout_names_it(broker):
    topic = broker.topic(5000, 0, 5000, 10, 5000)
    settings = {**IDS, "batch_size": 64, "workers": 4, "shuffle": True}
    with Loader(topic.source(follow=True), **settings) as loader:
        batches = iter(loader)
        assert sorted(ids_until(batches, 15_010)) == topic.ids
        late = topic.append(1, 3)
        assert sorted(ids_until(batches, 3)) == late
    quiet = broker.topic(0, 0)
    with Loader(quiet.source(follow=True), batch_size=1, timeout=0.2) as loader:
        await_lull(iter(loader), f"{quiet.name}-0", f"{quiet.name}-1")


def test_following_fewer_partitions_than_ranks_is_an_error(broker):
    with pytest.raises(ShardingError, match="2 split.* for 3 ranks"):
        read_all(broker.topic(5, 5).source(follow=True), 3, steps=1, batch_size=1, **IDS)


def test_nothing_is_committed_even_with_a_group(broker):
    topic = broker.topic(10)
    source = topic.source({"group.id": topic.name, "auto.offset.reset": "earliest"})
    assert ids_of(read(source, batch_size=4, **IDS)[0]) == topic.ids
    groups = broker.admin.list_consumer_groups().result(60).valid
    assert topic.name not in [group.group_id for group in groups]


@each_mode
def test_an_unknown_topic_is_an_error_and_is_not_created(broker, follow):
    with pytest.raises(BridgeError, match='has no topic "missing"'):
        jars = client()
        read(sources.kafka(broker.servers, "missing", follow=follow, classpath=jars), batch_size=1)
    assert "missing" not in broker.admin.list_topics(timeout=60).topics


@each_mode
def test_a_topic_that_is_deleted_meanwhile_is_an_error(broker, follow):
    topic = broker.topic(1, 1)
    with Loader(topic.source(follow=follow), batch_size=1, prefetch=0, **IDS) as loader:
        batches = iter(loader)
        next(batches)
        topic.delete()
        broker.topic(0)  # A broker serves a topic's log until it turns to the next change.
        with pytest.raises(JavaError, match=f'has no topic "{topic.name}"'):
            list(batches)


def test_a_deleted_topic_is_an_error_while_another_is_busy(broker):
    busy, deleted = broker.topic(1), broker.topic(1)
    options = {"follow": True, "properties": LONGS, "classpath": client()}
    source = sources.kafka(broker.servers, [busy.name, deleted.name], **options)
    with Loader(source, batch_size=1, **IDS) as loader:
        batches = iter(loader)
        ids_until(batches, 2)
        deleted.delete()
        with pytest.raises(JavaError, match=f'has no topic "{deleted.name}"'):
            support.eventually(lambda: ids_until(batches, len(busy.append(0, 1))) is None, 120)


@each_mode
@pytest.mark.parametrize("size", [10, 100])
def test_a_topic_that_is_made_anew_meanwhile_gives_none_of_its_records(broker, follow, size):
    topic, seen = broker.topic(0), []
    for _ in range(5):
        topic.append(0, 10)
    # Each fetch has only the records of one append, and the worker rests between two batches.
    source = topic.source({"max.partition.fetch.bytes": 1}, follow=follow)
    with Loader(source, batch_size=10, prefetch=0, **IDS) as loader:
        batches = iter(loader)
        seen += ids_until(batches, 10)
        topic.made_anew(0).send(0, [(None, b"\xff" * 8)] * size)
        with pytest.raises(JavaError, match=f'"{topic.name}" was deleted and made anew'):
            for batch in batches:
                seen += batch["id"].tolist()
    assert seen == topic.ids[: len(seen)]


def java_source(topic, follow):
    source = topic.source(follow=follow)
    source._load()
    return jpype.JClass("org.pybridge.kafka.KafkaSource")(*arguments.to_java(source.args).values())


def test_a_log_that_ends_before_its_range_is_an_error(broker):
    """As after an unclean election, which one broker cannot hold."""
    topic = broker.topic(10)
    with closing(java_source(topic, follow=False)) as source:
        split = source.splits()[0]
        reader = source.open(split, str(source.start(split)).replace("0:10", "0:15", 1))
        assert [reader.next().offset() for _ in range(10)] == list(range(10))
        with pytest.raises(jpype.JException, match=f"{topic.name}-0 ends before offset 15"):
            reader.next()


def test_a_fetch_that_fails_after_its_reader_has_closed_is_no_error(broker):
    topic = broker.topic(10, 0)
    with closing(java_source(topic, follow=True)) as source:
        expired, live = source.splits()
        topic.expire(0, 5)
        reader = source.open(live, None)
        for _ in range(20):
            with closing(source.open(expired, None)):
                assert reader.next() is None  # It sends a fetch for both.
            topic.append(1, 1)
            support.eventually(reader.next, 120)


def private(owner, name):
    field = owner.getClass().getDeclaredField(name)
    field.setAccessible(True)
    return field


def test_records_that_come_while_a_broker_does_not_know_their_topic_are_not_lost(broker):
    """One broker is never behind with its metadata, so this takes the topic out of its answers."""
    known, hidden = broker.topic(0), broker.topic(0)
    both = sources.kafka(broker.servers, [known.name, hidden.name], follow=True, classpath=client())
    both._load()
    values = arguments.to_java(both.args).values()
    with closing(jpype.JClass("org.pybridge.kafka.KafkaSource")(*values)) as source:
        polling, waiting = (source.open(f"{one.name}-0", None) for one in (known, hidden))
        own = private(source, "client").get(source)
        ids, consumer = (private(own, name).get(own) for name in ("ids", "consumer"))
        topics = private(ids, "topics").get(ids)
        private(ids, "topics").set(ids, jpype.java.util.List.of(known.name))
        private(ids, "ids").get(ids).remove(hidden.name)
        hidden.append(0, 10)
        support.eventually(lambda: polling.next() is None and consumer.paused().size(), 120)
        private(ids, "topics").set(ids, topics)
        private(ids, "outdated").get(ids).set(True)
        hidden.append(0, 1)
        records = []
        support.eventually(lambda: records.append(waiting.next()) or records[-1], 120)
        assert records[-1].offset() == 0


def test_the_users_interceptors_reach_the_client(broker):
    with pytest.raises(BridgeError, match="no.Such"):
        broker.topic(0).source({"interceptor.classes": ["no.Such"]})


@each_mode
def test_no_broker_in_reach_is_a_prompt_error(follow):
    options = {"properties": {"default.api.timeout.ms": 300}, "classpath": client()}
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        servers = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(BridgeError, match=f"No Kafka broker answered at {servers} within 300"):
            read(sources.kafka(servers, "clicks", follow=follow, **options), batch_size=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"servers": 9092}, "servers must be a string"),
        ({"servers": []}, "servers is empty"),
        ({"topics": ["a", None]}, "topics must be a string"),
        ({"topics": ""}, "topics is empty"),
        ({"follow": "yes"}, "follow must be True or False"),
        ({"properties": ["a=b"]}, "properties must be a dict"),
        ({"properties": {"client.id": None}}, "properties must be a dict"),
        ({"properties": {"enable.auto.commit": True}}, "commit=true. The offsets are kept in"),
        ({"properties": {"auto.offset.reset": "latest"}}, "starts at the earliest offset"),
        ({"properties": {"isolation.level": "read_uncommitted"}}, "Only committed records"),
        ({"properties": {"value.deserializer": "no.Such"}}, "no.Such could not be found"),
        ({"servers": "127.0.0.1"}, "Invalid url in bootstrap.servers"),
    ],
)
def test_bad_arguments_to_kafka_are_refused_with_the_reason(broker, change, message):
    given = {"servers": broker.servers, "topics": "clicks", "classpath": client()}
    with pytest.raises(BridgeError, match=message):
        sources.kafka(**given | change)


def with_login(topic, login):
    properties = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN", **LONGS}
    return sources.kafka(
        os.environ["PYBRIDGE_KAFKA_SASL_SERVERS"],
        topic.name,
        properties=properties | {"sasl.jaas.config": login},
        classpath=client(),
    )


def test_a_login_reaches_the_broker_and_no_state_or_pickle(broker, monkeypatch):
    topic, password = broker.topic(10), os.environ["PYBRIDGE_KAFKA_PASSWORD"]
    login = f'{PLAIN} required username="pybridge" password="{password}";'
    monkeypatch.setenv("LOGIN", login)
    literal, named = with_login(topic, login), with_login(topic, sources.env("LOGIN"))
    before, state = read(literal, steps=1, batch_size=4, **IDS)
    assert password not in f"{state} {literal} {pickle.dumps([literal, named])}"
    after, _ = read(pickle.loads(pickle.dumps(named)), state, batch_size=4, **IDS)
    assert ids_of(before, after) == topic.ids
    with pytest.raises(ValueError, match="lacks the value of 'sasl.jaas.config'"):
        read(pickle.loads(pickle.dumps(literal)), batch_size=4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('required username="pybridge" password="hunter2";', "Authentication failed"),
        ('required username="pybridge" password=my hunter2;', "cannot parse sasl.jaas.config"),
        ("hunter2;", "cannot parse sasl.jaas.config"),
    ],
)
def test_a_bad_login_is_an_error_that_does_not_show_it(broker, options, message):
    with pytest.raises(BridgeError, match=message) as caught:
        with_login(broker.topic(0), f"{PLAIN} {options}")
    assert "hunter2" not in f"{caught.value} {vars(caught.value)}"


@pytest.mark.parametrize("name", ["sasl.jaas.config", "ssl.keystore.key", "basic.auth.user.info"])
def test_a_pickle_leaves_out_a_whole_login(name):
    source = sources.kafka("127.0.0.1:9092", "clicks", follow=True, properties={name: "hunter2"})
    assert b"hunter2" not in pickle.dumps(source)


@pytest.mark.slow
def test_a_missing_client_is_named_and_an_older_one_serves(broker, tmp_path):
    topic = broker.topic(3, 2)
    script = f"""
        try:
            pybridge.sources.kafka("{broker.servers}", "{topic.name}")
        except ValueError as error:
            print(error)
        jars = "{support.deps("oldKafka")}"
        source = pybridge.sources.kafka("{broker.servers}", "{topic.name}", classpath=jars)
        with pybridge.Loader(source, batch_size=9) as loader:
            print([batch["offset"].tolist() for batch in loader])
    """
    advice, offsets = support.run_script(tmp_path, script, deadline=240).stdout.splitlines()
    assert 'classpath="org.apache.kafka:kafka-clients:' in advice
    assert offsets == "[[0, 1, 2, 0, 1]]"
