"""The oldest Python and libraries that pyproject.toml allows, all together."""

import os
import shutil
from pathlib import Path

import pytest

from tests import support

#: What touches torch, NumPy, JPype's insides and tqdm, and starts few processes.
TESTS = (
    *("cli", "device", "data/test_batch.py", "data/test_ragged.py", "data/test_values.py"),
    *("interop/test_buffers.py", "interop/test_function.py", "interop/test_to_java.py"),
    *("interop/test_lifetimes.py", "loader/test_errors.py", "loader/test_rows.py"),
    "jvm/test_guest.py::test_every_cure_still_applies_to_this_jpype",
)
#: Keeps newer libraries away from the old environment.
ISOLATED = {"PYTHONNOUSERSITE": 1, "PYTHONPATH": support.ROOT}


def lower_bounds():
    text = (support.ROOT / "pyproject.toml").read_text()
    project = pytest.importorskip("tomllib").loads(text)["project"]
    requirements = ["python" + project["requires-python"], *project["dependencies"]]
    return dict(requirement.split(",")[0].split(">=") for requirement in requirements)


def environment(bounds):
    """Python and torch are conda-forge's: 300 MB, where PyPI's torch needs 2.5 GB with its CUDA."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    prefix = cache / "pybridge/lower-bounds"
    python, stamp = prefix / "bin/python", prefix / "bounds.txt"
    if not (stamp.exists() and stamp.read_text() == str(bounds)):
        conda = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
        if conda is None:
            pytest.skip("no micromamba, mamba or conda")
        shutil.rmtree(prefix, ignore_errors=True)
        pins = dict(bounds)
        base = [f"python={pins.pop('python')}", f"pytorch=={pins.pop('torch')}=cpu*", "pip"]
        create = ["create", "--yes", "--override-channels", "--channel", "conda-forge"]
        support.run([conda, *create, "--prefix", prefix, *base], deadline=600)
        rest = [*map("==".join, pins.items()), "psutil", "pytest", "pytest-timeout"]
        support.run([python, "-m", "pip", "install", *rest], deadline=300, **ISOLATED)
        stamp.write_text(str(bounds))
    return python


@pytest.mark.slow
@pytest.mark.timeout(1600)
def test_the_suites_core_passes_at_the_lower_bounds():
    bounds = lower_bounds()
    python = environment(bounds)
    check = """
import sys, torch
from importlib.metadata import version
from packaging.version import Version
known = {"python": "%d.%d" % sys.version_info[:2], "torch": torch.__version__}
for name, bound in (pair.split("=") for pair in sys.argv[1:]):
    assert Version(known.get(name) or version(name)).base_version in (bound, bound + ".0"), name
"""
    support.run([python, "-c", check, *map("=".join, bounds.items())], **ISOLATED)
    options = ["-q", "-m", "not slow", "-p", "no:cacheprovider"]
    options += ["-Wignore:You are using `torch.load`"]  # From torch 2.4 itself, as it unpickles.
    command = [python, "-m", "pytest", *options, *TESTS]
    support.run(command, deadline=600, cwd=support.ROOT / "tests", **ISOLATED)
