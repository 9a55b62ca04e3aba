"""Exit, Ctrl-C, forks and terminals, in child processes."""

import os
import signal
import textwrap
import threading

import pytest

from tests import support

from .store import CHILD, noise

pytestmark = pytest.mark.slow

#: No request ends by itself within a test's deadline.
START = f"""{CHILD}
from pybridge import Loader, sources
signal.signal(signal.SIGINT, signal.default_int_handler)
def source(path="", **more):
    options = OPTIONS | {{"timeout": "1h"}}
    return sources.parquet(f"{{URL}}/{{path}}", storage_options=options, **more)
"""


def run(bucket, script, **options):
    folder = bucket.folder.parent
    return support.run_script(folder, START + textwrap.dedent(script), **bucket.env(), **options)


def test_ctrl_c_ends_the_wait_wherever_a_request_hangs(bucket):
    bucket.fill(files=1, make=noise)
    size = bucket.stored()
    hangs = {
        "listing": lambda request: request.verb == "LIST",
        "judging": lambda request: request.verb == "GET",
        "folders": lambda request: "_delta_log" in request.path,
        "footers": lambda request: request.verb == "GET",
        "rows": lambda request: request.verb == "GET" and request.range[1] < size,
        "copying": lambda request: request.verb == "GET",
    }
    for stage in hangs:
        bucket.put(f"{stage}/in/0", bucket.folder / "part-0")
    bucket.put("judging/in/_spark_metadata/0", b"v1")
    pressed, lock = set(), threading.Lock()

    def press_once_a_stage(request):
        stage = next((one for one in hangs if f"{bucket.prefix}/{one}/" in request.path), None)
        if stage is None or not hangs[stage](request):
            return None
        with lock:
            if stage not in pressed:
                pressed.add(stage)
                os.kill(int((bucket.folder.parent / "pid").read_text()), signal.SIGINT)
        return "hang"

    bucket.proxy.fault = press_once_a_stage
    script = f"""
        with open("pid", "w") as file:
            file.write(str(os.getpid()))
        for stage in {list(hangs)}:
            try:
                cache = "cache" if stage == "copying" else None
                with Loader(source(stage + "/in", cache=cache), batch_size=10) as loader:
                    list(loader)
            except KeyboardInterrupt:
                print(stage)
    """
    # On a loaded machine a worker may need more than the half second that Ctrl-C gives it.
    result = run(bucket, script, warns="still busy")
    assert result.stdout.split() == list(hangs)
    assert "Traceback" not in result.stderr
    assert not list((bucket.folder.parent / "cache").iterdir())


@pytest.mark.parametrize("first", ["pybridge.start()", "source()"])
@pytest.mark.parametrize("requests", ["hang", "arrive"])
def test_an_exit_with_requests_under_way_is_silent_and_keeps_its_status(bucket, first, requests):
    bucket.fill(files=4, group=5, make=noise)
    for name in "listed/0", "copied/0":
        bucket.put(f"_{name}", bucket.folder / "part-0")

    def hold(request):
        if "/_listed/" in request.path or ("/_copied/" in request.path and request.range):
            (bucket.folder.parent / request.path.split("/_")[1][:6]).touch()
            return "hang"
        is_late = request.range and 100_000 < request.range[0] < 1_000_000
        return "hang" if is_late and requests == "hang" else None

    bucket.proxy.fault = hold
    script = f"""
        {first}
        def quietly(work):
            try:
                work()
            except pybridge.BridgeError:
                pass
        for work in lambda: source("_listed"), lambda: source("_copied", cache="cache").count():
            threading.Thread(target=quietly, args=[work], daemon=True).start()
        while not (os.path.exists("listed") and os.path.exists("copied")):
            time.sleep(0.01)
        epoch = iter(Loader(source(), batch_size=5, workers=2, prefetch=200))
        next(epoch)
        sys.exit(3)
    """
    assert run(bucket, script, status=3).stderr == ""


def test_a_fork_is_refused_and_harms_nothing(bucket):
    bucket.fill(files=1)
    script = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        def in_a_fork(work):
            if os.fork() == 0:
                try:
                    print(work())
                except pybridge.BridgeError as error:
                    print(error)
                sys.exit()
            assert os.wait()[1] == 0
        in_a_fork(lambda: len(source().files.paths()))
        made = source()
        in_a_fork(source)
        print(made.count())
    """
    before, after, parent = run(bucket, script).stdout.splitlines()
    assert (before, parent) == ("1", "400")
    assert "was forked" in after
    assert "'spawn'" in after


def test_progress_bars_appear_only_on_a_terminal(bucket):
    bucket.fill(files=2)
    bucket.put("_other/0", bucket.folder / "part-0")
    script = """
        import fcntl, itertools, pty, struct, termios, tqdm
        tqdm.std.time = itertools.count(step=2).__next__  # A bar appears after a second.
        def read(path):
            source(path).count()
            source(path, cache="cache").count()
        read("_other")
        outer, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        sys.stderr = open(inner, "w")
        read("")
        shown = b""
        while not (b"Footers: 100%" in shown and b"Copying: 100%" in shown):
            shown += os.read(outer, 1000)
    """
    assert run(bucket, script).stderr == ""
