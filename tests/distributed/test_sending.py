"""Four real ranks, of which some run out. One job runs all the scenarios."""

import re

import pytest

from .test_distributed import launch, reports

pytestmark = pytest.mark.slow

BODY = """
    import pickle, pytest, torch.distributed.checkpoint as dcp
    from itertools import islice
    from torch.distributed.device_mesh import init_device_mesh
    from pybridge._distributed import messages
    from pybridge._distributed.line import Line
    from pybridge._loader import saved_state
    from tests import leaks, support
    from tests.device.simulated import SimulatedGpu
    from tests.distributed.scenarios import barriers_after, from_rank_0, lopsided, outcome, plain

    warnings.filterwarnings("ignore", "Resuming replays")
    ONE, MIXED, facts = [0, 13, 0, 0], [9, 2, 0, 11], {}
    with lopsided([702], world_size=1) as every:
        expected = [plain(batch) for batch in every]
    before = leaks.census()

    def checked(batches):
        ids = []
        for batch in batches:
            ids.append(int(batch["id"]))
            assert plain(batch) == expected[ids[-1]]
        return ids

    # Sending.
    with warnings.catch_warnings(record=True) as caught, lopsided(ONE) as loader:
        facts["one"], facts["warned"] = checked(loader), [str(one.message) for one in caught]
    facts["mixed"] = outcome(lopsided(MIXED), read=checked)
    facts["workers"] = outcome(lopsided([3, 0, 0, 1, 8, 0, 2, 2], workers=2), read=checked)
    facts["too few"] = outcome(lopsided([2, 0, 1, 0]))
    same = facts["same"] = {}
    same["slow"] = outcome(lopsided(MIXED, {"sleep": 7 * (3 - rank)}, prefetch=0))
    same["tight"] = outcome(lopsided(MIXED, {"width": 1 << 17}, memory_limit="2.5MiB"))
    same["meta"] = outcome(lopsided(MIXED, device="meta"), read=lambda batches: [
        number for number, batch in zip(facts["mixed"], batches) if batch["id"].is_meta
    ])

    def retrying(batches, error, prepare=lambda: None):
        ids, count = [], 0
        while True:
            try:
                prepare()
                batch = next(batches, None)
            except error:
                count += 1
                continue
            finally:
                sys.setprofile(None)
            if batch is None:
                assert count > 2, count
                return ids
            ids += checked([batch])

    same["timeouts"] = outcome(
        lopsided(MIXED, {"sleep": 20}, prefetch=0, timeout=0.005),
        read=lambda batches: retrying(batches, TimeoutError),
    )

    def interrupt_soon(tries=iter(range(10**6))):
        left, folder = [1 + 7 * next(tries) % 401], os.path.dirname(channels.__file__)

        def interrupt(frame, event, _):
            caller = frame if event == "c_return" else frame.f_back
            name = caller.f_code.co_filename
            if event != "c_call" and name.startswith(folder) and "agreement" not in name:
                left[0] -= 1
                if left[0] == 0:
                    raise KeyboardInterrupt

        sys.setprofile(interrupt)

    def interrupted(batches):
        head = checked([next(batches)])
        channels.GRACE_SECONDS = 0.5  # Ctrl-C may put off a check, for which the others wait.
        rest = retrying(batches, KeyboardInterrupt, interrupt_soon)
        channels.GRACE_SECONDS = PATIENT
        return head + rest

    LONG = [90, 20, 0, 50]
    facts["interrupted"] = outcome(lopsided(LONG), read=interrupted), outcome(lopsided(LONG))

    warnings.filterwarnings("ignore", "Another rank ran out")
    with lopsided(MIXED) as loader:
        batches = iter(loader)
        looks = [(int(batch["id"]), batches.is_at_last_batch()) for batch in batches]
        same["looking ahead"], facts["last"] = zip(*looks)

    # The first step, at which rank 2 has no batch of MIXED. A barrier stands for training.
    def in_step(*loaders):
        steps = zip(*loaders)
        return [[int(batch["id"]) for batch in step] for step in steps if not dist.barrier()]

    def states_of(loader):
        every = [None] * 4
        dist.all_gather_object(every, loader.state_dict() | {"args": "any"})
        return every

    def first_step(steps):
        # Rank 2 begins only when the others have gone on alone.
        rank == 2 and dist.barrier()
        try:
            return [int(batch["id"]) for batch in next(steps)]
        except pybridge.ShardingError as error:
            return f"ShardingError: {error}"
        finally:
            rank == 2 or dist.barrier()

    with lopsided(ONE) as first, lopsided(MIXED) as second:
        facts["zipped"] = in_step(first, second)
    channels.GRACE_SECONDS = 0.1
    with lopsided(MIXED) as loader:
        # Rank 2 begins, then ranks 1 and 3, and rank 0 only when those have waited out the grace.
        if rank == 2:
            barriers_after(Line, "stays_together", 2)
        elif rank:
            dist.barrier()
            barriers_after(Line, "goes_alone")
        else:
            dist.barrier(), dist.barrier()
        same["late"] = train(loader)
    with lopsided(MIXED, {"openAfter": 1500 * (rank == 2)}) as loader:
        barriers_after(Line, "__init__")
        head, sent = checked(islice(loader, 1)), states_of(loader)
    channels.GRACE_SECONDS = PATIENT
    facts["tallies"] = [saved_state.parse(state)[2].tally for state in sent]
    same["slow to open"] = head + outcome(lopsided(MIXED), sent)

    channels.GRACE_SECONDS = 0.1
    with lopsided([3] * 4) as first, lopsided([1, 5, 3, 3]) as second:
        head = first_step(zip(one := iter(first), two := iter(second)))
        unsent = states_of(first)
        facts["zipped late"] = [head, *in_step(one, two)]
    facts["went alone"] = head[:1] + outcome(lopsided([3] * 4), unsent)
    facts["two runs"] = outcome(lopsided(MIXED), [unsent[0], *sent[1:]])
    with lopsided(MIXED) as loader:
        head, every = first_step(steps := zip(loader)), states_of(loader)
        facts["too late"] = head if rank == 2 else outcome(loader, read=lambda _: next(steps))
    facts["list of too late"] = outcome(lopsided(MIXED), every)
    del one, two, steps, first, second
    channels.GRACE_SECONDS = PATIENT

    with pytest.MonkeyPatch.context() as patch:
        gpu = SimulatedGpu(patch)

        def on_gpu(batches):
            return [
                batch["wide"][0].tolist() for batch in batches
                if batch["id"].is_cuda and batch["ragged"].values.is_cuda
                if plain({**batch, "wide": 0})[2:] == expected[batch["id"].tolist()][2:]
            ]

        for width in 1, 300_000:
            loader = lopsided(MIXED, {"width": width}, device="cuda")
            same[f"GPU {width}"] = outcome(loader, read=on_gpu)
        del loader, batches
        facts["leaks"] = leaks.since(before)

    # Resuming.
    with lopsided(MIXED) as loader:
        states = [from_rank_0(json.loads(json.dumps(loader.state_dict()))) for _ in loader]
    for step, state in enumerate(states, 1):
        same[f"from {step}"] = facts["mixed"][:step] + outcome(lopsided(MIXED), state)
    with lopsided(MIXED) as loader:
        loader.load_state_dict(states[1])
        head = facts["mixed"][:2] + checked(islice(loader, 2))
        facts["same state"] = from_rank_0(loader.state_dict()) == states[3]
        dcp.save({"loader": loader}, checkpoint_id="sent")
    with lopsided(MIXED) as loader:
        dcp.load({"loader": loader}, checkpoint_id="sent")
        same["dcp"] = head + checked(loader)

    class Behind:
        untrained, is_over = lambda self, finished: 2, lambda self: False

    with lopsided(MIXED) as loader:
        checked(islice(loader, 5))
        loader._position.current.reader = Behind()
        facts["same state"] &= from_rank_0(loader.state_dict()) == states[2]
    channels.GRACE_SECONDS = 0.1  # The ranks go on in different epochs, and so never all meet.
    with lopsided(MIXED, even=False) as loader:
        loader.load_state_dict(states[0])
        head, state = facts["mixed"][:1] + checked(islice(loader, 2)), loader.state_dict()
    rest = outcome(lopsided(MIXED, even=False), state)
    facts["no vote"] = head + rest * (state["epoch"] == 0)
    channels.GRACE_SECONDS = PATIENT

    changed = lambda: lopsided(MIXED, {"reversed": 1} if rank == 3 else {})
    facts["changed"] = outcome(changed(), states[1] | {"args": "any"})
    facts["waived"] = outcome(changed(), states[1] | {"args": "any", "order": "any"})
    facts["failed"] = outcome(lopsided(ONE, {"failAt": 106}))

    # Two replicas, of two ranks each.
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
    group, grouped = mesh.get_group("dp"), {}
    facts["grouped"] = grouped
    grouped["sent"] = outcome(lopsided([1, 6], group=group), read=checked)
    grouped["mesh"] = outcome(fixture("Streams::sharded", 20, batch_size=2, group=mesh["dp"]))
    grouped["rows"] = outcome(fixture("Rows", 20, batch_size=2, shuffle=True, group=group))
    grouped["stream"] = outcome(fixture("Streams::stream", 20, batch_size=2, group=group))
    for even in True, False:
        make = lambda: lopsided([3, 7], group=group, even=even)
        with make() as loader:
            head, state = checked(islice(loader, 2)), loader.state_dict()
            dcp.save({"loader": loader}, checkpoint_id=f"group-{even}")
            twin, text = pickle.loads(pickle.dumps(loader)), repr(loader)
        every = [None] * 4
        dist.all_gather_object(every, state)
        with make() as loader:
            dcp.load({"loader": loader}, checkpoint_id=f"group-{even}")
            rests = [checked(loader), outcome(twin), outcome(make(), every[rank ^ 1])]
        assert rests == [rests[0]] * 3 and f"group={rank % 2, rank % 2 + 2}" in text, (rests, text)
        grouped[f"even={even}"] = head + rests[0]
    for partition in range(2):
        jpype.JClass("fixtures.Topic").append(partition, 50)
    facts["endless"] = [
        outcome(fixture("Topic", True, batch_size=2, group=one, even=even), read=next)
        for one, even in [(group, True), (group, False), (dist.new_subgroups(1)[0], True)]
    ]
    facts["other replica"] = outcome(make(), every[rank ^ 2])
    pickled = from_rank_0(pickle.dumps(lopsided([1, 1], group=group)))
    facts["other group"] = outcome(pickle.loads(pickled))
    facts["one group's seeds"] = outcome(fixture("Numbers", 8, seed=rank // 3, group=group))
    first = dist.new_group([0])
    if rank:
        with pytest.raises(pybridge.ShardingError, match=f"Rank {rank} is not in that group"):
            lopsided([1], group=first)
    else:
        assert outcome(lopsided([2], group=first)) == [0, 1]
    with pytest.raises(ValueError, match="group decides rank and world_size"):
        lopsided([1], group=group, world_size=2)
    with pytest.raises(TypeError, match="must be a process group"):
        lopsided([1], group=mesh)

    # The donor dies as it is about to send. With status 0, so that the launcher ends no other.
    def finish():
        with open(f"rank{rank}.json", "w") as file:
            json.dump(facts, file)
        os._exit(0)

    dist.barrier()
    if rank == 1:
        messages.Delivery.start = lambda *_: (time.sleep(0.3), finish())
    began = time.monotonic()
    facts["died"] = outcome(lopsided(ONE)), time.monotonic() - began
    finish()
"""

MIXED = [*range(9), 100, 101, *range(300, 311)]


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sending")
    launch(folder, BODY, ranks=4)
    return reports(folder, 4)


def each(ranks, name):
    return [facts[name] for facts in ranks]


def test_one_rank_feeds_the_others(ranks):
    assert each(ranks, "one") == [
        [101, 105, 109],
        [100, 104, 108],
        [102, 106, 110],
        [103, 107, 111],
    ]
    zero, [warning], *others = each(ranks, "warned")
    assert re.search(r"after 3 batches .* \(1 batch\) is dropped", warning)
    assert not any([zero, *others])
    assert each(ranks, "too few") == [[]] * 4


def test_sent_batches_keep_the_order_that_saved_states_depend_on(ranks):
    assert each(ranks, "mixed") == [
        [0, 2, 3, 5, 7],
        [100, 101, 4, 6, 8],
        [1, 302, 304, 306, 308],
        [300, 301, 303, 305, 307],
    ]
    seen = [number for ids in each(ranks, "workers") for number in ids]
    assert len(set(seen)) == len(seen) == 16


def test_timing_memory_interrupts_and_resumes_do_not_change_the_sent_batches(ranks):
    for facts in ranks:
        assert facts["same"] == dict.fromkeys(facts["same"], facts["mixed"])
        assert facts["interrupted"][0] == facts["interrupted"][1]
        assert facts["last"] == [False] * 4 + [True]
        assert facts["same state"]
        assert not facts["leaks"]


def test_a_rank_that_has_begun_is_waited_for(ranks):
    for tallies in each(ranks, "tallies"):
        assert len(set(tallies)) == 1
        assert tallies[0].endswith(":1,,-1")


def test_a_step_that_was_taken_alone_loses_no_row(ranks):
    for rank, facts in enumerate(ranks):
        assert facts["went alone"] == [100 * rank + step for step in range(3)]
        assert re.match(r"ShardingError: Rank\(s\) \[2\] have no batch", facts["too late"])
        assert "The list mixes steps" in facts["list of too late"]
        assert "disagree on the batches that ranks have sent" in facts["two runs"]


def test_two_loaders_vote_in_turns(ranks):
    for facts in ranks:
        assert list(zip(*facts["zipped"], strict=True)) == [
            tuple(facts["one"]),
            tuple(facts["mixed"][:3]),
        ]
    steps = [step for steps in each(ranks, "zipped late") for step in steps]
    assert [len(set(ids)) for ids in zip(*steps, strict=True)] == [12, 12]


def test_an_endless_source_is_refused_for_replicas(ranks):
    for messages in each(ranks, "endless"):
        for message in messages:
            assert re.match("ShardingError: .* is endless, .* of the job's 4 ranks", message)


def test_a_tally_with_no_vote_gives_each_row_once(ranks):
    assert sorted(number for ids in each(ranks, "no vote") for number in ids) == MIXED


def test_a_resume_checks_the_data_of_every_rank(ranks):
    for facts in ranks:
        assert re.match("ShardingError: On some rank, .* first 2 steps", facts["changed"])
        assert len(facts["waived"]) == 3


def test_a_donor_that_fails_or_dies_is_an_error_for_all(ranks):
    assert "bad record 106" in ranks[1]["failed"]
    for facts in ranks[0], *ranks[2:]:
        assert "ShardingError: The source failed on another rank at batch 1" in facts["failed"]
        message, seconds = facts["died"]
        assert (message[:43], seconds < 10) == ("ShardingError: Another rank has died or exi", True)


def test_the_ranks_of_a_replica_get_the_same_batches(ranks):
    first, twin, second, last = each(ranks, "grouped")
    assert (first, second) == (twin, last)
    assert (first["sent"], second["sent"]) == ([0, 102, 104], [100, 101, 103])
    for name in "mesh", "rows", "stream":
        assert sorted(first[name] + second[name]) == list(range(20))
    for name in "even=True", "even=False":
        assert sorted(first[name] + second[name]) == [0, 1, 2, *range(100, 107)]


def test_states_and_settings_are_checked_within_the_loaders_group(ranks):
    for rank, facts in enumerate(ranks):
        assert "has the state of rank" in facts["other replica"]
        assert ("is not in this loader's group" in facts["other group"]) == rank % 2
        assert ("seed=0 and rank 1 has seed=1" in facts["one group's seeds"]) == rank % 2
