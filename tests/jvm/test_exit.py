"""Exit never hangs or crashes, keeps Python's status, and runs Java's hooks."""

import pytest

EXITS = """
    import gc, pathlib, torch
    pybridge.Loader
    gc.freeze()

    def live(kind):
        global batches
        batches = iter(fixture("Unruly", "allocate" if kind == 0 else "executor", prefetch=10**6))
        kept = next(batches)
        jpype.JClass("fixtures.Unruly").addHook("hook")
        if kind == 1:
            reader = iter(fixture("Numbers", 5, {"blockAt": 0}))
            threading.Thread(target=list, args=[reader], daemon=True).start()
        pathlib.Path("leaving").write_text(str(time.monotonic()))
        if kind == 2:
            raise KeyError("the script failed")
        sys.exit([0, 5][kind])

    # Forking before any JVM exists spares each run the import of torch.
    for run in range(RUNS):
        if (pid := os.fork()) == 0:
            live(run % 3)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        took = time.monotonic() - float(pathlib.Path("leaving").read_text())
        print(status, pathlib.Path("hook").read_text(), took < DEADLINE, flush=True)
        os.remove("hook")
"""


@pytest.mark.timeout(900)
@pytest.mark.parametrize("runs", [3, pytest.param(100, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_exit_is_prompt_and_clean_with_busy_and_leaked_threads(child, runs):
    # The deadline only tells a prompt exit from one that sat out a wait; the benchmark times it.
    result = child(EXITS.replace("RUNS", str(runs)).replace("DEADLINE", "8"), deadline=800)
    expected = [f"{[0, 5, 1][run % 3]} hook ran True" for run in range(runs)]
    assert result.stdout.splitlines() == expected
    noise = [line for line in result.stderr.splitlines() if not line.startswith((" ", "Traceback"))]
    assert set(noise) == {"KeyError: 'the script failed'"}


@pytest.mark.slow
def test_an_unclosed_source_is_closed_and_later_exit_handlers_still_work(child, tmp_path):
    (tmp_path / "Closes.java").write_text("""
        public class Closes implements org.pybridge.BatchIterator {
          public boolean nextBatch(org.pybridge.Batch batch) { return true; }
          public void close() { System.out.println("source closed"); }
        }""")
    result = child("""
        import atexit
        @atexit.register
        def report():
            print(len(next(batches)), loader.state_dict()["position"], flush=True)
        loader = pybridge.Loader("Closes.java")
        batches = iter(loader)
        next(batches)
    """)
    assert (result.stdout, result.stderr) == ("0 2\nsource closed\n", "")


@pytest.mark.slow
def test_exit_waits_for_a_dropped_loaders_close_but_not_for_ever(child, tmp_path):
    (tmp_path / "Slow.java").write_text("""
        public record Slow(long millis) implements org.pybridge.BatchSource {
          public org.pybridge.BatchIterator open(org.pybridge.Shard shard) { return b -> false; }
          public void close() throws Exception {
            fixtures.Events.LOG.add("closing");
            Thread.sleep(millis);
            System.out.println("closed before hooks: " + !new java.io.File("hook").exists());
          }
        }""")
    result = child("""
        pybridge.start(classpath=os.environ["FIXTURES"])
        jpype.JClass("fixtures.Unruly").addHook("hook")
        loaders = [pybridge.Loader("Slow.java", [millis]) for millis in (1000, 10**9)]
        assert [list(loader) for loader in loaders] == [[], []]
        del loaders
        while jpype.JClass("fixtures.Events").LOG.size() < 2:
            time.sleep(0.01)
    """)
    assert (result.stdout, result.stderr) == ("closed before hooks: true\n", "")


@pytest.mark.slow
@pytest.mark.parametrize("body", ["pass", "time.sleep(0.01)", "time.sleep(1000)", "x.sum()"])
def test_exit_is_clean_while_a_java_thread_is_inside_a_python_function(child, body):
    result = child(
        f"""
        import torch
        inside, x = threading.Event(), torch.ones(1000)
        def forever(batch):
            inside.set()
            while True:
                {body}
        batches = iter(fixture("Calls", pybridge.function(forever), 5, timeout=0.01))
        while not inside.is_set():
            try:
                next(batches)
            except TimeoutError:
                pass
        sys.exit(3)
    """,
        status=3,
    )
    assert result.stderr == ""
