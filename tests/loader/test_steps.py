"""``Source`` as a description: its steps, its pickles, and its place in a saved state."""

import copy
import dataclasses
import io
import pickle

import jpype
import pyarrow as pa
import pytest

import pybridge
from pybridge import Field, Loader, sources
from tests import support
from tests.parquet.parquet_support import write, write_ids
from tests.released.test_62e5578 import PublicOnly
from tests.support import ids

TIMES, PLUS = "fixtures.Steps::times", "fixtures.Steps::plus"
MULTIPLE = "fixtures.Steps::multipleOf"
SECRET = "hunter2-b7f1"

pytestmark = pytest.mark.filterwarnings("ignore:Resuming replays")


@pytest.fixture
def table(tmp_path):
    return write_ids(tmp_path / "table", [7, 13])


def read(source, name="id"):
    with Loader(source, batch_size=4, fields=[name]) as loader:
        return [value for batch in loader for value in batch[name].tolist()]


def state_after(source, batches, **options):
    with Loader(source, batch_size=2, **{"fields": ["id"]} | options) as loader:
        for _ in zip(range(batches), loader, strict=False):
            pass
        return loader.state_dict()


def resumed(source, state, **options):
    with Loader(source, batch_size=2, **{"fields": ["id"]} | options) as loader:
        loader.load_state_dict(state)
        return ids(loader)


def test_each_step_gives_another_source(table):
    args = [3]
    chain = table.slice(2, 16).filter(MULTIPLE, [2]).map(TIMES, args)
    args[0] = 5
    assert isinstance(chain, sources.Source)
    assert repr(chain) == f"sources.parquet(…).slice(2, 16).filter({MULTIPLE}).map({TIMES})"
    assert read(chain, "scaled") == [3 * n for n in range(2, 16, 2)]
    assert read(table) == list(range(20))
    assert len({table, chain, chain}) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        chain.steps = ()


def test_naming_a_source_and_describing_it_are_the_same():
    with (
        Loader("fixtures.Numbers", [5]) as named,
        Loader(sources.java("fixtures.Numbers", [5])) as told,
    ):
        assert ids([next(iter(named))]) == ids([next(iter(told))])
        assert named.state_dict() == told.state_dict()
    with pytest.raises(ValueError, match="takes no args"):
        Loader(sources.java("fixtures.Numbers"), [5])


def test_a_ready_made_source_needs_a_batch_size_through_steps_and_pickles(table):
    with pytest.raises(ValueError, match="needs the Loader's batch_size"):
        Loader(pickle.loads(pickle.dumps(table.slice(1))))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda rows: rows.map(lambda row: row), TypeError, "Python code belongs"),
        (lambda rows: rows.filter("fixtures.Steps"), ValueError, "filter.. takes the name of"),
        (lambda rows: rows.map("fixtures.Steps::times(3)"), ValueError, "no parentheses"),
        (lambda rows: rows.map("Missing.java::of"), FileNotFoundError, "no .java file"),
        (lambda rows: rows.map(TIMES, "3"), TypeError, "args must be a list"),
        (lambda rows: rows.map(TIMES, classpath="gone.jar"), FileNotFoundError, "gone.jar"),
        (lambda rows: rows.slice(-1), ValueError, "start must be at least 0"),
        (lambda rows: rows.slice(5, 4), ValueError, "stop must be at least 5"),
        (lambda rows: rows.slice(0, 0.8 * 20), TypeError, "stop must be a whole number"),
        (lambda rows: read(rows.map("fixtures.Nope::of")), ValueError, "Nope was not found"),
        (lambda rows: read(rows.filter(MULTIPLE, [2]).slice(1)), ValueError, "slice"),
    ],
)
def test_a_step_refuses_bad_input_with_a_bridge_error(call, error, words):
    with pytest.raises(error, match=words) as caught:
        call(sources.java("fixtures.Rows", [9]))
    assert isinstance(caught.value, pybridge.BridgeError)


def test_count_and_schema_follow_the_steps(table):
    mapped = table.map(TIMES, [2])
    assert [one.count() for one in (table, mapped, mapped.slice(15), table.slice(5, 99))] == [
        *(20, 20, 5, 15)
    ]
    assert table.filter(MULTIPLE, [2]).count() is None
    assert list(table.schema()) == ["id", "tokens"]
    assert mapped.schema() == table.schema() | {"scaled": "int64"}
    stream = sources.java("fixtures.Streams::stream", [3]).map(PLUS, [1])
    assert (stream.count(), stream.schema()) == (None, {"id": "int64", "scaled": "int64"})
    assert sources.java("fixtures.Rows", [9]).count() == 9


@pytest.mark.slow
def test_a_query_brings_its_driver(tmp_path):
    script = f"""
        query = 'SELECT CAST(1 AS BIGINT) AS "id"'
        source = pybridge.sources.sql("jdbc:h2:mem:", query, classpath={support.deps("h2")!r})
        print(source.count(), source.schema())
    """
    assert support.run_script(tmp_path, script).stdout == "None {'id': 'int64'}\n"


def test_a_question_closes_what_it_made_and_leaves_a_live_source_open(events):
    sources.java("fixtures.Numbers", [3, {"log": 1}]).schema()
    assert events().count("construct") == events().count("close source") == 1
    long = jpype.JClass("java.lang.Long")
    live = jpype.JClass("fixtures.Numbers")(3, jpype.JClass("java.util.Map").of("log", long(1)))
    assert "id" in sources.java(live).schema()
    assert events().count("close source") == 1
    with Loader(sources.java(live)) as loader:
        assert ids(loader) == [0, 1, 2]
    assert events().count("close source") == 2


def test_schema_takes_no_row_from_a_live_iterator():
    source = sources.java(jpype.JClass("fixtures.Streams").iterator(3))
    with pytest.raises(ValueError, match=r"gives one pass, so schema\(\) would use up rows"):
        source.schema()
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(source)
    assert (source.count(), read(source)) == (None, [0, 1, 2])


def test_a_live_source_is_closed_although_its_step_does_not_fit(events):
    long = jpype.JClass("java.lang.Long")
    live = jpype.JClass("fixtures.Numbers")(3, jpype.JClass("java.util.Map").of("log", long(1)))
    with pytest.raises(TypeError, match="nope"):
        with Loader(sources.java(live).map("fixtures.Steps::nope")) as loader:
            ids(loader)
    assert events()[-1] == "close source"


@pytest.mark.slow
def test_a_pickle_is_plain_data_with_the_class_path(table, tmp_path):
    code = tmp_path / "Halves.java"
    code.write_text(
        """package pickled;
        public class Halves {
          record Row(long id) {}
          record Out(long half) {}
          static Out of(Row row) { return new Out(row.id() / 2); }
        }"""
    )
    classes = support.javac(tmp_path / "classes", code)
    chain = table.slice(16).map("pickled.Halves::of", classpath=classes)
    pickled = pickle.dumps(chain)
    assert repr(PublicOnly(io.BytesIO(pickled)).load()) == repr(chain)
    (tmp_path / "chain").write_bytes(pickled)
    script = """
        import pickle
        source = pickle.load(open("chain", "rb"))
        assert not jpype.isJVMStarted()
        print(pybridge.Loader(source, batch_size=9, fields=["half"]).peek()["half"].tolist())
    """
    assert support.run_script(tmp_path, script).stdout == "[8, 8, 9, 9]\n"

    from_file = table.slice(16).map(f"{code}::of")
    assert resumed(chain, state_after(from_file, 1)) == [18, 19]


def test_a_password_in_a_steps_args_stays_out_of_pickles_and_errors(table, monkeypatch):
    url = f"redis://me:{SECRET}@cache/0"
    chain = table.map("fixtures.Steps::length", [url])
    pickled = pickle.dumps(Loader(chain, batch_size=2))
    assert SECRET not in f"{pickled}{chain}"
    with pytest.raises(ValueError, match="pickles hold no secrets"):
        ids(pickle.loads(pickled))
    assert read(copy.deepcopy(chain), "scaled")[0] == len(url)
    rotated = table.map("fixtures.Steps::length", [url.replace(SECRET, "other")])
    assert resumed(rotated, state_after(chain, 9)) == [18, 19]

    monkeypatch.setenv("CACHE_WORD", SECRET)
    word = [sources.env("CACHE_WORD")]
    pickled = pickle.dumps(table.map("fixtures.Steps::length", word))
    assert SECRET.encode() not in pickled
    assert read(pickle.loads(pickled), "scaled")[0] == len(SECRET)
    stream = sources.java("fixtures.Streams::stream", [3]).map("fixtures.Steps::refuses", word)
    for look in stream.schema, lambda: read(table.map("fixtures.Steps::refuses", word), "scaled"):
        with pytest.raises(pybridge.JavaError, match=r"refused \*\*\*") as caught:
            look()
        assert SECRET not in f"{caught.value}{caught.value.args}"


@pytest.mark.parametrize("kind", ["parquet", "rows", "stream"])
def test_the_steps_are_part_of_a_state(table, kind):
    base = {
        "parquet": table,
        "rows": sources.frame(pa.table({"id": range(20)})),
        "stream": sources.java("fixtures.Streams::stream", [20]),
    }[kind]
    chain = base.filter(MULTIPLE, [3]).map(TIMES, [2])
    state = state_after(chain, 2)
    assert resumed(pickle.loads(pickle.dumps(chain)), state) == [12, 15, 18]
    assert state.keys() >= state_after(base, 2).keys()
    saved = rf"saved from \S+\.filter\({MULTIPLE}\)\.map\({TIMES}\)"
    for other in base, base.filter(MULTIPLE, [3]), base.filter(MULTIPLE, [3]).map(PLUS, [2]):
        with pytest.raises(ValueError, match=f"another data set: it was {saved}, and this loader"):
            resumed(other, state)
    with pytest.raises(ValueError, match=f"{saved} with other args"):
        resumed(base.filter(MULTIPLE, [4]).map(TIMES, [2]), state)
    with pytest.raises(ValueError, match="another data set"):
        resumed(chain, state_after(base, 2))
    assert resumed(base.filter(MULTIPLE, [3]).map(TIMES, [7]), state | {"args": "any"})[0] == 12


def test_a_slices_bounds_are_part_of_a_state(table):
    with pytest.raises(
        ValueError, match=r"slice\(0, 10\), and this loader reads .*slice\(10, 20\)"
    ):
        resumed(table.slice(10, 20), state_after(table.slice(0, 10), 1))


def test_a_state_has_a_digest_of_a_vocabulary(tmp_path):
    words = ["aardvark", "badger", "coyote", "dingo"]
    source = sources.parquet(write(tmp_path / "words.parquet", {"word": words}))
    state = state_after(source, 1, fields={"id": Field("word", vocab=words)})
    assert "aardvark" not in str(state)
    assert resumed(source, state, fields={"id": Field("word", vocab=tuple(words))}) == [2, 3]
    with pytest.raises(ValueError, match="other fields"):
        resumed(source, state, fields={"id": Field("word", vocab=words[::-1])})


@pytest.mark.parametrize("changed", [{"vocab": [*"dcba"]}, {"vocab": [*"abcd"], "hash": 5}])
def test_other_ids_are_noticed_for_any_source_and_between_epochs(changed):
    source = sources.frame(pa.table({"word": [*"abcd"], "n": range(4)}))
    own = {"id": Field("word", vocab=[*"abcd"])}
    other = {"id": Field("word", **changed)}
    within, between = (state_after(source, count, fields=own) for count in (1, 9))
    assert resumed(source, within, fields=own | {"more": Field("n", hash=7)}) == [2, 3]
    with pytest.raises(ValueError, match="another hash or vocab for 'id'"):
        resumed(source, within, fields=other)
    with pytest.warns(UserWarning, match="another hash or vocab for 'id'"):
        resumed(source, between, fields=other)
    assert len(resumed(source, within | {"args": "any"}, fields=other)) == 2

    without = state_after(source, 1, fields={"id": "n"})
    assert without.keys() == within.keys()
    assert resumed(source, without, fields=own) == resumed(source, within, fields={"id": "n"})
    with pytest.raises(ValueError, match="damaged: its digest of args"):
        resumed(source, within | {"args": within["args"] + "}"}, fields=own)


def test_count_takes_nothing_from_an_iterator_in_args(table):
    rows = jpype.JClass("fixtures.Streams").iterator(3)
    with pytest.raises(ValueError, match=r"count\(\) would use up rows"):
        table.map("fixtures.Steps::any", [rows]).count()
