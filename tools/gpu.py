"""``make gpu``: the CUDA tests and the GPU benchmark. It installs and downloads nothing."""

import subprocess
import sys
from importlib.util import find_spec

import build_jar


def main() -> int:
    if missing := [name for name in ("torch", "jpype", "numpy", "pytest") if not find_spec(name)]:
        sys.exit(
            f"make gpu needs {', '.join(missing)}, which {sys.executable} lacks. Run "
            "'make env-test' once, or pass VENV= or PYTHON= for an environment that has them."
        )
    import torch

    if not torch.cuda.is_available():
        sys.exit(
            f"make gpu needs a GPU, and torch {torch.__version__} finds none. Check the driver, "
            "the build of torch and CUDA_VISIBLE_DEVICES. 'make test' uses a simulated one."
        )
    if not build_jar.is_current(core := build_jar.CORE):
        with build_jar.replacing(core, build_jar.digest(core)) as target:
            build_jar.build_with_javac(core, target)
    # The warning is for pytest-timeout's setting, where that plugin is missing.
    tests = ["pytest", "tests/device", "-m", "gpu", "-W", "ignore::pytest.PytestConfigWarning"]
    statuses = [
        subprocess.run([sys.executable, "-m", *command], cwd=build_jar.ROOT).returncode
        for command in (tests, ["benchmarks.gpu", *sys.argv[1:]])
    ]
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
