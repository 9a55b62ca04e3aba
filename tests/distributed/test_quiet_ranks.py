"""Three real ranks, each with one split of an endless source. One job runs all the scenarios."""

import pytest

from .test_distributed import launch, reports

pytestmark = pytest.mark.slow

BODY = """
    import jpype, pytest, random, threading
    from itertools import islice
    from tests import support
    from tests.device.simulated import SimulatedGpu

    pybridge.start(support.FIXTURES)
    topic, facts = jpype.JClass("fixtures.Topic"), {}
    SHUFFLED = {"shuffle": True, "shuffle_buffer": 70}

    def append(*sizes):
        return [int(one) for split, size in enumerate(sizes) for one in topic.append(split, size)]

    def begin(*sizes):
        topic.reset()
        return append(*sizes)

    def follow(state=None, **settings):
        settings = {"batch_size": 10, "drop_last": True, "timeout": 100} | settings
        loader = pybridge.Loader(pybridge.sources.java("fixtures.Topic", [True]), **settings)
        if state:
            loader.load_state_dict(state)
        return loader

    def of_all(value):
        every = [None] * 3
        dist.all_gather_object(every, value)
        return every

    def patiently(batches, steps):
        found = []
        while len(found) < 10 * steps:
            try:
                found += next(batches)["id"].tolist()
            except TimeoutError:
                continue
        return found

    for name, order in ("in order", {}), ("shuffled", SHUFFLED):
        ids = begin(0, 630, 20)
        with follow(**order) as loader:
            seen, state = train(islice(loader, 5)), loader.state_dict()
        with follow(state, **order) as loader:
            seen, state = seen + train(islice(loader, 4)), loader.state_dict()
        ids += append(250, 0, 0)
        with follow(of_all(state), workers=2, **order) as loader:
            facts[name] = ids, seen + train(islice(loader, 21))

    # One batch is too few for a step, and waits on its rank for the others'.
    ids = begin(0, 10, 0)
    with follow(timeout=1) as loader:
        batches, told = iter(loader), []
        while len(told) < 2:
            with pytest.raises(TimeoutError) as caught:
                next(batches)
            told += [str(caught.value)] * ("no new rows" in str(caught.value))
        facts["timeout"], state = told[-1], loader.state_dict()
        facts["rounds kept"] = len(batches.run.vote._step.messages)
        del caught
        dist.barrier()
        ids += append(10, 0, 10)
        facts["after a lull"] = ids, patiently(batches, 1)
    with follow(of_all(state)) as loader:
        facts["saved in a lull"] = ids, train(islice(loader, 1))

    def in_bursts(**settings):
        draw, ids = random.Random(0), begin(0, 0, 0)

        def produce():
            for _ in range(30):
                time.sleep(draw.random() / 30)
                sizes = [draw.choice([0, 10, 20]) for _ in range(2)]
                ids.extend(append(*draw.sample([*sizes, 40 - sum(sizes)], 3)))

        producer, seen, state = threading.Thread(target=produce), [], None
        producer.start()
        for _ in range(4):
            with follow(state, **settings) as loader:
                seen += patiently(iter(loader), 10)
                state = loader.state_dict()
                dist.barrier()
        producer.join()
        return ids, seen

    facts["bursts"] = in_bursts(prefetch=0)
    facts["bursts with timeouts"] = in_bursts(timeout=0.003)
    with pytest.MonkeyPatch.context() as patch:
        SimulatedGpu(patch)
        patch.setattr("pybridge._device.cuda.SMALL_BYTES", 0)
        facts["bursts on a GPU"] = in_bursts(device="cuda")

    # A rank that looks alone at a batch waits for its rows, and not for the other ranks.
    channels.GRACE_SECONDS = 0.1
    begin(0, 0, 0)
    with follow() as loader:
        if rank == 0:
            threading.Timer(0.3, append, [10, 10, 10]).start()
            facts["alone"] = next(iter(loader))["id"].tolist()
        dist.barrier()
    report(**facts)
"""


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quiet")
    launch(folder, BODY, ranks=3)
    return reports(folder, 3)


@pytest.mark.parametrize(
    "scenario",
    [
        "in order",
        "shuffled",
        "after a lull",
        "saved in a lull",
        "bursts",
        "bursts with timeouts",
        "bursts on a GPU",
    ],
)
def test_a_quiet_rank_is_sent_batches_and_every_row_comes_once(ranks, scenario):
    ids, _ = ranks[0][scenario]
    seen = [facts[scenario][1] for facts in ranks]
    assert sorted(one for own in seen for one in own) == sorted(ids)
    assert [len(own) for own in seen] == [len(ids) // 3] * 3


def test_a_timeout_names_each_ranks_quiet_splits(ranks):
    for rank, facts in enumerate(ranks):
        assert f"no new rows: 'p{rank}'." in facts["timeout"]


def test_a_lull_keeps_no_growing_list_of_rounds(ranks):
    assert max(facts["rounds kept"] for facts in ranks) < 10


def test_one_rank_may_still_look_at_a_batch_alone(ranks):
    assert ranks[0]["alone"] == list(range(10))
