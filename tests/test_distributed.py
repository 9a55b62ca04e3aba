"""Real torchrun jobs, on gloo and loopback."""

import json
import re
import socket
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from . import support

pytestmark = pytest.mark.slow

JOB = """
import json, warnings, torch, torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
dist.init_process_group("gloo")
rank = dist.get_rank()

class Model(torch.nn.Linear):
    def forward(self, batch):
        return super().forward(batch["id"].reshape(-1, 1) / 100).sub(1).square().mean()

def new_model():
    torch.manual_seed(0)
    return Model(1, 1)

model = DistributedDataParallel(new_model())

def train(batches, model=model):
    optimizer, seen = torch.optim.SGD(model.parameters(), 0.1), []
    for batch in batches:
        with batch:
            optimizer.zero_grad()
            model(batch).backward()
            optimizer.step()
            seen += batch["id"].reshape(-1).tolist()
    return seen

def report(**facts):
    with open(f"rank{rank}.json", "w") as file:
        json.dump(facts, file)
    dist.barrier()
    dist.destroy_process_group()

"""
TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def launch(folder, body, nodes=1, status=0):
    """Runs two ranks, and returns what each node printed."""
    script = support.write_script(folder, JOB + textwrap.dedent(body))
    meeting = ["--master-addr=127.0.0.1", f"--master-port={free_port()}", f"--nnodes={nodes}"]

    def node(number):
        flags = [*meeting, f"--node-rank={number}", f"--nproc-per-node={2 // nodes}"]
        return support.run([*TORCHRUN, *flags, script], 150, status, folder, **LOOPBACK)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(node, range(nodes)))


def reports(folder):
    return [json.loads((folder / f"rank{rank}.json").read_text()) for rank in range(2)]


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_whole_job(tmp_path, nodes):
    body = """
        rows = train(fixture("Rows", 103, batch_size=4, shuffle=True, workers=2))
        every = [int(batch["id"]) for batch in fixture("Numbers", 103, workers=2, even=False)]

        with warnings.catch_warnings(record=True) as caught:
            uneven = fixture("Numbers", 20, {"only0": 5, "only1": 3, "jitter": 1})
            short = [train(uneven), train(uneven), train(fixture("Numbers", 9, {"only1": 0}))]
            short.append(train(fixture("Numbers", 7, prefetch=0)))
        if rank == 0:
            alone = [int(batch["id"]) for batch in fixture("Numbers", 5, world_size=1)]

        # All ranks break together, validate in between, and resume from rank 0's state.
        make = lambda: fixture("Numbers", 60, {"seek": 1, "only0": 2}, workers=2)
        whole, loader = train(make()), make()
        first = train(batch for _, batch in zip(range(7), loader))
        state = [loader.state_dict()]
        train(uneven)
        dist.broadcast_object_list(state)
        loader.close()
        loader = make()
        loader.load_state_dict(state[0])
        resumed = first + train(loader)

        together, single = DistributedDataParallel(new_model()), new_model()
        train(fixture("Rows", 64, batch_size=4, shuffle=True), together)
        train(fixture("Rows", 64, batch_size=8, shuffle=True, world_size=1), single)
        report(
            rows=rows, every=every, short=short, alone=alone if rank == 0 else None,
            warnings=sum("ran out" in str(warning.message) for warning in caught),
            resumed=resumed == whole and len(whole),
            weights=[[float(p.detach()) for p in m.parameters()] for m in (together, single)],
        )
    """
    launch(tmp_path, body, nodes)
    zero, one = reports(tmp_path)
    assert sorted(zero["rows"] + one["rows"]) == list(range(103))
    assert sorted(zero["every"] + one["every"]) == list(range(103))
    assert zero["short"] == [[0, 2, 4], [0, 2, 4], [], [0, 2, 4]]
    assert one["short"] == [[1, 3, 5], [1, 3, 5], [], [1, 3, 5]]
    assert (zero["warnings"] > 0, one["warnings"]) == (True, 0)
    assert zero["alone"] == [0, 1, 2, 3, 4]
    assert zero["resumed"] == one["resumed"] == 17
    assert zero["weights"][0] == pytest.approx(zero["weights"][1], abs=1e-6)


def test_a_rank_that_is_late_for_an_epoch_is_waited_for(tmp_path):
    body = """
        import pybridge._vote
        pybridge._vote.GRACE_SECONDS = 0.2
        loader, epochs = fixture("Numbers", 7), []
        for late in 0, 1:
            time.sleep(1.5 * (rank == late))
            batches = iter(loader)
            epochs.append(train([next(batches)]))
            # A forked child that drops the iterator does not speak for its rank.
            if (pid := os.fork()) == 0:
                del batches
                os._exit(0)
            os.waitpid(pid, 0)
            for batch in batches:
                time.sleep(0.7 * (rank == late))
                epochs[-1].append(int(batch["id"]))
        report(epochs=epochs)
    """
    launch(tmp_path, body)
    assert [rank["epochs"] for rank in reports(tmp_path)] == [[[0, 2, 4]] * 2, [[1, 3, 5]] * 2]


MISBEHAVIOUR = {
    "peeks": ("rank == 0 and next(iter(loader)); train(loader)", "out of step|left epoch"),
    "peeks before a barrier": (
        "rank == 0 and next(iter(loader)); dist.barrier(); train(loader)",
        "out of step|left epoch",
    ),
    "peeks at rows": (
        """loader = fixture("Rows", 40, batch_size=2, shuffle=True)
rank == 0 and next(iter(loader)); train(loader); dist.barrier()""",
        "out of step",
    ),
    "breaks": (
        "[0 for _ in zip(range(3 if rank else 99), loader)]; dist.barrier()",
        "left epoch 0",
    ),
    "fails": (
        """try:
    train(fixture("Numbers", 40, {"failAt": 7}))
except pybridge.JavaError:
    dist.barrier()""",
        "failed on another rank at batch 3",
    ),
    "dies": (
        # With status 0, so that the launcher does not end the job for us.
        """for batch in loader:
    if batch["id"] == 7:
        os._exit(0)""",
        "died or exited",
    ),
}


@pytest.mark.parametrize(("body", "message"), MISBEHAVIOUR.values(), ids=MISBEHAVIOUR)
def test_a_rank_that_misbehaves_ends_the_job(tmp_path, body, message):
    [result] = launch(tmp_path, f'loader = fixture("Numbers", 40)\n{body}', status=1)
    assert re.search(f"ShardingError: .*({message})", result.stderr), result.stderr
