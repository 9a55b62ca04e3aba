"""The JVM beside the rest of a training process: stack, collectors, memory and other libraries."""

import gc
import os
import sys
import warnings

import _jpype
import jpype
import pytest

from pybridge import _machine
from pybridge._jvm import internals
from tests import support


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["8192", "65536", "unlimited"])
def test_the_main_thread_keeps_its_stack(jdk, tmp_path, limit):
    script = support.write_script(
        tmp_path,
        """
        import json, numpy as np
        pybridge.start(jvm_args=["-Xss512k"])
        matrix = np.random.default_rng(0).normal(size=(1000, 1000))
        print(np.allclose(np.linalg.inv(matrix) @ matrix, np.eye(1000), atol=1e-6))
        if sys.version_info < (3, 12):  # Later ones cap recursion in C.
            sys.setrecursionlimit(10**6)
            json.loads("[" * 30_000 + "]" * 30_000)
        print(jpype.JClass("java.lang.Math").abs(-1))
        """,
    )
    command = [
        "bash",
        "-c",
        f'ulimit -s {limit} || exit 77; exec "$0" "$1"',
        sys.executable,
        script,
    ]
    result = support.run(command, JAVA_HOME=jdk, status=None)
    if result.returncode == 77:
        pytest.skip("the hard limit on the stack is lower")
    assert (result.returncode, result.stdout, result.stderr) == (0, "True\n1\n", "")


@pytest.mark.slow
def test_neither_runtime_forces_collections_in_the_other(child):
    result = child("""
        import gc, numpy as np
        pybridge.start(os.environ["FIXTURES"], ["-Xmx1g"])
        unruly = jpype.JClass("fixtures.Unruly")
        unruly.hold(20_000_000)
        jpype.JClass("java.lang.System").gc()
        before, kept = unruly.collections(), []
        for _ in range(40):
            kept.append(np.ones(2_000_000))
            gc.collect(0)
        print("Java's", unruly.collections() - before)

        unruly.hold(0)
        batches = iter(fixture("Unruly", "executor"))
        next(batches)
        gc.disable()
        seen = []
        gc.callbacks.append(lambda phase, info: seen.append(phase))
        before = unruly.collections()
        while unruly.collections() < before + 8:
            sum(range(100_000))
        print("Python's", len(seen))
    """)
    assert result.stdout.splitlines() == ["Java's 0", "Python's 0"]


def test_every_cure_still_applies_to_this_jpype():
    assert _jpype._collect not in gc.callbacks
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        internals.separate_collectors()
        internals.disconnect_after_fork()
        internals.take_over_exit()
    assert jpype.config.onexit is False


@pytest.mark.slow
def test_a_changed_jpype_warns_and_does_not_stop_the_start(child):
    result = child(
        """
        import _jpype
        from pybridge._jvm import internals
        def gone():
            raise TypeError("no such class")
        internals._reference_queue = internals._lookup = gone
        print(len(list(fixture("Numbers", 3))))
    """,
        warns="could not adjust JPype",
    )
    assert result.stdout == "3\n"
    assert "Java's collections may force Python's" in result.stderr


@pytest.mark.slow
def test_a_jvm_that_another_library_started_is_joined(child):
    result = child(
        """
        import faulthandler
        faulthandler.enable()
        signal.signal(signal.SIGTERM, lambda *_: print("handled", flush=True))
        jpype.startJVM("-Xmx200m", convertStrings=True, interrupt=True)
        pybridge.start(jvm_args=["-Xmx200m", "-Xmx1g"])
        with fixture("Scripted", "ragged") as loader:
            print([batch["text"][1:] for batch in loader])
        os.kill(os.getpid(), signal.SIGTERM)
        faulthandler.disable()
        print(sum(1 for _ in zip(range(100), fixture("Unruly", "nulls"))))
        batches = iter(fixture("Unruly", "executor"))
        next(batches)
        print(type(jpype.JClass("java.lang.System").lineSeparator()).__name__)
    """,
        warns="no longer apply",
    )
    assert result.stdout.splitlines() == ["[[None, '']]", "handled", "100", "str"]
    assert "no longer apply: -Xmx1g." in result.stderr


@pytest.mark.parametrize("flag", ["", "-Xmx300m"])
def test_eight_ranks_share_the_machine_unless_told_otherwise(child, flag):
    result = child(
        f"""
        from pybridge._machine import default_memory_limit
        pybridge.start(jvm_args="{flag}")
        print(jpype.JClass("java.lang.Runtime").getRuntime().maxMemory(), default_memory_limit())
        """,
        LOCAL_WORLD_SIZE=8,
    )
    heap, limit = map(int, result.stdout.split())
    assert limit == _machine.total_memory() // 32
    assert heap == pytest.approx(300 << 20 if flag else limit, rel=0.1)


@pytest.mark.slow
def test_ranks_that_only_the_process_group_knows_of_share_the_machine(tmp_path):
    script = """
        import torch.distributed as dist
        from torch.testing._internal.distributed.fake_pg import FakeStore
        dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=8)
        pybridge.start()
        print(jpype.JClass("java.lang.Runtime").getRuntime().maxMemory())
        print(jpype.JClass("java.lang.System").getProperty("org.bytedeco.javacpp.maxBytes"))
    """
    result = support.run_script(
        tmp_path, script, SLURM_STEP_TASKS_PER_NODE=1, SLURM_STEP_NUM_TASKS=1
    )
    heap, javacpp = map(int, result.stdout.split())
    assert javacpp == _machine.total_memory() // 8
    assert heap == pytest.approx(javacpp / 4, rel=0.1)


@pytest.mark.parametrize(
    ("variables", "world_size", "ranks"),
    [
        ("SLURM_STEP_TASKS_PER_NODE=1 SLURM_STEP_NUM_TASKS=1", 8, 8),
        ("SLURM_STEP_TASKS_PER_NODE=1 SLURM_STEP_NUM_TASKS=1 WORLD_SIZE=16", 1, 16),
        ("SLURM_STEP_TASKS_PER_NODE=1(x4) SLURM_STEP_NUM_TASKS=4", 16, 4),
        ("SLURM_STEP_TASKS_PER_NODE=1(x8) SLURM_STEP_NUM_TASKS=8", 8, 1),
        ("SLURM_STEP_TASKS_PER_NODE=1,4(x2) SLURM_STEP_NUM_TASKS=9", 9, 4),
        ("SLURM_STEP_TASKS_PER_NODE=4 SLURM_STEP_NUM_TASKS=4", 1, 4),
        ("SLURM_STEP_TASKS_PER_NODE=1(x2) SLURM_STEP_NUM_TASKS=2 LOCAL_WORLD_SIZE=3", 8, 3),
        ("SLURM_NTASKS_PER_NODE=1 SLURM_NTASKS=1", 8, 8),
        ("SLURM_NTASKS_PER_NODE=8 SLURM_NTASKS=16", 16, 8),
        ("SLURM_NTASKS_PER_NODE=1", 8, 8),
        ("SLURM_NTASKS_PER_NODE=4", 16, 4),
        ("OMPI_COMM_WORLD_LOCAL_SIZE=1 OMPI_COMM_WORLD_SIZE=2", 16, 8),
        ("MPI_LOCALNRANKS=2 PMI_SIZE=4", 8, 4),
        ("WORLD_SIZE=64", 1, 8),
        ("", 1, 1),
    ],
)
def test_spawned_ranks_share_the_memory(monkeypatch, variables, world_size, ranks):
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", dict(pair.split("=") for pair in variables.split()))
        limit = _machine.default_memory_limit(world_size)
    assert limit == _machine.total_memory() // (4 * ranks)


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/pod/job", {"pod/job/memory.max": "max", "pod/memory.max": "1000000"}),
        ("0::/outside/view", {"memory.max": "1000000"}),
        ("4:cpu,memory:/job", {"memory/job/memory.limit_in_bytes": "1000000"}),
    ],
)
def test_a_containers_limit_is_taken_as_the_total_memory(tmp_path, line, files):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": f"1:pids:/\n{line}", **contents}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _machine.total_memory(tmp_path) == 1_000_000


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["", "--sun-misc-unsafe-memory-access=deny"])
def test_jdk_25_works_in_silence(tmp_path, flag):
    home = support.jdk_home(25) or pytest.skip("no JDK 25: set JAVA25_HOME")
    script = f"""
        pybridge.start(jvm_args="{flag}")
        every, ragged, huge = fixture("Scripted", "dtypes", "ragged", "huge", memory_limit="4GiB")
        print(every["BFLOAT16"].tolist(), ragged["ids"].values.tolist(), int(huge["x"][2, -1]))
        print(jpype.getJVMVersion()[0])
    """
    result = support.run_script(tmp_path, script, JAVA_HOME=home)
    assert (result.stdout, result.stderr) == ("[1.0, 0.0, -100.0] [1, 2, 3] 3\n25\n", "")
