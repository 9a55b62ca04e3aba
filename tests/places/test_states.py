"""Which states may go on where, and how large they are."""

import itertools
import json
import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pybridge import Loader, ShardingError, sources
from pybridge._jvm import runtime
from pybridge._loader import saved_state

from .. import support
from ..distributed.test_distributed import launch, reports
from .ranks import ids_of, ranges, read, read_all

STREAMS = sources.java("fixtures.Splits::stream", splits=ranges(*[60] * 10))
SHUFFLED = {"batch_size": 8, "shuffle": True, "shuffle_buffer": 50}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    file = tmp_path_factory.mktemp("states") / "ids.parquet"
    pq.write_table(pa.table({"id": range(600)}), file, row_group_size=70)
    return sources.parquet(file)


def test_one_rank_of_splits_cannot_say_what_other_ranks_have_left():
    _, states = read_all(STREAMS, 2, steps=3, **SHUFFLED)
    with pytest.raises(ShardingError, match="list of the states of all 2 ranks"):
        read_all(STREAMS, 3, states[0], **SHUFFLED)


def test_uneven_ranks_of_a_table_need_the_list_for_other_ranks(table):
    _, states = read_all(table, 2, steps=[1, 5], even=False, **SHUFFLED)
    with pytest.raises(ShardingError, match="list of the states of all 2 ranks"):
        read(table, states[0], even=False, **SHUFFLED)


def test_a_plain_stream_refuses_other_ranks_and_names_splits():
    plain = sources.java("fixtures.Splits::stream", ["0-100"])
    before, states = read_all(plain, 2, steps=[2, 3], batch_size=8)
    with pytest.raises(ShardingError, match="give it splits="):
        read_all(plain, 3, states, batch_size=8)
    after, _ = read_all(plain, 2, states, batch_size=8)
    assert sorted(ids_of(*before, *after)) == list(range(100))


@pytest.mark.parametrize("counted", [True, False])
def test_a_list_that_lacks_a_rank_is_refused(table, counted):
    source = table if counted else STREAMS
    _, states = read_all(source, 3, steps=2, **SHUFFLED)
    with pytest.raises(ValueError, match="lacks the state of rank 2"):
        read(source, states[:2], **SHUFFLED)


def test_a_list_with_one_rank_twice_is_refused():
    _, states = read_all(STREAMS, 2, steps=2, **SHUFFLED)
    with pytest.raises(ValueError, match="lacks the state of rank 1"):
        read(STREAMS, [states[0], states[0]], **SHUFFLED)


def test_a_list_that_mixes_steps_of_even_ranks_is_refused(table):
    _, states = read_all(table, 2, steps=[2, 3], **SHUFFLED)
    with pytest.raises(ValueError, match="mixes steps"):
        read(table, states, **SHUFFLED)


def test_a_list_that_mixes_two_runs_is_refused():
    _, first = read_all(STREAMS, 2, steps=2, **SHUFFLED)
    _, second = read_all(STREAMS, 2, first, steps=2, workers=2, **SHUFFLED)
    with pytest.raises(ValueError, match="mixes states from different runs"):
        read(STREAMS, [first[0], second[1]], **SHUFFLED)


def test_a_list_with_a_state_of_other_data_or_a_damaged_one_is_refused(table):
    _, states = read_all(STREAMS, 2, steps=2, **SHUFFLED)
    _, others = read_all(STREAMS, 2, steps=2, seed=1, **SHUFFLED)
    with pytest.raises(ValueError, match="saved with seed=1"):
        read(STREAMS, [states[0], others[1]], **SHUFFLED)
    with pytest.raises(ValueError, match="another data set"):
        read(table, states, **SHUFFLED)
    with pytest.raises(ValueError, match="damaged"):
        read(STREAMS, [states[0], states[1] | {"checksum": states[1]["checksum"][:-1]}], **SHUFFLED)
    with pytest.raises(ValueError, match="damaged"):
        read(STREAMS, [], **SHUFFLED)


def test_a_list_from_between_epochs_starts_the_next_on_any_ranks():
    _, states = read_all(STREAMS, 2, **SHUFFLED)
    batches, after = read_all(STREAMS, 3, states, **SHUFFLED)
    assert sorted(ids_of(*batches)) == list(range(600))
    assert {state["epoch"] for state in after} == {2}


def test_a_loader_that_has_loaded_a_list_pickles_with_every_rank():
    _, states = read_all(STREAMS, 2, steps=2, **SHUFFLED)
    with Loader(STREAMS, rank=1, world_size=2, even=False, **SHUFFLED) as loader:
        loader.load_state_dict(states)
        with pickle.loads(pickle.dumps(loader)) as twin:
            found = [batch["id"].tolist() for batch in twin]
    own, _ = read(STREAMS, states[1], rank=1, world_size=2, **SHUFFLED)
    assert found == [batch["id"] for batch in own]


def test_the_saved_epoch_keeps_its_places_whatever_interleave_is_now(table):
    whole, _ = read(table, interleave=5, **SHUFFLED)
    _, state = read(table, steps=9, interleave=5, **SHUFFLED)
    assert read(table, state, interleave=2, **SHUFFLED)[0] == whole[9:]


def test_a_rank_that_had_not_begun_reads_in_the_order_of_the_others(table):
    before, states = read_all(table, 2, steps=[0, 5], even=False, interleave=5, **SHUFFLED)
    after, _ = read_all(table, 2, states, even=False, interleave=2, **SHUFFLED)
    assert sorted(ids_of(*before, *after)) == list(range(600))


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_rank_that_has_finished_an_epoch_leaves_its_order_behind(table, ranks):
    uneven = SHUFFLED | {"even": False}
    _, states = read_all(table, 3, steps=2, interleave=5, **uneven)
    _, states = read_all(table, 2, states, **uneven)
    before, states[1] = read(table, states[1], 5, rank=1, world_size=2, **uneven)
    after, _ = read_all(table, ranks, states, **uneven)
    assert sorted(ids_of(before, *after)) == list(range(600))


def test_a_list_of_ranks_that_have_all_finished_starts_the_next_epoch(table):
    uneven = SHUFFLED | {"even": False}
    _, states = read_all(table, 2, steps=[None, 3], **uneven)
    _, states = read_all(table, 2, states, steps=[0, None], **uneven)
    assert read(table, states, 0, **uneven)[1]["epoch"] == 1


def test_a_state_taken_with_no_jvm_in_reach_goes_on_with_other_workers(table, monkeypatch):
    settings = {"batch_size": 8, "shuffle": True}
    with Loader(table, interleave=7, **settings) as loader:
        before = [batch["id"].tolist() for batch in itertools.islice(loader, 9)]
        with monkeypatch.context() as forked:
            forked.setattr(runtime, "unavailable", "as in a forked child")
            state = loader.state_dict()
    after, _ = read(table, state, workers=2, **settings)
    assert sorted(sum(before, ids_of(after))) == list(range(600))


def test_uneven_ranks_with_released_states_from_different_epochs_keep_one_order(table):
    uneven = SHUFFLED | {"even": False, "world_size": 2}
    states = [
        read(table, None, steps, rank=rank, interleave=1, **uneven)[1]
        for rank, steps in enumerate([None, 3])
    ]
    found = []
    for rank, state in enumerate(states):
        state["format"] = 2
        state["checksum"] = saved_state._checksum(state)
        with Loader(table, rank=rank, **uneven) as loader:
            loader.load_state_dict(state)
            for _ in range(state["epoch"], 2):
                last = support.ids(loader)
        found += last
    assert sorted(found) == list(range(600))


@pytest.mark.slow
def test_ranks_that_were_apart_go_on_evenly_from_the_list(tmp_path):
    _, states = read_all(STREAMS, 2, steps=[2, 4], batch_size=10, even=False)
    body = f"""
        from tests import support
        splits = {ranges(*[60] * 10)}
        source = pybridge.sources.java("fixtures.Splits::stream", splits=splits)
        with pybridge.Loader(source, classpath=support.FIXTURES, batch_size=10) as loader:
            loader.load_state_dict({states})
            report(ids=support.ids(loader))
    """
    launch(tmp_path, body)
    first, second = (facts["ids"] for facts in reports(tmp_path))
    assert len(first) == len(second)
    assert sorted(first + second) == [*range(20, 60), *range(100, 600)]


@pytest.mark.parametrize("kind", ["counted", "filter", "splits"])
@pytest.mark.slow
def test_a_state_does_not_grow_with_each_resume(tmp_path, kind):
    pq.write_table(pa.table({"id": range(200_000)}), tmp_path / "ids.parquet")
    source = sources.parquet(tmp_path)
    source = source.filter("fixtures.Splits::keep") if kind == "filter" else source
    if kind == "splits":
        source = sources.java("fixtures.Splits::stream", splits=ranges(*[1000] * 200))
    states, sizes = None, []
    for ranks in [3, 2] * 6:
        settings = {"workers": 2, "batch_size": 100, "shuffle": True, "shuffle_buffer": 1024}
        _, states = read_all(source, ranks, states, steps=14, **settings)
        sizes.append(len(json.dumps(states)))
    assert sizes[10] <= 1.05 * sizes[2]
