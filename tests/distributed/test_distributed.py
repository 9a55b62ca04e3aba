"""Real torchrun jobs, on gloo and loopback."""

import json
import re
import socket
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from pybridge._distributed import channels
from tests import support

pytestmark = pytest.mark.slow

JOB = """
import json, warnings, torch, torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from pybridge._distributed import channels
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
#: A grace that no rank of a busy machine outlasts. A scenario that waits one out sets its own.
PATIENT = 60


def free_port():
    """It is left in TIME_WAIT, so that for a minute only a server that names it can have it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()):
            server.accept()[0].close()
        return server.getsockname()[1]


def launch(folder, body, nodes=1, status=0, warns=None, ranks=2, grace=PATIENT):
    """Runs the ranks, and returns what each node printed."""
    patience = f"PATIENT = {PATIENT}\nchannels.GRACE_SECONDS = {grace}\n"
    script = support.write_script(folder, JOB + patience + textwrap.dedent(body))
    meeting = ["--master-addr=127.0.0.1", f"--master-port={free_port()}", f"--nnodes={nodes}"]

    def node(number):
        flags = [*meeting, f"--node-rank={number}", f"--nproc-per-node={ranks // nodes}"]
        return support.run([*TORCHRUN, *flags, script], 280, status, folder, warns, **LOOPBACK)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(node, range(nodes)))


def reports(folder, ranks=2):
    return [json.loads((folder / f"rank{rank}.json").read_text()) for rank in range(ranks)]


@pytest.mark.parametrize("nodes", [1, 2])
def test_two_ranks_share_rows_resume_and_train_as_one_process_does(tmp_path, nodes):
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
    launch(tmp_path, body, nodes, warns="Another rank ran out")
    zero, one = reports(tmp_path)
    assert sorted(zero["rows"] + one["rows"]) == list(range(103))
    assert sorted(zero["every"] + one["every"]) == list(range(103))
    assert zero["short"] == [[0, 2, 4, 6], [0, 2, 4, 6], [0, 4], [0, 2, 4]]
    assert one["short"] == [[1, 3, 5, 8], [1, 3, 5, 8], [2, 6], [1, 3, 5]]
    assert (zero["warnings"] > 0, one["warnings"]) == (True, 0)
    assert zero["alone"] == [0, 1, 2, 3, 4]
    assert zero["resumed"] == one["resumed"] == 23
    assert zero["weights"][0] == pytest.approx(zero["weights"][1], abs=1e-6)


def test_a_rank_that_is_late_for_an_epoch_is_waited_for(tmp_path):
    body = """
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
    launch(tmp_path, body, warns="Another rank ran out", grace=0.2)
    assert [rank["epochs"] for rank in reports(tmp_path)] == [[[0, 2, 4]] * 2, [[1, 3, 5]] * 2]


def test_ranks_compare_their_settings(tmp_path):
    body = """
        def outcome(loader, prepare=lambda loader: None):
            with loader:
                prepare(loader)
                try:
                    return [number for batch in loader for number in batch["id"].view(-1).tolist()]
                except pybridge.ShardingError as error:
                    return str(error)

        def rows(size=40, **options):
            return fixture("Rows", size, **{"batch_size": 4, "shuffle": True, **options})

        def resume(loader):
            with rows(world_size=1) as alone:
                next(iter(alone))
                rank == 0 and loader.load_state_dict(alone.state_dict())

        peeked = rows(batch_size=2)
        if rank == 0:  # Neither of these upsets the pairing of later loaders.
            next(iter(peeked))
            list(rows(world_size=1))
        dist.barrier()
        refused = {
            "seed=42 and rank 1 has seed=43": outcome(rows(seed=42 + rank)),
            "size=40 and rank 1 has size=41": outcome(rows(40 + rank)),
            "batch_size=4 and rank 1 has batch_size=5": outcome(rows(batch_size=4 + rank)),
            "shuffle=False and rank 1 has shuffle=True": outcome(rows(shuffle=rank)),
            "epoch=0 and rank 1 has epoch=1": outcome(rows(), lambda one: one.set_epoch(rank)),
            "position=4 and rank 1 has position=0": outcome(rows(), resume),
            "seed=0 and rank 1 has seed=1": outcome(fixture("Numbers", 9, seed=rank)),
            "workers=1 and rank 1 has workers=2": outcome(
                fixture("Numbers", 9, workers=1 + rank, even=False)
            ),
        }
        allowed = [outcome(rows(workers=1 + rank)), outcome(rows(shuffle=False, seed=rank))]
        allowed.append(outcome(rows(drop_last=torch.tensor(True))))
        # Ranks that run apart read two loaders in either order.
        apart = [rows(even=False), rows(30, even=False, batch_size=3)]
        channels.GRACE_SECONDS = 1
        sizes = [len(outcome(loader)) for loader in apart[:: 1 - 2 * rank]]
        if rank == 0:  # This one does, which must cause no false alarm.
            next(iter(rows(batch_size=2)))
        allowed += [outcome(rows()), outcome(rows(seed=1))]
        report(refused=refused, allowed=allowed, sizes=sorted(sizes))
    """
    launch(tmp_path, body, warns="The last 1 row")
    zero, one = reports(tmp_path)
    for difference, message in [*zero["refused"].items(), *one["refused"].items()]:
        assert f"rank 0 has {difference}" in message
    for first, second in zip(zero["allowed"], one["allowed"], strict=True):
        assert sorted(first + second) == list(range(40))
    assert zero["sizes"] == one["sizes"] == [15, 20]


def test_distributed_checkpoint_resumes_each_rank(tmp_path):
    body = """
        import torch.distributed.checkpoint as dcp
        from pybridge._loader import arguments
        from pybridge._loader import saved_state

        def ids(batches):
            return [number for batch in batches for number in batch["id"].view(-1).tolist()]

        def resumed(make, path, **options):
            with make() as loader:
                dcp.load({"loader": loader}, checkpoint_id=path, **options)
                return ids(loader)

        def as_format_1(state, args):
            old = {key: value for key, value in state.items() if key != "ranks"}
            old |= {"format": 1, "rank": None, "args": arguments.format1_digest(args)}
            return {**old, "checksum": saved_state._checksum(old)}

        same = {}
        for even in False, True:
            for kind, make in {
                "stream": lambda: fixture("Numbers", 20, {"seek": 1}, even=even),
                "rows": lambda: fixture("Rows", 41, batch_size=2, shuffle=True, even=even),
            }.items():
                whole = ids(make())
                for steps in [3] if even else [3 + 2 * rank, 4 * rank]:
                    loader, path = make(), f"{kind}-{even}-{len(same)}"
                    head = ids(batch for _, batch in zip(range(steps), loader))
                    dcp.save({"loader": loader}, checkpoint_id=path)
                    same[path] = head + resumed(make, path) == whole

            make = lambda: fixture("Rows", 40, batch_size=2, even=even)
            loader, path = make(), f"old-{even}"
            head = ids([next(iter(loader))])
            dcp.save({"loader": as_format_1(loader.state_dict(), [40])}, checkpoint_id=path)
            planner = dcp.DefaultLoadPlanner(allow_partial_load=not even)
            same[path] = head + resumed(make, path, planner=planner) == ids(make())
        report(same=same)
    """
    launch(tmp_path, body, warns="The last 1 row", grace=1)
    for rank in reports(tmp_path):
        assert list(rank["same"].values()) == [True] * 8, rank


def test_a_gloo_group_that_cannot_be_set_up_is_explained(tmp_path):
    body = """
        os.environ["GLOO_SOCKET_IFNAME"] = "absent0"
        try:
            list(fixture("Numbers", 9))
        except pybridge.ShardingError as error:
            report(message=str(error))
    """
    launch(tmp_path, body)
    for rank in reports(tmp_path):
        assert re.search("could not be set up.*absent0.*GLOO_SOCKET_IFNAME", rank["message"], re.S)


def test_a_group_with_no_store_shards_but_refuses_to_even_out_batches(tmp_path):
    """MPI needs a torch built from source, so another backend is given MPI's placeholder store."""
    script = """
        import torch.distributed as dist
        from torch.testing._internal.distributed import fake_pg
        dist.init_process_group("fake", rank=1, world_size=2, store=dist.Store())
        rows = fixture("Rows", 8, batch_size=2, shuffle=True)
        next(iter(rows))
        print(len(list(rows)), [int(batch["id"]) for batch in fixture("Numbers", 6, even=False)])
        try:
            list(fixture("Numbers", 6))
        except pybridge.ShardingError as error:
            print(error)
    """
    result = support.run_script(tmp_path, script)
    assert re.match(r"2 \[1, 3, 5\]\n.*store.*has none.*MPI.*even=False", result.stdout)
    assert result.stderr == ""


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
    body = f'loader = fixture("Numbers", 40)\n{body}'
    [result] = launch(tmp_path, body, status=1, grace=channels.GRACE_SECONDS)
    assert re.search(f"ShardingError: .*({message})", result.stderr), result.stderr
