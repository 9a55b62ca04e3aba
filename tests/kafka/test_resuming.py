"""Resumes, while the topic grows, expires and is compacted."""

import json
import random

import pytest

from pybridge import JavaError, Loader, Mix, ShardingError
from tests import support
from tests.places.ranks import ids_of, read, read_all

from .topics import COMPACTED, IDS, ids_until

SHUFFLED = {"shuffle": True, "shuffle_buffer": 300}
each_mode = pytest.mark.parametrize("follow", [False, True], ids=["finite", "follow"])


@each_mode
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_any_ranks_and_workers_neither_repeat_nor_lose_a_row(broker, follow, seed):
    draw = random.Random(seed)
    topic = broker.topic(1500, 400, 900, 2500)
    settings = {**IDS, **(SHUFFLED if seed else {}), "even": False}
    ids, seen, states = list(topic.ids), [], None
    for leg in range(3):
        shape = {"workers": draw.randint(1, 3), "batch_size": draw.choice([7, 30])}
        source = topic.source(follow=follow)
        batches, states = read_all(source, draw.randint(1, 3), states, 4, **settings, **shape)
        seen += ids_of(*batches)
        # A finite read keeps the ends that it began with, and takes new partitions whole.
        ids += topic.append(leg, 100) * follow
        topic.grow(5 + leg)
        ids += topic.append(4 + leg, 150)
    with Loader(topic.source(follow=follow), batch_size=50, **settings) as loader:
        loader.load_state_dict(states)
        seen += ids_until(iter(loader), len(ids) - len(seen)) if follow else support.ids(loader)
    assert sorted(seen) == sorted(ids)


def test_a_later_call_resumes_with_the_same_batches_and_its_next_epoch_has_the_new_rows(broker):
    topic = broker.topic(700, 500, 90)
    settings = {"batch_size": 32, "workers": 2, **SHUFFLED, **IDS}
    whole, _ = read(topic.source(), **settings)
    before, state = read(topic.source(), steps=11, **settings)
    topic.append(2, 40)
    with Loader(topic.source({"max.poll.records": 50}), **settings) as loader:
        loader.load_state_dict(state)
        assert ids_of(before) + support.ids(loader) == ids_of(whole)
        assert sorted(support.ids(loader)) == topic.ids


def test_ranks_whose_calls_saw_other_ends_resume_together(broker):
    topic = broker.topic(50, 50)
    settings = {"batch_size": 10, "even": False, **IDS}
    first, state0 = read(topic.source(), steps=1, rank=0, world_size=2, **settings)
    topic.append(1, 20)
    second, state1 = read(topic.source(), steps=1, rank=1, world_size=2, **settings)
    rest, _ = read(topic.source(), [state0, state1], **settings)
    assert sorted(ids_of(first, second, rest)) == topic.ids


def test_a_state_of_another_topic_is_refused(broker):
    _, state = read(broker.topic(20).source(), steps=1, batch_size=5, **IDS)
    with pytest.raises(ValueError, match="with other args"):
        read(broker.topic(20).source(), state, batch_size=5, **IDS)


@each_mode
def test_rows_that_expire_before_they_are_read_are_an_error(broker, follow):
    topic = broker.topic(100)
    _, state = read(topic.source(follow=follow), steps=1, batch_size=10, **IDS)
    topic.expire(0, 60)
    with pytest.raises(JavaError, match=f"{topic.name}-0 starts at offset 60, so the records"):
        read(topic.source(follow=follow), state, 1, batch_size=10, **IDS)
    anew, _ = read(topic.source(follow=follow), steps=4, batch_size=10, **IDS)
    assert ids_of(anew) == topic.ids[60:]


@each_mode
def test_rows_that_expire_after_they_were_trained_on_are_no_error(broker, follow):
    topic = broker.topic(5000)
    earlier = topic.source(follow=follow)
    _, state = read(earlier, steps=4, batch_size=1000, **IDS)
    topic.expire(0, 2000)
    for source in earlier, topic.source(follow=follow):
        assert ids_of(read(source, state, 1, batch_size=1000, **IDS)[0]) == topic.ids[4000:]


@each_mode
def test_compaction_is_no_loss_but_a_window_that_it_changes_is_an_error(broker, follow):
    topic = broker.topic(0, config=COMPACTED)
    # The values are all the same, so that only the offsets can tell.
    topic.send(0, [(str(key), bytes(8)) for key in range(1000)])
    settings = {"batch_size": 10, **SHUFFLED, **IDS}
    _, state = read(topic.source(follow=follow), steps=2, **settings)
    topic.send(0, [(str(key), bytes(8)) for key in range(100, 110)])
    topic.compact(lambda offsets: offsets[:990] == [*range(100), *range(110, 1000)])
    with pytest.raises(ShardingError, match="not the ones that came before"):
        read(topic.source(follow=follow), state, 1, **settings)


@pytest.mark.slow
def test_a_followed_window_that_compaction_shortens_is_an_error_with_no_later_record(broker):
    topic = broker.topic(0, config={**COMPACTED, "cleanup.policy": "delete"})
    topic.send(0, [(str(number % 5), bytes(8)) for number in range(3000)])
    source, settings = topic.source(follow=True), {"batch_size": 10, **SHUFFLED, **IDS}
    # The second window's readers pass over rows before it.
    states = [read(source, steps=steps, **settings)[1] for steps in (2, 32)]
    topic.begin_compaction()
    topic.compact(lambda offsets: len(offsets) < 200)
    for state in states:
        with pytest.raises(ShardingError, match="not the ones that came before"):
            read(source, state, 1, **settings)
    late = topic.append(0, 900)
    waived, _ = read(source, states[0] | {"order": "any"}, 60, **settings)
    assert set(ids_of(waived)) & set(late)


@pytest.mark.parametrize("twice", [False, True], ids=["once", "twice"])
@pytest.mark.slow
def test_a_packed_window_that_compaction_shortens_is_an_error_too(broker, twice):
    topic = broker.topic(0, config={**COMPACTED, "cleanup.policy": "delete"})
    topic.send(0, [(str(number % 5), bytes(8)) for number in range(3000)])
    raw = {"value.deserializer": "org.apache.kafka.common.serialization.ByteArrayDeserializer"}
    source = topic.source(raw, follow=True).pack("value", 16)
    if twice:
        source = source.filter("fixtures.Splits::isWhole").pack("value", 16)
    settings = {"batch_size": 10, "timeout": 120, **SHUFFLED}
    _, state = read(source, steps=2, **settings)
    topic.begin_compaction()
    topic.compact(lambda offsets: len(offsets) < 200)
    with pytest.raises(ShardingError, match="not the ones that came before"):
        read(source, state, 1, **settings)


@each_mode
def test_a_topic_that_was_made_anew_refuses_the_state(broker, follow):
    topic = broker.topic(100)
    earlier = topic.source(follow=follow)
    _, state = read(earlier, steps=1, batch_size=10, **IDS)
    anew = topic.made_anew(200)
    for source in earlier, anew.source(follow=follow):
        with pytest.raises(JavaError, match=f'"{topic.name}" was deleted and made anew'):
            read(source, state, 1, batch_size=10, **IDS)
    assert ids_of(read(anew.source(follow=follow), steps=1, batch_size=200, **IDS)[0]) == anew.ids


def test_a_mix_of_a_followed_and_a_finite_topic_resumes(broker):
    live, archive = broker.topic(400, 200), broker.topic(70, 30)
    settings = {"batch_size": 10, "drop_last": True, "shuffle": True, "shuffle_buffer": 50, **IDS}

    def run(steps, state=None):
        both = [live.source(follow=True), archive.source()]
        with Mix([Loader(source, **settings) for source in both], [3, 1]) as mix:
            if state:
                mix.load_state_dict(state)
            return ids_until(iter(mix), 10 * steps), json.loads(json.dumps(mix.state_dict()))

    before, state = run(53)
    live.append(1, 300)
    after, _ = run(67, state)
    assert sorted(one for one in before + after if one in live.ids) == live.ids
    archived = [one for one in before + after if one in archive.ids]
    assert [sorted(archived[start : start + 100]) for start in (0, 100, 200)] == [archive.ids] * 3
