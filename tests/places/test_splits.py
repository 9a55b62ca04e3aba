"""``splits=`` and ``SplitSource``."""

import pickle
from pathlib import Path

import jpype
import pytest

from pybridge import BridgeError, JavaError, Loader, ShardingError, sources

from .ranks import ids_of, ranges, read, read_all

DRAW = "fixtures.Splits::draw"


@pytest.fixture
def counts():
    java = jpype.JClass("fixtures.Splits")
    java.reset()
    yield java
    assert java.OPEN.get() == 0


def streams(*sizes, method="stream", args=()):
    return sources.java(f"fixtures.Splits::{method}", args, splits=ranges(*sizes))


def files(folder, *contents):
    folder.mkdir(exist_ok=True)
    for number, lines in enumerate(contents):
        (folder / f"{number}.txt").write_text("".join(f"{line}\n" for line in lines))
    return sources.java("fixtures.Splits::lines", splits=sorted(folder.glob("*.txt")))


def test_a_method_gets_each_split_and_then_the_args():
    batches, _ = read(streams(3, 0, 2, method="shifted", args=[100]), batch_size=4)
    assert batches == [{"id": [100, 101, 102, 103]}, {"id": [104]}]


def test_args_go_to_the_constructor_of_a_method_that_is_not_static():
    source = sources.java("fixtures.Splits$Scaled::read", [10], splits=ranges(2, 1))
    assert ids_of(read(source, batch_size=2)[0]) == [0, 10, 20]


def test_the_splits_type_chooses_among_overloads(tmp_path):
    assert ids_of(read(files(tmp_path, [5, 6], [7]), batch_size=2)[0]) == [5, 6, 7]
    numbers = sources.java("fixtures.Splits::lines", splits={2, 1})
    assert ids_of(read(numbers, batch_size=2)[0]) == [0, 0, 1]


def test_a_source_in_splits_pickles_and_has_a_schema_but_no_count():
    source = pickle.loads(pickle.dumps(streams(2, 2).map(DRAW)))
    assert (source.schema(), source.count()) == ({"id": "int64", "drawn": "int64"}, None)
    assert ids_of(read(source, batch_size=3)[0]) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("name", "splits", "problem"),
    [
        ("fixtures.Splits::stream", [], "splits is empty"),
        ("fixtures.Splits::stream", "0-3", "must be a list"),
        ("fixtures.Splits::stream", Path("logs"), "must be a list"),
        ("fixtures.Splits::stream", ["0-3", 7], r"splits\[1\] is int, which does not fit"),
        ("fixtures.Splits::keep", ["0-3"], "must take a split and return examples"),
        ("fixtures.Splits::shifted", ["0-3"], r"takes args \(\) after the split"),
        ("fixtures.Splits", ["0-3"], "splits go to a method"),
    ],
)
def test_splits_that_cannot_be_read_are_refused(name, splits, problem):
    with pytest.raises(BridgeError, match=problem):
        read(sources.java(name, splits=splits), batch_size=2)


def test_no_rank_reads_or_maps_what_another_trains_on(counts):
    batches, _ = read_all(streams(*[50] * 7).map(DRAW), 3, workers=2, batch_size=16, shuffle=True)
    assert sorted(ids_of(*batches)) == list(range(350))
    assert (counts.READ.get(), counts.MAPPED.get(), counts.OPENED.get()) == (350, 350, 7)


@pytest.mark.parametrize(("interleave", "places"), [(None, 4), (1, 1), (9, 9)])
def test_a_window_is_filled_from_several_splits_at_once(counts, interleave, places):
    settings = {"shuffle": True, "shuffle_buffer": 900, "interleave": interleave}
    batches, _ = read(streams(*[1800] * 12), batch_size=300, **settings)
    assert len({one // 1800 for one in batches[0]["id"]}) == places == counts.MOST_OPEN.get()
    assert sorted(ids_of(batches)) == list(range(21600))


@pytest.mark.parametrize("method", ["stream", "flattened"])
def test_a_late_resume_opens_only_the_open_split_and_maps_no_row_again(counts, method):
    source = streams(*[100] * 10, method=method).map(DRAW)
    _, state = read(source, steps=93, batch_size=10)
    counts.reset()
    assert ids_of(read(source, state, batch_size=10)[0]) == list(range(930, 1000))
    assert (counts.OPENED.get(), counts.READ.get(), counts.MAPPED.get()) == (1, 100, 70)


def test_a_late_shuffled_resume_maps_only_its_window_again(counts):
    source, settings = streams(*[500] * 20).map(DRAW), {"shuffle": True, "shuffle_buffer": 600}
    before, state = read(source, steps=91, batch_size=100, **settings)
    counts.reset()
    after, _ = read(source, state, batch_size=100, **settings)
    assert sorted(ids_of(before, after)) == list(range(10_000))
    assert (counts.OPENED.get(), counts.MAPPED.get()) == (4, 1000)


@pytest.mark.parametrize("name", ["fixtures.Splits$Seeking", "fixtures.Splits::seeking"])
def test_a_split_source_resumes_near_its_position(counts, name):
    source = sources.java(name, [ranges(100_000)])
    _, state = read(source, steps=90, batch_size=1000)
    assert 0 < counts.ASKED.get() < 200
    counts.reset()
    assert ids_of(read(source, state, batch_size=1000)[0]) == list(range(90_000, 100_000))
    assert counts.READ.get() == 10_000


def test_a_split_source_refuses_the_state_if_a_split_is_gone():
    _, state = read(sources.java("fixtures.Splits$Seeking", [ranges(9, 9)]), steps=1, batch_size=4)
    other = sources.java("fixtures.Splits$Seeking", [ranges(9, 8)])
    with pytest.raises(ShardingError, match="splits are not those that the state was saved with"):
        read(other, state | {"args": "any"}, batch_size=4)


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_resume_picks_up_a_split_sources_new_splits_wherever_they_stand(ranks):
    old, new = ranges(40, 40, 40, 40, 40)[1::2], ranges(40, 40, 40, 40, 40)
    settings = {"batch_size": 7, "shuffle": True, "shuffle_buffer": 10}
    first, states = read_all(sources.java("fixtures.Splits$Seeking", [old]), 2, None, 2, **settings)
    grown, states = (
        sources.java("fixtures.Splits$Seeking", [new]),
        [s | {"args": "any"} for s in states],
    )
    second, states = read_all(grown, ranks, states, [1, 0, 1][:ranks], **settings)
    third, _ = read_all(grown, 1, states, **settings)
    assert sorted(ids_of(*first, *second, *third)) == list(range(200))


def test_other_splits_refuse_the_state():
    _, state = read(streams(9, 9), steps=1, batch_size=4)
    with pytest.raises(ValueError, match="other args"):
        read(streams(9, 9, 9), state, batch_size=4)
    with pytest.raises(ValueError, match="saved with 2 splits, and this loader has 3"):
        read(streams(9, 9, 9), state | {"args": "any"}, batch_size=4)


@pytest.mark.parametrize("order", [{}, {"shuffle": True}, {"shuffle": True, "shuffle_buffer": 20}])
@pytest.mark.parametrize("lines", [range(1, 100), range(99, -1, -1), range(10)])
def test_a_split_that_has_changed_before_the_place_is_an_error(tmp_path, order, lines):
    _, state = read(files(tmp_path, range(100)), steps=5, batch_size=10, **order)
    with pytest.raises(ShardingError, match="not the ones that came before the state was saved"):
        read(files(tmp_path, lines), state, batch_size=10, **order)
    batches, _ = read(files(tmp_path, lines), state | {"order": "any"}, batch_size=10, **order)
    assert len(ids_of(batches)) == max(len(lines) - 50, 0)


def test_a_resume_gives_maps_the_types_of_an_unbroken_run():
    _, state = read(streams(40, method="loose"), steps=2, batch_size=10)
    rest, _ = read(streams(40, method="loose"), state, batch_size=10)
    assert rest == [{"x": [None] * 10}] * 2


def test_a_source_that_reuses_one_map_resumes_with_the_right_row():
    _, state = read(streams(40, 40, method="reusing"), steps=5, batch_size=10)
    assert ids_of(read(streams(40, 40, method="reusing"), state, batch_size=10)[0]) == list(
        range(50, 80)
    )


def test_a_map_that_fails_names_the_example_and_its_split(counts):
    source = streams(10, 10).map("fixtures.Splits::refuse", [13])
    with pytest.raises(JavaError, match='failed on example 3 of the split "10-20"'):
        read(source, batch_size=4)


def test_a_split_that_fails_does_so_after_the_batches_before_it(counts):
    with Loader(streams(10, 10, method="failing", args=[13]), batch_size=4) as loader:
        batches = iter(loader)
        assert [next(batches)["id"].tolist()[0] for _ in range(3)] == [0, 4, 8]
        with pytest.raises(JavaError, match="a bad line"):
            next(batches)


@pytest.mark.parametrize("method", ["stream", "flattened"])
def test_an_abandoned_epoch_closes_every_open_split(counts, method):
    settings = {"shuffle": True, "shuffle_buffer": 1024, "workers": 2}
    read(streams(*[9000] * 12, method=method), steps=3, batch_size=8, **settings)
    assert counts.MOST_OPEN.get() == 8


@pytest.mark.parametrize(
    ("source", "settings", "problem"),
    [
        (streams(3), {"interleave": 2}, "Pass shuffle=True too"),
        (streams(3), {"interleave": 0, "shuffle": True}, "interleave must be"),
        (
            sources.java("fixtures.Splits::stream", ["0-3"]),
            {"interleave": 2, "shuffle": True},
            "no splits to",
        ),
    ],
)
def test_an_interleave_that_cannot_apply_is_refused(source, settings, problem):
    with pytest.raises(ValueError, match=problem):
        read(source, batch_size=2, **settings)
