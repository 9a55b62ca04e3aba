"""Epochs under torchrun that are killed, and resumed on other ranks. Three launches serve all."""

import itertools
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests import support
from tests.distributed.test_distributed import LOOPBACK, TORCHRUN, free_port

from .launches import BATCH, LAUNCHES, ROUTES, ROWS, SIZES, TRAINED

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    """What each rank of each launch has reported."""
    folder = tmp_path_factory.mktemp("job")
    (folder / "data").mkdir()
    bounds = itertools.pairwise(itertools.accumulate(SIZES, initial=0))
    for number, ids in enumerate(itertools.starmap(range, bounds)):
        table = pa.table({"id": pa.array(ids, pa.int64())})
        pq.write_table(table, folder / f"data/{number}.parquet", row_group_size=100)
        (folder / f"data/{number}.txt").write_text("".join(f"{one}\n" for one in ids))
    for launch, ranks in enumerate(LAUNCHES):
        flags = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
        command = [*TORCHRUN, *flags, f"--nproc-per-node={ranks}"]
        command += [Path(__file__).with_name("job.py"), launch]
        killed = launch < len(LAUNCHES) - 1
        warns = "Another rank ran out|The last . row"
        result = support.run(command, 290, int(killed), folder, warns, **LOOPBACK)
        assert not killed or "Signal 9 (SIGKILL)" in result.stderr, result.stderr
    return [
        [json.loads((folder / f"launch{n}-rank{rank}.json").read_text()) for rank in range(ranks)]
        for n, ranks in enumerate(LAUNCHES)
    ]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("trainer", "kind"), TRAINED)
def test_no_row_repeats_and_only_a_last_step_is_lost_across_resumes(facts, trainer, kind, route):
    found = []
    for launch in ROUTES[route]:
        ranks = [own[f"{trainer} {kind} {route}"] for own in facts[launch]]
        assert len({len(batches) for batches in ranks}) == 1
        found += [one for batches in ranks for batch in batches for one in batch]
    assert len(set(found)) == len(found)
    assert set(found) <= set(range(ROWS))
    assert ROWS - len(found) <= (len(ranks) - 1) * (BATCH if kind == "splits" else 1)


def test_dcp_resumes_uncounted_data_on_the_same_ranks_from_any_ranks_value(facts):
    for saved, resumed in zip(facts[0], facts[2], strict=True):
        assert saved["uncounted"]
        assert resumed["uncounted"] == [saved["uncounted"]] * 3


def test_other_ranks_are_refused_where_one_state_does_not_say_what_is_left(facts):
    refusals = [one for own in facts[1] for one in [*own["uncounted"], own["Lightning"]]]
    for message in *refusals, *(own["uneven"] for own in facts[2]):
        assert "samples would be repeated and lost" in message
        assert "a list of the states" in message
