"""Records what a release writes: ``python tests/released/record.py COMMIT``.

The files go into a folder named for the version, and are never changed afterwards. 0.1.0 is commit
86ecc86. It needs ``make deps``.
"""

import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import torch

import pybridge

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
#: In a recorded path, this stands for ``HERE``.
PLACEHOLDER = Path("/recording")
H2 = ROOT / "build/deps/h2/*"


def loaders(jar):
    """For each kind, what makes a fresh loader."""
    sql = 'SELECT X AS "id" FROM SYSTEM_RANGE(0, 6)'
    args = [PLACEHOLDER / "a", {"more": 2}, b"\0"]
    shuffled = {"batch_size": 3, "shuffle": True, "seed": 7}
    return {
        "source": lambda: pybridge.Loader("Released", [5], workers=2, memory_limit="1MiB"),
        "iterator": lambda: pybridge.Loader("Released$Once", [[4, 1, 2], 9], prefetch=0),
        "rows": lambda: pybridge.Loader("Released$Rows", [10], timeout=60, **shuffled),
        "rank": lambda: pybridge.Loader("Released", [7], rank=1, world_size=2, even=False),
        "jdbc": lambda: pybridge.Loader("org.pybridge.JdbcSource", ["jdbc:h2:mem:", sql, 3]),
        "file": lambda: pybridge.Loader(HERE / "Released.java", [3], device="cpu"),
        "paths": lambda: pybridge.Loader("Released", args, classpath=jar),
    }


def plain(value):
    """A batch, or one of its fields, as JSON's types."""
    if isinstance(value, pybridge.Batch):
        return {name: plain(field) for name, field in value.items()}
    if isinstance(value, pybridge.Ragged):
        return [plain(value.values), plain(value.offsets)]
    return [str(value.dtype), value.tolist()] if isinstance(value, torch.Tensor) else value


def two_epochs(loader):
    with loader:
        return [[plain(batch) for batch in loader] for _ in range(2)]


def dumps(value):
    class Pickler(pickle.Pickler):
        def reducer_override(self, one):
            if isinstance(one, Path) and one.is_relative_to(HERE):
                return (PLACEHOLDER / one.relative_to(HERE)).__reduce__()
            return NotImplemented

    Pickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def record(checkout):
    assert Path(pybridge.__file__).is_relative_to(checkout)
    warnings.filterwarnings("ignore", "Resuming replays")
    folder = HERE / pybridge.__version__
    folder.mkdir(exist_ok=True)
    jar, classes = folder / "released.jar", checkout / "classes"
    options = ["--release", "17", "-encoding", "UTF-8", "-g:none", "-d", classes]
    path = ["-cp", checkout / "pybridge/pybridge.jar"]
    subprocess.run(["javac", *options, *path, HERE / "Released.java"], check=True)
    shutil.copyfile(shutil.make_archive(classes, "zip", classes), jar)
    pybridge.start([jar, str(H2)])

    lines = []
    for kind, make in loaders(jar).items():
        with make() as loader:
            (folder / f"{kind}-fresh.pickle").write_bytes(dumps(loader))
            next(iter(loader))
            (folder / f"{kind}-started.pickle").write_bytes(dumps(loader))
            facts = {"state": loader.state_dict(), "epochs": two_epochs(make())}
        lines.append(f"{json.dumps(kind)}: {json.dumps(facts)}")
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

    with loaders(jar)["rows"]() as loader:
        batch = next(iter(loader))
        torch.save({"batch": batch, "rows": batch["rows"]}, folder / "batch.pt")
    try:
        pybridge.Loader("Released", workers=0)
    except pybridge.BridgeError as error:
        others = {"error": error, "java": pybridge.JavaError("message", "a.Class", "trace")}
    others |= {"stats": loader.stats(), "memory": pybridge.memory_stats()}
    others |= {"names": {name: getattr(pybridge, name) for name in pybridge.__all__}}
    (folder / "others.pickle").write_bytes(dumps(others))


def main(commit):
    """Builds that commit apart, and runs this file again on it."""
    with tempfile.TemporaryDirectory() as checkout:
        files = subprocess.run(
            ["git", "archive", commit], cwd=ROOT, check=True, capture_output=True
        )
        subprocess.run(["tar", "-x", "-C", checkout], input=files.stdout, check=True)
        build = "import build_jar as b; b.build_with_javac(b.JAR)"
        subprocess.run([sys.executable, "-c", build], cwd=f"{checkout}/tools", check=True)
        env = {**os.environ, "PYTHONPATH": checkout}
        subprocess.run([sys.executable, __file__, "--in", checkout], env=env, check=True)


if __name__ == "__main__":
    record(Path(sys.argv[2])) if sys.argv[1] == "--in" else main(sys.argv[1])
