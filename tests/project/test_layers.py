"""Imports point one way, as the contracts in pyproject.toml say, and folders stay small."""

import os
import subprocess
from collections import Counter

from importlinter.cli import lint_imports

from tests.support import ROOT


def test_each_folder_imports_only_what_it_may():
    assert lint_imports(config_filename=str(ROOT / "pyproject.toml"), no_cache=True) == 0


def test_no_folder_has_more_than_twenty_files():
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    [(folder, files)] = Counter(map(os.path.dirname, tracked)).most_common(1)
    assert files <= 20, folder


def test_no_two_java_classes_share_a_name():
    names = Counter(path.name for path in ROOT.glob("java/**/src/main/**/[A-Z]*.java"))
    [(name, classes)] = names.most_common(1)
    assert classes == 1, name
