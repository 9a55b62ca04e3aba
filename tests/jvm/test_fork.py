"""Forked children that leave Java alone work, and those that touch it get an error at once."""

import pytest


@pytest.mark.slow
def test_a_dataloaders_forked_workers_run_beside_a_busy_loader(child):
    result = child("""
        import gc, numpy as np, torch
        class Arrays(torch.utils.data.Dataset):
            def __len__(self):
                return 16
            def __getitem__(self, index):
                self.kept = [np.ones(1 << 20) for _ in range(8)]
                gc.collect(1)
                return index
        batches = iter(fixture("Unruly", "executor"))
        held = next(batches)
        for epoch in range(3):
            other = torch.utils.data.DataLoader(
                Arrays(), num_workers=2, multiprocessing_context="fork"
            )
            print(sum(index.item() + next(batches)["id"].item() for index in other))
    """)
    assert result.stdout.split() == ["120"] * 3


@pytest.mark.slow
def test_a_child_has_a_length_that_its_parent_asked_for_and_is_refused_another(child):
    result = child("""
        known, unknown = (fixture("Careless$Rows", 10, batch_size=4) for _ in range(2))
        print(len(known), unknown.state_dict()["rows"], flush=True)
        if (pid := os.fork()) == 0:
            try:
                print(len(known), flush=True)
                len(unknown)
            except pybridge.JVMUnavailableError:
                sys.exit(7)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    """)
    assert result.stdout.split() == ["3", "10", "3", "7"]


@pytest.mark.slow
def test_a_child_may_drop_what_it_inherits_and_is_refused_the_rest(child):
    result = child("""
        import gc, torch
        busy = iter(fixture("Unruly", "executor"))
        next(busy)
        loader = fixture("Numbers", 300)
        batches = iter(loader)
        batch = next(batches)
        next(batches)
        unstarted = fixture("Numbers", 3)
        for attempt in range(8):
            if (pid := os.fork()) == 0:
                uses = [
                    lambda: next(batches), lambda: iter(loader), lambda: list(unstarted),
                    pybridge.start, pybridge.memory_stats, lambda: pybridge.function(dict),
                    pybridge.to_java(batch["x"]).__enter__, lambda: pybridge.from_java(None),
                ]
                try:
                    uses[attempt]()
                except pybridge.JVMUnavailableError as error:
                    print("spawn" in str(error), loader.state_dict()["position"], flush=True)
                batch.close()
                loader.close()
                del batch, batches, loader, busy, uses
                gc.collect()
                sys.exit(7)
            assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
        print([int(other["id"]) for other in batches] == list(range(2, 300)), batch["x"].tolist())
    """)
    assert result.stdout.splitlines() == ["True 2"] * 8 + ["True [0.0, 0.0, 0.0, 0.0]"]


@pytest.mark.slow
def test_an_unstarted_loader_goes_to_a_spawned_child_and_starts_no_jvm(child):
    result = child("""
        import multiprocessing
        def read(loader):
            print([int(batch["id"]) for batch in loader])
        if __name__ == "__main__":
            for method in "spawn", "fork":
                context = multiprocessing.get_context(method)
                process = context.Process(target=read, args=[fixture("Numbers", 3)])
                process.start()
                process.join()
            print(jpype.isJVMStarted(), pybridge.memory_stats().peak)
    """)
    assert result.stdout.splitlines() == ["[0, 1, 2]", "[0, 1, 2]", "False 0"]


@pytest.mark.slow
def test_a_child_forked_during_a_java_collection_exits_normally(child):
    result = child("""
        pybridge.start()
        system = jpype.JClass("java.lang.System")
        objects = [jpype.JClass("java.util.ArrayList")() for _ in range(10)]
        def collect():
            while objects:
                system.gc()
        (thread := threading.Thread(target=collect)).start()
        for _ in range(10):
            time.sleep(0.01)
            if (pid := os.fork()) == 0:
                objects.clear()
                sys.exit(7)
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        objects.clear()
    """)
    assert result.stdout.split() == ["7"] * 10


def test_an_untested_jpype_gets_no_native_call_and_a_fork_warns(child):
    script = """
        jpype.__version__ = "9.0"
        pybridge.start()
        print("started", file=sys.stderr)
        for _ in range(2):
            if (pid := os.fork()) == 0:
                print(jpype.isJVMStarted(), flush=True)
                os._exit(0)
            os.waitpid(pid, 0)
    """
    result = child(script, warns="JPype 9.0, on which forking is not tested")
    assert result.stdout == "True\nTrue\n"
    assert result.stderr.startswith("started\n")
    assert result.stderr.count("may hang") == 1
