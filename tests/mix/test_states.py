import copy
import itertools
import json
from pathlib import Path

import pytest
import torch
import torch.distributed.checkpoint as dcp

from pybridge import Mix, ShardingError

from .corpora import corpus, endless, ids, mixed, saved, table


@pytest.fixture(scope="module")
def whole(_jvm):
    with mixed() as mix:
        return ids(mix, 40)


@pytest.fixture
def state():
    with mixed(steps=7) as mix:
        ids(endless(mix), 11)
        return saved(mix)


@pytest.mark.parametrize("steps", [None, 1, 6])
def test_a_resume_at_any_step_gives_the_same_batches(whole, steps):
    with mixed(steps) as mix:
        states = [(0, saved(mix))]
        while states[-1][0] < 13:
            for _ in itertools.islice(mix, 13):
                states.append((states[-1][0] + 1, saved(mix)))
            states.append((states[-1][0], saved(mix)))
    for step, state in states:
        with mixed(steps) as mix:
            mix.load_state_dict(state)
            assert saved(mix)["counts"] == state["counts"]
            mix.load_state_dict(saved(mix))
            rest = ids(mix, 10)
            assert len(rest) == (steps - state["position"] if steps else 10)
            assert rest + ids(endless(mix), 10 - len(rest)) == whole[step : step + 10]


def test_a_mix_goes_back_to_its_own_state(whole):
    with mixed() as mix:
        ids(mix, 3)
        state = saved(mix)
        ids(mix, 9)
        mix.load_state_dict(state)
        assert ids(mix, 20) == whole[3:23]


@pytest.mark.parametrize(("steps", "left"), [(9, 5), (4, 0), (2, 0)])
def test_a_state_resumes_in_a_mix_with_another_number_of_steps(whole, state, steps, left):
    with mixed(steps) as mix:
        mix.load_state_dict(state)
        rest = ids(mix)
        assert (len(rest), rest + ids(mix)) == (left, whole[11:][: left + steps])


def test_set_epoch_keeps_a_loaded_state(whole, state):
    with mixed(7) as mix:
        mix.load_state_dict(state)
        with pytest.raises(ShardingError, match="would discard the loaded state"):
            mix.set_epoch(0)
        mix.set_epoch(1)
        assert ids(mix) == whole[11:14]
        mix.load_state_dict(state)
        mix.set_epoch(5)
        assert ids(mix) == whole[11:18]


def test_a_state_in_the_first_format_still_resumes():
    with Mix([table(5, shuffle=False), table(4, shuffle=False)], [7, 3], steps=4) as mix:
        mix.load_state_dict(json.loads(Path(__file__).with_name("format1.json").read_text()))
        assert [ids(mix), ids(mix)] == [[[2, 3], [2, 3], [4]], [[0, 1], [0, 1], [2, 3], [2, 3]]]


@pytest.mark.filterwarnings("ignore:torch.distributed is")
def test_a_mix_resumes_from_torch_save_and_from_a_distributed_checkpoint(whole, tmp_path):
    with mixed() as mix:
        ids(mix, 11)
        dcp.save({"mix": mix}, checkpoint_id=tmp_path / "dcp")
        torch.save(mix.state_dict(), tmp_path / "plain")
    with mixed() as first, mixed() as second:
        dcp.load({"mix": first}, checkpoint_id=tmp_path / "dcp")
        second.load_state_dict(torch.load(tmp_path / "plain", weights_only=True))
        assert ids(first, 9) == ids(second, 9) == whole[11:20]


def with_last(state, **changes):
    state = copy.deepcopy(state)
    state["loaders"]["2"] |= changes
    return state


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda state: None, "is a NoneType"),
        (lambda state: [], "is a list"),
        (lambda state: {}, "format version is None"),
        (lambda state: state | {"format": 2}, "Upgrade pybridge"),
        (lambda state: state | {"counts": [9, 1, 1]}, "checksum"),
        (lambda state: state | {"counts": None}, "checksum"),
        (lambda state: state | {"position": 1}, "checksum"),
        (lambda state: state | {"more": 1}, "missing or unknown"),
        (lambda state: state | {"loaders": {"0": state["loaders"]["0"]}}, "do not have the keys"),
        (lambda state: state["loaders"]["0"], "may be a Loader's"),
        (lambda state: with_last(state, epoch=7), r"loaders\[2\]: The state is damaged"),
        (
            lambda state: with_last(state, **state["loaders"]["1"] | {"position": 9}),
            r"loaders\[2\]",
        ),
        (lambda state: [state, with_last(state, epoch=7)], r"loaders\[2\]"),
    ],
)
def test_a_damaged_state_is_refused_and_changes_nothing(whole, state, spoil, problem):
    with mixed() as mix:
        batches = iter(mix)
        ids(batches, 2)
        with pytest.raises(ValueError, match=problem):
            mix.load_state_dict(spoil(state))
        assert ids(batches, 9) == whole[2:11]


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: mixed(weights=[1, 1, 1]), r"weights 5:3:2, and this mix has 3 with 1:1:1"),
        (lambda: Mix([table(5)], [1]), "keep it in the list with the weight 0"),
        (
            lambda: Mix([table(5), corpus(1, 3, 1), table(2)], [5, 3, 2]),
            r"loaders\[2\]: The state is from another data set.*Call it on loaders\[2\]",
        ),
        (lambda: Mix([table(5), corpus(2, 2), corpus(1, 3, 1)], [5, 3, 2]), "other args"),
    ],
)
def test_a_state_of_another_mix_is_refused_and_changes_nothing(state, make, problem):
    with make() as mix:
        before = saved(mix)
        with pytest.raises(ValueError, match=problem):
            mix.load_state_dict(state)
        assert saved(mix) == before


def test_set_epoch_lets_the_weights_change_and_loaders_join(whole, state):
    loaders = [table(5), corpus(1, 3, 1), corpus(2, 2), corpus(3, 1)]
    with Mix(loaders, [1, 0, 0, 1], steps=6) as mix:
        with pytest.raises(ValueError, match=r"set_epoch\(2\)"):
            mix.load_state_dict(state)
        mix.set_epoch(2)
        mix.load_state_dict(state)
        got = ids(mix)
    assert got[::2] == [batch for batch in whole[11:] if batch[0] < 1000][:3]
    assert got[1::2] == [[3000]] * 3


def test_set_epoch_on_a_loader_lets_its_data_change(whole, state):
    (other := table(1)).set_epoch(5)
    with Mix([other, corpus(1, 3, 1), corpus(2, 2)], [5, 3, 2]) as mix:
        mix.load_state_dict(state)
        assert ids(mix, 9) == [batch if batch[0] >= 1000 else [0] for batch in whole[11:20]]


def test_a_list_of_states_goes_on_with_other_ranks():
    def make(rank, size):
        ranks = {"rank": rank, "world_size": size, "even": False}
        return Mix([table(48, **ranks), corpus(1, 12, 12, 12, **ranks)], [2, 1])

    states, seen = [], []
    for rank in range(3):
        with make(rank, 3) as mix:
            seen += ids(mix, 6)
            states.append(saved(mix))
    with make(0, 1) as mix:
        with pytest.raises(ValueError, match="mixes steps"):
            mix.load_state_dict([*states[:2], saved(mix)])
        with pytest.raises(ValueError, match="lacks the state of rank 2"):
            mix.load_state_dict(states[:2])
        mix.load_state_dict(states)
        seen += ids(mix, 36)
    for number, size in enumerate([48, 36]):
        own = [one % 1000 for batch in seen for one in batch if one // 1000 == number]
        assert sorted(own[:size]) == list(range(size))
