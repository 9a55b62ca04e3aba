"""Records what a release stores: ``python -m tests.released.record COMMIT``.

The files go into a folder named for the commit, and are never changed afterwards. It needs
``make deps``.
"""

import hashlib
import io
import json
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from itertools import islice
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp

import pybridge

from . import kinds

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
#: In a recorded path, this stands for ``HERE``.
PLACEHOLDER = Path("/recording")
LIBRARIES = [str(ROOT / f"build/deps/{name}/*") for name in ("h2", "javacpp")]


def plain(value):
    """A batch, or one of its fields, as JSON's types."""
    if isinstance(value, pybridge.Batch):
        return {name: plain(field) for name, field in value.items()}
    if isinstance(value, pybridge.Ragged):
        return [plain(value.values), plain(value.offsets)]
    return [str(value.dtype), value.tolist()] if isinstance(value, torch.Tensor) else value


def digest(batch):
    """Of every name, type and value."""
    return hashlib.sha256(json.dumps(plain(batch)).encode()).hexdigest()[:8]


def two_epochs(loader, form=digest):
    with loader:
        return [[form(batch) for batch in loader] for _ in range(2)]


def pickle_of(kind):
    """The variants of a kind, such as "stream-large", have a folder."""
    return f"pickles/{kind.replace('-', '/')}.pickle"


def dump(value, path):
    class Pickler(pickle.Pickler):
        def reducer_override(self, one):
            if isinstance(one, Path) and one.is_relative_to(ROOT):
                return (PLACEHOLDER / os.path.relpath(one, HERE)).__reduce__()
            return NotImplemented

    Pickler(buffer := io.BytesIO()).dump(value)
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(buffer.getvalue())


def load(path):
    def rebased(*parts):
        return Path(os.path.normpath(HERE / Path(*parts).relative_to(PLACEHOLDER)))

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            return rebased if module == "pathlib" else super().find_class(module, name)

    with open(path, "rb") as file:
        return Unpickler(file).load()


def compile_sources(classes):
    jar = Path(pybridge.__file__).with_name("pybridge.jar")
    options = ["--release", "17", "-encoding", "UTF-8", "-d", classes]
    options += ["-cp", os.pathsep.join([str(jar), *LIBRARIES])]
    subprocess.run(["javac", *options, *HERE.glob("*.java")], check=True)


def write_lines(path, facts):
    lines = (f"{json.dumps(kind)}: {json.dumps(value)}" for kind, value in facts.items())
    Path(path).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record_loaders():
    """Each is stopped after two thirds of its first epoch."""
    kinds.write_files()
    dump(kinds.descriptions(), "pickles/descriptions.pickle")
    facts = {}
    for kind, make in kinds.loaders().items():
        epochs = two_epochs(make())
        taken = len(epochs[0]) * 2 // 3
        with make() as loader:
            assert [digest(batch) for batch in islice(loader, taken)] == epochs[0][:taken] != []
            dump(loader, pickle_of(kind))
            facts[kind] = {"taken": taken, "epochs": epochs, "state": loader.state_dict()}
    write_lines("expected.json", facts)


def record_job(rank, meeting):
    """The ranks of the loader with even=False are at different places."""
    dist.init_process_group("gloo", f"file://{meeting}", rank=rank, world_size=2)
    facts = {kind: {"epochs": two_epochs(one)} for kind, one in kinds.job_loaders().items()}
    loaders = kinds.job_loaders()
    for kind, loader in loaders.items():
        facts[kind]["taken"] = len(list(islice(loader, 3 + rank * (kind == "apart"))))
    dcp.save(loaders, checkpoint_id="checkpoint")
    write_lines(f"expected-rank{rank}.json", facts)
    dist.destroy_process_group()


def record(checkout, rank=None):
    assert Path(pybridge.__file__).is_relative_to(checkout)
    warnings.filterwarnings("ignore", "Resuming replays")
    if rank is None:
        compile_sources(f"{checkout}/classes")
    pybridge.start([f"{checkout}/classes", *LIBRARIES])
    record_loaders() if rank is None else record_job(int(rank), f"{checkout}/meeting")


def main(commit):
    """Builds that commit apart, and runs this file again on it."""
    with tempfile.TemporaryDirectory() as checkout:
        parts = ["git", "archive", commit, "--", ".", ":!tests"]
        files = subprocess.run(parts, cwd=ROOT, check=True, capture_output=True)
        subprocess.run(["tar", "-x", "-C", checkout], input=files.stdout, check=True)
        subprocess.run([sys.executable, "tools/build_jar.py"], cwd=checkout, check=True)
        (HERE / commit).mkdir()
        env = {**os.environ, "PYTHONPATH": os.pathsep.join([checkout, str(ROOT)])}
        command = [sys.executable, "-m", __spec__.name, "--in", checkout]
        for group in [[]], [["0"], ["1"]]:
            running = [
                subprocess.Popen(command + rank, cwd=HERE / commit, env=env) for rank in group
            ]
            assert [child.wait() for child in running] == [0] * len(group)


if __name__ == "__main__":
    record(*sys.argv[2:]) if sys.argv[1] == "--in" else main(sys.argv[1])
