"""map and filter on sources of objects."""

from itertools import accumulate, islice

import pytest

from pybridge import Field, JavaError, Loader, ShardingError, java_class, sources
from tests import support

SOURCE = """
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.*;
import java.util.random.RandomGenerator;
import java.util.stream.*;
import org.pybridge.Shard;

public class Steps {
  record Raw(long id, Thread unfit) {}
  record Tagged(long id, Set<Object> tags) {}
  record Out(long id, Long bad) {}
  record Noisy(long id, long noise, long more) {}

  public static final Queue<Long> MAPPED = new ConcurrentLinkedQueue<>();
  public static final CountDownLatch DROPPING = new CountDownLatch(1);

  static Stream<Raw> raws(int count) {
    return LongStream.range(0, count).mapToObj(n -> new Raw(n, Thread.currentThread()));
  }
  static Stream<Raw> unsized(int count) { return raws(count).flatMap(Stream::of); }
  static Stream<Raw> swapped(int count) {
    return raws(count).map(raw -> raw.id == 9 ? new Raw(-9, null) : raw);
  }
  static List<Raw> shards(Shard shard, int count) { return shard.select(raws(count).toList()); }
  static Stream<Raw> careless(Shard shard, int count) { return raws(count); }
  static Stream<Raw> endless() { return Stream.generate(() -> new Raw(0, null)); }
  static List<Object> given(List<Object> examples) { return examples; }
  static List<Tagged> tagged(List<Object> tags) {
    return List.of(new Tagged(1, new LinkedHashSet<>(tags)));
  }
  static Stream<Path> paths(List<String> names) { return names.stream().map(Path::of); }

  record Stamped(long id, java.time.Instant readAt) {}
  static Stream<Stamped> stamped(int first) {
    return LongStream.range(first, 99).mapToObj(n -> new Stamped(n, java.time.Instant.now()));
  }
  static Out unstamped(Stamped one) { return new Out(one.id, 0L); }

  public static final class Download {
    private final long id;
    private boolean used;
    Download(long id) { this.id = id; }
    public long getId() { return id; }
    public long getBody() { long body = used ? -1 : id; used = true; return body; }
  }
  static Stream<Download> downloads(int first) {
    return LongStream.range(first, 99).mapToObj(Download::new);
  }
  static Out body(Download one) { return new Out(one.getBody(), 0L); }

  static final class Counter { long id; }
  static Stream<Counter> reused(int count) {
    Counter one = new Counter();
    return Stream.of(0).flatMap(zero -> Stream.generate(() -> one).limit(count).peek(c -> c.id++));
  }
  private final Counter sum = new Counter();
  Counter add(Counter one) { sum.id += one.id; return sum; }

  static boolean multiple(Raw raw, int of) { return raw.id % of == 0; }
  static boolean never(Raw raw) { DROPPING.countDown(); return false; }
  static Out out(Raw raw) {
    MAPPED.add(raw.id);
    return new Out(raw.id, raw.id == 42 ? null : raw.id);
  }
  static Optional<Out> even(Out out) { return Optional.of(out).filter(own -> own.id % 2 == 0); }
  static Noisy noisy(Raw raw, RandomGenerator random) {
    return new Noisy(raw.id, random.nextLong(), 0);
  }
  static Noisy more(Noisy row, RandomGenerator random) {
    return new Noisy(row.id, row.noise, random.nextLong());
  }
  static Raw fail(Raw raw) throws Exception {
    if (raw.id == 42) throw new java.io.IOException("no luck");
    return raw;
  }
  public static final class Broken { public int getId() { throw new IllegalStateException("no"); } }
  static Broken broken(Raw raw) { return new Broken(); }
  static Raw none(Raw raw) { return null; }
  static double half(double x) { return x / 2; }
  static boolean present(Object example) { return example != null; }
  static String name(Path path) { return path.getFileName().toString(); }

  private final long offset;
  public Steps(long offset) { this.offset = offset; }
  Map<String, Long> shift(Raw raw) { return Map.of("id", raw.id + offset); }
}
"""


class Steps:
    """Names the methods of that class."""

    def __init__(self, path):
        self.path = path

    def __getattr__(self, name):
        return f"{self.path}::{name}"


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    path = tmp_path_factory.mktemp("steps") / "Steps.java"
    path.write_text(SOURCE)
    return Steps(path)


def table(source, columns=("id",), **options):
    with Loader(source, **{"batch_size": 4, "fields": list(columns), **options}) as loader:
        lists = ([batch[name].tolist() for name in columns] for batch in loader)
        return [row for own in lists for row in zip(*own, strict=True)]


def ids(source, **options):
    return [row[0] for row in table(source, **options)]


def on_ranks(count):
    return [{"rank": rank, "world_size": count, "even": False} for rank in range(count)]


@pytest.mark.parametrize("method", ["raws", "unsized", "shards"])
@pytest.mark.slow
def test_filters_and_maps_of_a_stream_apply_in_their_order(steps, method):
    source = sources.java(getattr(steps, method), [100]).filter(steps.multiple, [3])
    assert ids(source) == list(range(0, 100, 3))
    assert ids(source.map(steps.out).map(steps.even)) == list(range(0, 100, 6))
    assert ids(source.map(steps.shift, [1000])) == list(range(1000, 1100, 3))
    assert ids(source.filter(steps.never)) == []


def test_the_schema_is_that_of_the_last_result(steps):
    source = sources.java(steps.raws, [10])
    assert list(source.schema()) == ["id", "unfit"]
    assert source.map(steps.out).map(steps.even).schema() == {"id": "int64", "bad": "int64"}
    assert source.map(steps.out).count() is None


def test_no_rank_computes_what_another_trains_on(steps):
    mapped = java_class(steps.path).MAPPED
    for options in on_ranks(3):
        mapped.clear()
        found = ids(sources.java(steps.raws, [300]).map(steps.out), **options)
        assert found == list(mapped) == list(range(options["rank"], 300, 3))


def opening(source, rank, **options):
    with Loader(source, batch_size=2, rank=rank, world_size=2, even=False, **options) as loader:
        batches = iter(loader)
        next(batches)
        return str(loader._position.current.trail.findings("SETTINGS")[1])


@pytest.mark.slow
def test_ranks_compare_the_objects_that_go_to_the_methods(steps):
    same, other = (sources.java(method, [99]) for method in (steps.raws, steps.swapped))
    for step in (lambda s: s.map(steps.noisy), lambda s: s.filter(steps.multiple, [3])):
        found = [opening(step(s), n, fields=["id"]) for s, n in [(same, 0), (same, 1), (other, 1)]]
        assert found[0] == found[1] != found[2]
    sets = [sources.java(steps.tagged, [own]).filter(steps.present) for own in ([1, 2], [2, 1])]
    assert opening(sets[0], 0) == opening(sets[1], 0)
    lists = [["/a/x", "/a/y"], ["/b/x", "/b/y"], ["/a/y", "/a/x"]]
    found = [opening(sources.java(steps.paths, [own]).map(steps.name), 0) for own in lists]
    assert found[0] == found[1] != found[2]


@pytest.mark.parametrize(("method", "step"), [("stamped", "unstamped"), ("downloads", "body")])
def test_comparing_uses_nothing_up_and_passes_over_the_time_of_reading(steps, method, step):
    same, other = (
        sources.java(getattr(steps, method), [first]).map(getattr(steps, step)) for first in (0, 1)
    )
    assert opening(same, 0) == opening(same, 1) != opening(other, 1)
    assert ids(same, **on_ranks(2)[1]) == list(range(1, 99, 2))


def test_a_stream_and_a_map_may_each_reuse_one_object(steps):
    source = sources.java(steps.reused, [100]).map(steps.add, [0])
    assert ids(source) == list(accumulate(range(1, 101)))


@pytest.mark.slow
def test_random_numbers_depend_on_the_seed_the_epoch_and_the_place(steps):
    def noise(method, **options):
        source = sources.java(method, [60]).filter(steps.multiple, [2])
        return table(source.map(steps.noisy).map(steps.more), ["id", "noise", "more"], **options)

    rows = noise(steps.raws)
    assert len({value for row in rows for value in row[1:]}) == 60
    assert sorted(noise(steps.raws, shuffle=True, batch_size=7)) == rows
    assert sorted(row for own in on_ranks(3) for row in noise(steps.unsized, **own)) == rows
    assert sorted(noise(steps.shards, workers=3)) == rows
    assert not set(noise(steps.raws, seed=1)) & set(rows)
    with Loader(sources.java(steps.raws, [4]).map(steps.noisy), batch_size=4) as loader:
        first, second = (next(iter(loader))["noise"].tolist() for _ in range(2))
    assert not set(first) & set(second)


def test_random_numbers_do_not_hide_a_source_that_ignores_its_shard(steps):
    with pytest.raises(ShardingError, match=r"without calling shard\.index"):
        ids(sources.java(steps.careless, [9]).map(steps.noisy), workers=2)


@pytest.mark.parametrize(("method", "workers"), [("unsized", 1), ("shards", 2)])
def test_a_resume_repeats_a_maps_random_numbers_exactly(steps, method, workers):
    source = sources.java(getattr(steps, method), [200]).filter(steps.multiple, [3])
    options = {"batch_size": 4, "shuffle": True, "shuffle_buffer": 10, "workers": workers}

    def noise(batches):
        return [batch["noise"].tolist() for batch in batches]

    with Loader(source.map(steps.noisy), **options) as loader:
        batches = iter(loader)
        noise(islice(batches, 5))
        state = loader.state_dict()
        rest = noise(batches)
    with Loader(source.map(steps.noisy), **options) as loader:
        loader.load_state_dict(state)
        assert noise(loader) == rest != []


@pytest.mark.parametrize("method", ["raws", "unsized"])
def test_an_exception_names_the_method_and_the_example(steps, method):
    source = sources.java(getattr(steps, method), [100]).filter(steps.multiple, [2])
    seen = []
    with (
        Loader(source.map(steps.fail), batch_size=1, fields=["id"]) as loader,
        pytest.raises(JavaError, match=r"Steps::fail failed on example 42.*no luck") as caught,
    ):
        for batch in loader:
            seen += support.ids([batch])
    assert seen == list(range(0, 42, 2))
    assert "at Steps.fail(Steps.java" in caught.value.java_trace


def test_an_exception_from_a_results_getter_names_the_method_and_the_example(steps):
    with pytest.raises(JavaError, match=r"Steps::broken failed on example 0.*no"):
        ids(sources.java(steps.raws, [9]).map(steps.broken).filter(steps.present))


@pytest.mark.parametrize("options", [{}, {"shuffle": True}, on_ranks(2)[0]])
@pytest.mark.parametrize("field", ["bad", Field("id", dtype="bool")])
def test_a_later_error_names_the_example_as_the_source_counts(steps, options, field):
    source = sources.java(steps.raws, [100]).filter(steps.multiple, [7 if field == "bad" else 42])
    with pytest.raises(JavaError, match=r"in example 42\b"):
        ids(source.map(steps.out), fields={"id": field}, **options)


def test_an_object_of_another_class_is_an_error(steps):
    def halves(*examples):
        source = sources.java(steps.given, [examples])
        return ids(source.filter(steps.present).map(steps.half), fields={"id": "data"})

    assert halves(1.0, None, 3.0) == [0.5, 1.5]
    with pytest.raises(JavaError, match=r"half takes a double.*gave a java.lang.Long as example 2"):
        halves(1.0, None, 2**53 + 1)
    with pytest.raises(JavaError, match=r"half takes a double.*gave null as example 0"):
        ids(sources.java(steps.given, [[None]]).map(steps.half))
    with pytest.raises(JavaError, match=r"takes a Steps\$Out, and .*shift gave a java.util"):
        ids(sources.java(steps.raws, [1]).map(steps.shift, [0]).map(steps.even))
    with pytest.raises(JavaError, match=r"none returned null for example 0.*Optional"):
        ids(sources.java(steps.raws, [1]).map(steps.none))


def test_a_filter_that_keeps_nothing_of_an_endless_stream_can_be_left(steps):
    with Loader(
        sources.java(steps.endless).filter(steps.never), batch_size=1, timeout=0.2
    ) as loader:
        batches = iter(loader)
        with pytest.raises(TimeoutError):
            next(batches)
        support.eventually(lambda: java_class(steps.path).DROPPING.getCount() == 0)
