"""A trainer that has changed inside causes an error. Stand-ins play its future versions."""

import sys
from types import ModuleType, SimpleNamespace

import pytest

from pybridge import BridgeError, Loader
from tests.support import ids

FETCHER = """
class Fetcher:
    length, prefetch_batches, fetched = None, 1, 0
    def read(self, loader):
        return list(loader)
"""
LOOP = """
class Loop:
    def run(self, fetcher, loader):
        iter(loader)  # Lightning first sees if it is iterable.
        return fetcher.read(loader)
"""


def module(name, code):
    made = ModuleType(name)
    exec(code, vars(made))
    return made


def fit(fetchers="loops.fetchers", loop="loops.fit_loop", without=None):
    """Reads a loader as Lightning does in epoch 2, and returns the epoch that it gave."""
    fetcher = module(f"lightning.pytorch.{fetchers}", FETCHER).Fetcher
    fitter = module(f"lightning.pytorch.{loop}", LOOP).Loop
    with Loader("fixtures.Numbers", [3]) as loader:
        fitter.trainer = SimpleNamespace(current_epoch=2)
        steps = SimpleNamespace(total=SimpleNamespace(ready=0))
        fitter.epoch_loop = type("Epochs", (), {"batch_progress": steps, "reset": None})()
        fitter._combined_loader = SimpleNamespace(flattened=[loader])
        fitter._combined_loader_states_to_load = []
        if without:
            delattr(fetcher if hasattr(fetcher, without) else fitter, without)
        batches = fitter().run(fetcher(), loader)
    assert ids(batches) == [0, 1, 2]
    return int(batches[0]["epoch"])


def test_the_known_lightning_is_followed_in_silence():
    assert fit() == 2


@pytest.mark.parametrize(
    "change",
    [
        {"fetchers": "loops.readers"},
        {"fetchers": "core.fetchers", "loop": "core.fit_loop"},
        {"loop": "loops.fit"},
        {"without": "length"},
        {"without": "prefetch_batches"},
        {"without": "fetched"},
        {"without": "trainer"},
        {"without": "epoch_loop"},
        {"without": "_combined_loader"},
        {"without": "_combined_loader_states_to_load"},
    ],
    ids=str,
)
def test_a_changed_lightning_is_refused(change):
    with pytest.raises(BridgeError, match="Lightning has changed inside.*repeat or skip"):
        fit(**change)


def test_a_combined_loader_with_no_trainer_is_any_other_caller():
    combined = module("lightning.pytorch.utilities.combined_loader", FETCHER).Fetcher()
    with Loader("fixtures.Numbers", [3]) as loader:
        assert ids(combined.read(loader)) == [0, 1, 2]


@pytest.mark.parametrize(
    "without", ["get_resumed_dataloader", "set_initial_training_values", "_init_training_state"]
)
def test_a_hugging_face_trainer_that_may_skip_batches_itself_is_refused(monkeypatch, without):
    code = """
class Trainer:
    get_resumed_dataloader = set_initial_training_values = state = None
    _init_training_state = _prepare_for_training = None
    def train(self, loader):
        loader.set_epoch(0)
        return [int(batch["epoch"]) for batch in loader]
"""
    trainer = module("transformers.trainer", code)
    trainer.Trainer.args = SimpleNamespace(ignore_data_skip=False)
    monkeypatch.setitem(sys.modules, "transformers.trainer", trainer)
    with Loader("fixtures.Numbers", [1]) as loader:
        loader.set_epoch(4)
        state = loader.state_dict()
        loader.load_state_dict(state)
        assert trainer.Trainer().train(loader) == [4]
        delattr(trainer.Trainer, without)
        loader.load_state_dict(state)
        with pytest.raises(BridgeError, match=f"no Trainer.{without}"):
            trainer.Trainer().train(loader)
        trainer.Trainer.args.ignore_data_skip = True
        assert trainer.Trainer().train(loader) == [4]
