"""No pickle and no error holds a password, and sources.env stands for one."""

import copy
import pickle
import random
import traceback
from multiprocessing.reduction import ForkingPickler

import jpype
import pytest

from pybridge import BridgeError, Loader, sources
from pybridge._jvm.secrets import stored
from pybridge._loader.arguments import java_list
from tests import support
from tests.released import record
from tests.support import ids

from .test_digest import OTHERS, SECRETS

WORD = "hunter2x"
H2 = "jdbc:h2:mem:"
QUERY = 'SELECT X AS "id" FROM SYSTEM_RANGE(0, 3)'
HIDING_PLACES = [
    f"jdbc:x://host/db?password={WORD}&ssl=true",
    f"jdbc:x:db;PWD={{{WORD};}};USER=me",
    f"jdbc:oracle:thin:me/{WORD}@host",
    f"https://me:{WORD}@host/data",
    f"host=here password={WORD} port=1",
    f"SELECT * FROM postgres_scan('postgresql://me:{WORD}@host/db', 'public', 't')",
    f"SELECT * FROM dblink('host=here password={WORD}', 'SELECT 1')",
    f"CREATE SECRET (TYPE s3, SECRET '{WORD}'); SELECT 1",
    f"CREATE USER me IDENTIFIED BY '{WORD}'",
    f'PlainLoginModule required username="me" password="{WORD}";',
    f'{{"user": "me", "apiKey": "{WORD}"}}',
    f"pg://me@corp:{WORD}@host/db",
    f"pg://me:{WORD} and more@host/db",
    f"-- don't\nATTACH 'host=here password={WORD}'",
    f"SELECT * FROM dblink($$host=here password={WORD}$$, 'SELECT 1')",
    f"host = here\npassword = {WORD}",
    f"ALTER ROLE me PASSWORD '[{WORD}]'",
    f"--url jdbc:x://host?token={WORD}",
    f"https://bucket/key?X-Amz-Date=1&X-Amz-Signature={WORD}",
    {f"pg://me:{WORD}@host": 1.0},
    {"password": WORD},
    {"options": [{"credentials": {"json": WORD}}]},
    [[f"s3://key:{WORD}@bucket"]],
]
HARMLESS = [
    "SELECT password, token FROM t WHERE token = 'there' AND is_secret = 'Y' AND password = ?",
    "SELECT * FROM t WHERE title = 'secret' OR url = 'http://host:8080' OR mail = 'me@host'",
    "SELECT 1 FROM a JOIN b ON a.password = b.password WHERE token=b.t AND secret='true'",
    "jdbc:x://host:5432/db?user=me@corp&password=&ssl=true",
    {"password": None, "use_credentials": True, "pad_token": "<pad>", "max_tokens": 5},
]


@pytest.fixture(scope="module")
def quoting(_jvm, tmp_path_factory):
    """Makes loaders whose source quotes its argument in an error, from one of its methods."""
    folder = tmp_path_factory.mktemp("quoting")
    (folder / "Quoting.java").write_text("""
        import org.pybridge.*;
        public record Quoting(Object value, String where) implements RowSource {
          public Quoting { if (where.equals("new")) throw new Error("Cannot open " + value); }
          void fail(String here) {
            if (where.equals(here)) throw new RuntimeException(new Error("Cannot open " + value));
          }
          public long size() { fail("size"); return 1; }
          public void fill(long[] rows, long seed, Batch batch) {
            fail("fill");
            batch.putStrings("value", java.util.List.of(value.toString()));
          }
          public void close() { fail("close"); }
        }""")
    classes = support.javac(folder / "classes", folder / "Quoting.java")
    return lambda *args: Loader("Quoting", args, classpath=classes, batch_size=1)


def shown(loader):
    with pytest.raises(BridgeError) as caught, loader:
        list(loader)
    return "".join(traceback.format_exception(caught.value)) + repr(caught.value.args)


def value_of(loader):
    with loader:
        return next(iter(loader))["value"][0]


@pytest.mark.parametrize("value", HIDING_PLACES, ids=str)
def test_a_secret_in_any_sources_args_stays_out_of_errors_and_pickles(quoting, value):
    for where in "new", "size", "fill", "close":
        text = shown(quoting(value, where))
        assert "***" in text
        assert WORD not in text
    pickled = pickle.dumps(quoting(value, ""))
    assert WORD.encode() not in pickled
    assert "sources.env('NAME')" in shown(pickle.loads(pickled))
    assert WORD in value_of(copy.deepcopy(quoting(value, "")))
    assert WORD in value_of(pickle.loads(ForkingPickler.dumps(quoting(value, ""))))


@pytest.mark.parametrize("value", HARMLESS, ids=str)
def test_what_is_no_secret_stays_in_pickles_and_errors(quoting, value):
    assert value_of(pickle.loads(pickle.dumps(quoting(value, "")))) == value_of(quoting(value, ""))
    assert "***" not in shown(quoting(value, "fill"))


@pytest.mark.parametrize("name", f"{SECRETS} {OTHERS}".split())
def test_pickles_and_errors_go_by_the_same_names(quoting, name):
    for value in {name: WORD}, f"jdbc:x://host?{name}={WORD}", f"jdbc:x:db;{name}={WORD}":
        kept = WORD.encode() in pickle.dumps(quoting(value, ""))
        assert kept == (WORD in shown(quoting(value, "fill"))) == (name in OTHERS.split())


@pytest.mark.usefixtures("_jvm")
def test_pickles_and_errors_find_secrets_in_the_same_texts():
    """Each language applies the patterns by itself, since pickling starts no JVM."""
    starts = ["", "jdbc:x:db", "jdbc:x://host/db", "host=here", "SELECT 1 WHERE", "--url x", "{"]
    befores = ["?", "&", ";", " ", ",", "(", " '", ' "', "\n"]
    names = ["password", "token", "pad_token", "sig", "X-Signature", "user", "IDENTIFIED BY"]
    joints = ["=", " = ", " ", '": ', ":", "=>"]
    values = [WORD, f"'{WORD}'", f'"{WORD}"', f"{{{WORD}}}", "12", "true", "?"]
    mask, chance = jpype.JClass("org.pybridge.internal.Mask"), random.Random(0)
    for _ in range(3000):
        parts = [starts, *[befores, names, joints, values] * chance.randint(1, 2)]
        text = "".join(map(chance.choice, parts))
        masked = mask(java_list([text]), java_list([])).apply(text) != text
        assert (stored(text) != text) == masked, text


def test_a_url_that_java_has_made_is_masked_too(tmp_path):
    body = f'if (done) throw new Exception("Cannot reach pg://me:{WORD}@host?ssl=1 now");'
    text = shown(Loader(support.write_source(tmp_path, "Own", body)))
    assert "Cannot reach pg://me:***@host?ssl=1 now" in text


@pytest.mark.parametrize(
    ("query", "partition"),
    [
        (f"SELECT nonsense FROM link('pg://me:{WORD}@host') WHERE 1 = ?", 1),
        ("SELECT CAST(? AS INT)", f"pg://me:{WORD}@host"),
        ("SELECT NULLIF(LENGTH(CAST(? AS VARCHAR)), 21)", f"pg://me:{WORD}@host"),
    ],
)
def test_a_secret_in_a_query_or_a_partition_is_never_shown_or_pickled(query, partition):
    source = sources.sql(H2, query, partitions=[partition])
    assert WORD.encode() not in pickle.dumps(source)
    text = shown(Loader(source, classpath=support.deps("h2"), batch_size=1))
    assert "***" in text
    assert WORD not in text


def sql(source):
    return Loader(source, classpath=support.deps("h2"), batch_size=2)


def login(password):
    """Of a database that outlives its connections, and so checks the password."""
    url = f"{H2}secrets;DB_CLOSE_DELAY=-1"
    return sources.sql(url, QUERY, properties={"user": "me", "password": password})


def test_env_is_read_where_the_source_opens(monkeypatch):
    with sql(login(WORD)) as literal:
        assert ids([next(iter(literal))]) == [0, 1]
        state = literal.state_dict()
    monkeypatch.setenv("THE_PASSWORD", "wrong at first")
    pickled = pickle.dumps(login(sources.env("THE_PASSWORD")))
    assert b"wrong" not in pickled
    assert "Wrong user name or password" in shown(sql(pickle.loads(pickled)))
    monkeypatch.delenv("THE_PASSWORD")
    assert "THE_PASSWORD, for sources.env" in shown(sql(pickle.loads(pickled)))
    monkeypatch.setenv("THE_PASSWORD", WORD)
    with sql(pickle.loads(pickled)) as loader:
        loader.load_state_dict(state)
        assert ids(loader) == [2, 3]


def test_env_may_be_a_whole_url_whose_password_changes(monkeypatch):
    def loader(password, name=""):
        monkeypatch.setenv("THE_URL", f"{H2}{name};USER=me;PASSWORD={password}")
        return sql(sources.sql(sources.env("THE_URL"), QUERY))

    with loader(WORD) as first:
        next(iter(first))
        state = first.state_dict()
    with loader("rotated") as same:
        same.load_state_dict(state)
        assert ids(same) == [2, 3]
    with loader(WORD, "other") as other, pytest.raises(ValueError, match="other args"):
        other.load_state_dict(state)


def test_a_bare_value_from_env_is_masked(quoting, monkeypatch):
    monkeypatch.setenv("THE_KEY", WORD)
    assert value_of(quoting([sources.env("THE_KEY")], "")) == f"[{WORD}]"
    assert "Cannot open ***" in shown(quoting(sources.env("THE_KEY"), "fill"))


def test_an_unpickled_source_names_the_secret_it_lacks_and_stays_without_it():
    once = pickle.loads(pickle.dumps(login(WORD)))
    for lacking in once, copy.deepcopy(once), pickle.loads(pickle.dumps(once)):
        assert "lacks the value of 'password'" in shown(sql(lacking))
    with sql(copy.copy(login(WORD))) as loader:
        assert ids(loader) == [0, 1, 2, 3]


def test_a_released_pickle_that_holds_a_secret_does_not_pass_it_on():
    folder, word = record.HERE / "62e5578/pickles", record.kinds.PASSWORD.encode()
    for name in "sql", "sql/url", "descriptions":
        assert word in (folder / f"{name}.pickle").read_bytes()
        assert word not in pickle.dumps(record.load(folder / f"{name}.pickle"))


@pytest.mark.slow
def test_a_spawned_child_gets_the_secret_and_pickling_starts_no_jvm(tmp_path):
    script = f"""
        import multiprocessing, pickle

        def read(source):
            with pybridge.Loader(source, classpath={support.deps("h2")!r}, batch_size=9) as loader:
                print(next(iter(loader))["id"].tolist())

        if __name__ == "__main__":
            source = pybridge.sources.sql({H2!r}, {QUERY!r}, properties={{"password": {WORD!r}}})
            print({WORD.encode()!r} in pickle.dumps(source), jpype.isJVMStarted(), flush=True)
            child = multiprocessing.get_context("spawn").Process(target=read, args=[source])
            child.start()
            child.join()
    """
    assert support.run_script(tmp_path, script).stdout == "False False\n[0, 1, 2, 3]\n"
