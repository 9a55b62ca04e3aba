"""Three real ranks, whose loaders vote at the same time. One job runs all the scenarios."""

import pytest

from tests.distributed.test_distributed import launch, reports

pytestmark = pytest.mark.slow

BODY = """
    import torch.distributed.checkpoint as dcp
    from itertools import islice
    from pybridge import Mix
    from tests.mix.corpora import corpus, endless, ids, saved, table

    def loaders(**settings):
        # On three ranks their epochs have 5, 2 and 3 steps. Two have fewer files than ranks.
        return [table(30, **settings), corpus(1, 12, **settings), corpus(2, 14, 4, **settings)]

    def make(steps=None, weights=(2, 3, 4), **settings):
        return Mix(loaders(**settings), weights, steps=steps)

    def gathered(state):
        states = [None] * 3
        dist.all_gather_object(states, state)
        return states

    def rest(state, count=9, **settings):
        with make(7, **settings) as mix:
            mix.load_state_dict(state)
            return ids(endless(mix), count)

    def refusal(mix):
        with mix:
            try:
                return ids(mix, 2)
            except pybridge.BridgeError as error:
                return str(error)

    facts, states, whole = {}, [], []
    with make(7) as mix:
        for batch in islice(endless(mix), 45):
            whole.append(train([batch]))
            states.append(gathered(saved(mix)))
            if len(whole) == 8:
                dcp.save({"mix": mix}, checkpoint_id="checkpoint")
    facts["whole"] = whole
    facts["resumed"] = [rest(states[step]) for step in range(9)]
    facts["from rank 0"] = rest(states[4][0])
    with make(7) as mix:
        dcp.load({"mix": mix}, checkpoint_id="checkpoint")
        facts["dcp"] = ids(endless(mix), 9)
    facts["alone"] = rest(states[2], 54, world_size=1)
    pair = dist.new_group([1, 2])
    facts["pair"] = rest(states[2], 63, group=pair, batch_size=1) if rank else []

    # Rank 2 is late for epochs in which it has no batch. After the first step, all wait for it.
    with make(prefetch=0) as mix:
        facts["late"] = ids(batches := iter(mix), 1)
        channels.GRACE_SECONDS = 0.1
        for step in range(1, 12):
            time.sleep(0.5 * (rank == 2 and step in (1, 6)))
            facts["late"] += ids(batches, 1)
    channels.GRACE_SECONDS = PATIENT

    with make(7) as mix:
        facts["all look"] = ids(mix, 1) + ids(mix, 1) + [train([batch]) for batch in mix]

    def apart():
        return Mix([corpus(1, 2, 6, 14, even=False), corpus(2, 4, 4, 2, even=False)], [2, 1])

    channels.GRACE_SECONDS = 0.1  # The ranks go on in different epochs, and so never all meet.
    with apart() as mix, apart() as again:
        ids(batches := iter(mix), 8)
        again.load_state_dict(gathered(saved(mix)))
        facts["apart"] = ids(batches, 9) == ids(again, 9)
    channels.GRACE_SECONDS = PATIENT

    facts["weights"] = refusal(make(weights=(2, 3, 4 + (rank == 1))))
    facts["steps"] = refusal(make(steps=5 + (rank == 2)))
    facts["empty"] = refusal(Mix([table(30), corpus(1, 0)], [1, 1]))

    # The others stop after their first batch, as they would in the collective of its step.
    channels.GRACE_SECONDS = 0.2
    for name, loader in ("votes", lambda: corpus(1, 8, 8, 8)), ("by row", lambda: table(30)):
        with Mix([loader(), loader()], [1, 1]) as mix:
            ids(mix, int(rank == 0))
            dist.barrier()
            ids(batches := iter(mix), int(rank > 0))
            dist.barrier()
            facts[name] = refusal(mix) if rank == 0 else None
            dist.barrier()
    report(**facts)
"""
SIZES = [30, 12, 18]


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    launch(folder, BODY, ranks=3)
    return reports(folder, 3)


def epochs(steps, number):
    """The sorted ids of a loader's whole epochs, from each step's batches."""
    own = [n % 1000 for step in steps for batch in step for n in batch if n // 1000 == number]
    size = SIZES[number]
    return [sorted(own[start : start + size]) for start in range(0, len(own) - size + 1, size)]


def steps_of(ranks, name):
    return list(zip(*(rank[name] for rank in ranks), strict=True))


def test_all_ranks_take_each_step_from_one_loader_and_lose_no_row(ranks):
    steps = steps_of(ranks, "whole")
    assert all(len({batch[0] // 1000 for batch in step}) == 1 for step in steps)
    for number, count in enumerate([2, 7, 6]):
        assert epochs(steps, number) == [list(range(SIZES[number]))] * count


def test_a_resume_on_the_same_ranks_gives_the_same_batches(ranks):
    for rank in ranks:
        assert rank["resumed"] == [rank["whole"][step:][:9] for step in range(1, 10)]
        assert rank["from rank 0"] == rank["whole"][5:14]
        assert rank["dcp"] == rank["whole"][8:17]
        assert rank["apart"]


def test_a_resume_on_other_ranks_gives_every_row_once(ranks):
    before = steps_of(ranks, "whole")[:3]
    for after in steps_of(ranks[:1], "alone"), steps_of(ranks[1:], "pair"):
        for number, size in enumerate(SIZES):
            assert epochs(before + after, number)[0] == list(range(size))


def test_a_late_rank_changes_no_ranks_batches(ranks):
    assert steps_of(ranks, "late") == steps_of(ranks, "whole")[:12]


def test_all_ranks_may_look_at_a_batch_and_one_alone_gets_an_error(ranks):
    assert steps_of(ranks, "all look") == steps_of(ranks, "whole")[:9]
    for name in "votes", "by row":
        assert "left the mix after one batch" in ranks[0][name]


def test_errors_reach_every_rank(ranks):
    for rank in ranks:
        assert "weights 2:3:4" in rank["weights"]
        assert "weights 2:3:5" in rank["weights"]
        assert "steps=6" in rank["steps"]
        assert "loaders[1] has no batch" in rank["empty"]
