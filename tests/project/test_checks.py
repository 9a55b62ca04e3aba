"""The checks that all tests rely on can fail."""

import sys
import warnings

import pytest
import torch

from pybridge import Loader, to_java
from tests import leaks, support


def test_the_leak_check_sees_leases_loans_and_threads():
    before = leaks.census()
    with Loader("fixtures.Numbers", [3]) as loader, to_java(torch.ones(1)):
        with next(iter(loader)):
            assert set(leaks.since(before, seconds=0)) == set(before) - {"quarantined bytes"}


def test_a_warning_is_an_error():
    with pytest.raises(UserWarning):
        warnings.warn("unexpected", stacklevel=1)


def test_a_childs_warning_is_an_error_unless_it_is_expected():
    command = [sys.executable, "-c", "import warnings; warnings.warn('still busy')"]
    assert "still busy" in support.run(command, warns="busy").stderr
    with pytest.raises(AssertionError, match="still busy"):
        support.run(command, warns="another")


def test_children_keep_the_callers_python_path(tmp_path):
    show = "from tests import support; print(support.child_env()['PYTHONPATH'])"
    result = support.run([sys.executable, "-c", show], PYTHONPATH=f"{support.ROOT}:{tmp_path}")
    assert result.stdout == f"{support.ROOT}:{tmp_path}\n"
