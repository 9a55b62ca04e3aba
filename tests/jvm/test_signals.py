"""Signals stay Python's."""

import re
import signal

import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest

from pybridge._jvm import signals


@pytest.mark.parametrize("blocking", ["blockAt", "ignoreInterruptsAt"])
@pytest.mark.slow
def test_ctrl_c_interrupts_at_once_while_java_blocks(child, blocking):
    result = child(
        f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if "{blocking}" == "blockAt":  # Only the interrupt ends that wait, however late.
            from pybridge._loader import engine
            engine._HURRIED_SECONDS = 20
        sent = []
        def press():
            while not jpype.JClass("fixtures.Events").LOG.contains("fill 1"):
                time.sleep(0.01)
            sent.append(time.monotonic())
            os.kill(os.getpid(), signal.SIGINT)
        try:
            with fixture("Numbers", 5, {{"{blocking}": 1, "log": 1}}) as loader:
                try:
                    for batch in loader:
                        threading.Timer(0.3, press).start()
                finally:
                    print("finally", time.monotonic() - sent[0] < 1)
        except KeyboardInterrupt:
            print("interrupted")
    """,
        warns="still busy",
    )
    assert result.stdout.split() == ["finally", "True", "interrupted"]
    assert re.findall("still busy (.*?) s", result.stderr) == ["0.5"] * (blocking != "blockAt")


@pytest.mark.parametrize(
    "loader",
    [
        'fixture("Numbers", 3)',
        'pybridge.Loader(pybridge.sources.parquet("a.parquet"), batch_size=1)',
        'pybridge.Loader(pybridge.sources.arrow("a.arrow"), batch_size=1)',
    ],
    ids=["class", "parquet", "arrow"],
)
@pytest.mark.slow
def test_no_ctrl_c_is_lost_as_the_first_loader_starts(child, tmp_path, loader):
    table = pa.table({"id": [0, 1, 2]})
    pq.write_table(table, tmp_path / "a.parquet")
    feather.write_feather(table, tmp_path / "a.arrow")
    result = child(f"""
        import traceback, torch
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pressed = set()

        def press_at_a_new_place(frame, event, argument):
            # The second is the callback that ends each import.
            if event == "call" and frame.f_code.co_name in ("__del__", "cb"):
                place = tuple((one.f_code, line) for one, line in traceback.walk_stack(frame))
                if place not in pressed:
                    sys.setprofile(None)
                    pressed.add(place)
                    signal.raise_signal(signal.SIGINT)

        delivered = 0
        while True:
            try:
                sys.setprofile(press_at_a_new_place)
                with {loader} as loader:
                    batches = len(list(loader))
                sys.setprofile(None)
                break
            except KeyboardInterrupt:
                delivered += 1
        print(batches, delivered > 1, len(pressed) - delivered)
        print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
    """)
    assert (result.stdout.split(), result.stderr) == (["3", "True", "0", "True"], "")


def test_a_second_ctrl_c_is_not_held():
    calls = []
    usual = signal.signal(signal.SIGINT, lambda number, frame: calls.append("handler"))
    try:
        with signals.holding_ctrl_c():
            for press in "first", "second":
                calls.append(press)
                signal.raise_signal(signal.SIGINT)
            calls.append("end")
    finally:
        signal.signal(signal.SIGINT, usual)
    assert calls == ["first", "second", "handler", "end", "handler"]


@pytest.mark.slow
@pytest.mark.parametrize("when", ["before", "after"])
def test_handlers_run_and_can_save_a_checkpoint(child, when):
    result = child(f"""
        numbers = [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2]
        def save(number, frame):
            print(signal.Signals(number).name, loader.state_dict()["position"])
            if numbers:
                os.kill(os.getpid(), numbers.pop(0))
            else:
                jpype.JClass("fixtures.Events").GATE.release()
        if "{when}" == "after":
            pybridge.start()
        for number in numbers:
            signal.signal(number, save)
        with fixture("Numbers", 5, {{"blockAt": 2}}) as loader:
            for batch in loader:
                if batch["id"] == 1:
                    threading.Timer(0.2, os.kill, [os.getpid(), numbers.pop(0)]).start()
            print("last", batch["id"].item(), "_JAVA_SR_SIGNUM" in os.environ)
    """)
    assert sorted(result.stdout.splitlines()) == [
        *("SIGHUP 2", "SIGTERM 2", "SIGUSR1 2", "SIGUSR2 2"),
        "last 4 False",
    ]
    assert result.stderr == ""


@pytest.mark.slow
def test_sigterm_with_no_handler_ends_the_process(child):
    script = """
        for batch in fixture("Unruly", "allocate"):
            os.kill(os.getpid(), signal.SIGTERM)
    """
    assert child(script, status=-signal.SIGTERM).stderr == ""


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("-X", "faulthandler")], ids=["after", "before"])
def test_faulthandler_may_be_toggled_beside_javas_null_checks(child, flags):
    script = """
        import faulthandler
        was = faulthandler.is_enabled()
        loader = fixture("Unruly", "nulls")
        for step, batch in zip(range(300), loader):
            assert batch["id"] == 999_984
            if step == 0:
                assert faulthandler.is_enabled() == was
            elif step % 2:
                faulthandler.enable()
            else:
                assert faulthandler.disable()
        print(faulthandler.is_enabled())
    """
    result = child(script, *flags)
    assert (result.stdout, result.stderr) == ("True\n", "")


SAVE = "saved = {n: signal.getsignal(n) for n in signal.valid_signals() - {9, signal.SIGSTOP}}"
START = 'pybridge.start(os.environ["FIXTURES"])'
JOIN = f"jpype.startJVM(interrupt=True); {START}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "steps",
    [f"{SAVE}; {START}", f"{START}; {SAVE}", f"{JOIN}; {SAVE}"],
    ids=["saved before the start", "saved after it", "joined"],
)
def test_restoring_saved_handlers_leaves_the_jvm_its_own(child, steps):
    result = child(f"""
        from signal import signal as install
        {steps}
        faults = jpype.JClass("fixtures.Faults")
        faults.closeChannelUnderReader()
        def handled():
            return [line for line in open("/proc/self/status") if line.startswith("SigCgt")]
        install(signal.SIGQUIT, install(signal.SIGQUIT, print))
        for name in "INT", "TERM", "HUP", "PIPE", "XFSZ", "ABRT":  # These are Python's to set.
            install(number := signal.Signals["SIG" + name], saved[number])
        before = handled()
        for batch, _ in zip(fixture("Unruly", "nulls"), range(100)):
            for number, handler in saved.items():
                if handler is not None:
                    install(number, handler)
        faults.cause()
        faults.closeChannelUnderReader()
        print(handled() == before, int(before[0].split()[1], 16) >> signal.SIGQUIT - 1 & 1)
    """)
    assert (result.stdout, result.stderr) == (f"True {int(JOIN in steps)}\n", "")


def test_a_handler_for_a_fault_is_declined_with_a_warning(child):
    result = child(
        f"""
        signal.signal(signal.SIGSEGV, print)
        {START}
        assert signal.signal(signal.SIGSEGV, repr) is print
        jpype.JClass("fixtures.Faults").cause()
        assert signal.signal(signal.SIGSEGV, signal.SIG_DFL) is repr
        jpype.JClass("fixtures.Faults").cause()
        print(signal.getsignal(signal.SIGSEGV).name)
    """,
        warns="needs signal 11",
    )
    assert result.stdout == "SIG_DFL\n"
    assert result.stderr.count("The JVM needs signal 11") == 1


@pytest.mark.slow
def test_default_pytest_exits_cleanly_with_a_loader_left_running(child, tmp_path):
    (tmp_path / "test_user.py").write_text(
        "import os, pybridge\n"
        "def test_it():\n"
        "    global batches\n"
        "    path = os.environ['FIXTURES']\n"
        "    batches = iter(pybridge.Loader('fixtures.Unruly', ['executor'], classpath=path))\n"
        "    next(batches)\n"
    )
    result = child("import pytest; sys.exit(pytest.main(['-q', 'test_user.py']))")
    assert "1 passed in" in result.stdout
    assert result.stderr == ""
