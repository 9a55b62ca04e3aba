"""What release 62e5578 stored still gives the batches that followed it then."""

import io
import json
import pickle

import pytest

import pybridge
from tests import support
from tests.distributed.test_distributed import launch, reports

from . import kinds, record
from .record import HERE, two_epochs

FOLDER = HERE / "62e5578"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
INTERLEAVED = {"parquet-class", "parquet-shuffled", "parquet-apart", "parquet-large", "compressed"}

pytestmark = pytest.mark.filterwarnings("ignore:Resuming replays", "ignore:The last 2 row")
each_kind = pytest.mark.parametrize("kind", EXPECTED)


@pytest.fixture(scope="module")
def classpath(_jvm, tmp_path_factory):
    """``Released`` comes from the older release's jar, which another test may have loaded."""
    jar = HERE / "0.1.0/released.jar"
    folder = tmp_path_factory.mktemp("classes")
    support.javac(folder, HERE / "Stored.java", classpath=[jar, *record.LIBRARIES])
    return [str(jar), str(folder), *record.LIBRARIES]


@pytest.fixture(autouse=True)
def _in_its_folder(classpath, monkeypatch):
    pybridge.start(classpath)
    monkeypatch.chdir(FOLDER)


def rest(facts):
    first, second = facts["epochs"]
    return [first[facts["taken"] :], second]


def promised(epochs, kind):
    """Where a shuffle now interleaves, only the saved epoch keeps its order."""
    return epochs[:1] if kind in INTERLEAVED else epochs


def goes_on(loader, kind):
    return promised(two_epochs(loader), kind) == promised(rest(EXPECTED[kind]), kind)


@each_kind
@pytest.mark.slow
def test_a_released_state_resumes_where_it_was_saved(kind):
    loader = kinds.loaders()[kind]()
    loader.load_state_dict(EXPECTED[kind]["state"])
    assert goes_on(loader, kind)


@each_kind
@pytest.mark.slow
def test_a_released_state_can_be_saved_again_after_a_batch_and_resumed(kind):
    with kinds.loaders()[kind]() as loader:
        loader.load_state_dict(EXPECTED[kind]["state"])
        next(iter(loader))
        state = loader.state_dict()
    loader = kinds.loaders()[kind]()
    loader.load_state_dict(state)
    assert two_epochs(loader)[0] == rest(EXPECTED[kind])[0][1:]


@each_kind
@pytest.mark.slow
def test_interleave_1_has_the_released_order_in_every_epoch(kind):
    assert two_epochs(kinds.loaders()[kind](interleave=1)) == EXPECTED[kind]["epochs"]


@each_kind
@pytest.mark.slow
def test_a_released_loader_pickled_in_mid_epoch_goes_on(kind):
    assert goes_on(record.load(record.pickle_of(kind)), kind)


@pytest.mark.parametrize("origin", ["state", "pickle"])
def test_uneven_ranks_keep_the_released_order_in_later_epochs_of_a_pickled_copy(origin):
    facts = EXPECTED["parquet-apart"]
    if origin == "state":
        loader = kinds.loaders()["parquet-apart"]()
        loader.load_state_dict(facts["state"])
    else:
        loader = record.load(record.pickle_of("parquet-apart"))
    assert two_epochs(pickle.loads(pickle.dumps(loader))) == rest(facts)


@pytest.mark.parametrize("kind", ["parquet", "arrow", "compressed", "spark", "sql", "sql-url"])
def test_a_released_pickled_description_gives_the_same_epochs(kind):
    description = record.load("pickles/descriptions.pickle")[kind]
    loader = pybridge.Loader(description, interleave=1, **kinds.loaders()[kind].keywords)
    assert two_epochs(loader) == EXPECTED[kind]["epochs"]


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert module in ("pybridge", "pybridge.sources") or not module.startswith("pybridge")
        return super().find_class(module, name)


@each_kind
@pytest.mark.slow
def test_what_is_stored_again_names_no_private_class(kind):
    with record.load(record.pickle_of(kind)) as migrated:
        pickled, state = pickle.dumps(migrated), json.dumps(migrated.state_dict())
    assert b"internal" not in pickled + state.encode()
    copy = PublicOnly(io.BytesIO(pickled)).load()
    if kind.startswith("sql"):  # The new pickle has left the password out.
        assert kinds.PASSWORD.encode() not in pickled
    else:
        assert goes_on(copy, kind)


def test_a_pickle_of_a_later_release_is_refused():
    description = kinds.descriptions()["parquet"]
    for stored in description, pybridge.Loader(description, batch_size=1):
        with pytest.raises(ValueError, match=r"format 9, which is newer.*Upgrade"):
            object.__new__(type(stored)).__setstate__(stored.__getstate__() | {"format": 9})


@pytest.mark.slow
def test_a_released_distributed_checkpoint_resumes_each_rank(classpath, tmp_path):
    body = f"""
        import torch.distributed.checkpoint as dcp
        from tests.released import kinds, record
        pybridge.start({classpath!r})
        here = os.getcwd()
        os.chdir({str(FOLDER)!r})
        loaders = kinds.job_loaders()
        dcp.load(loaders, checkpoint_id="checkpoint")
        facts = {{kind: record.two_epochs(loader) for kind, loader in loaders.items()}}
        os.chdir(here)
        report(**facts)
    """
    launch(tmp_path, body, warns="Resuming replays")
    for rank, found in enumerate(reports(tmp_path)):
        expected = json.loads((FOLDER / f"expected-rank{rank}.json").read_text())
        assert found.keys() == expected.keys()
        for kind, facts in expected.items():
            assert found[kind][0] == rest(facts)[0]
