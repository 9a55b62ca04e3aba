"""Imports point one way, as the contracts in pyproject.toml say, and folders stay small."""

from collections import Counter

from importlinter.cli import lint_imports

from tests.support import ROOT


def test_each_folder_imports_only_what_it_may():
    assert lint_imports(config_filename=str(ROOT / "pyproject.toml"), no_cache=True) == 0


def test_no_folder_of_the_source_has_more_than_twenty_files():
    sources = [*ROOT.glob("pybridge/**/*.py"), *ROOT.glob("java/**/src/main/**/*.java")]
    [(folder, files)] = Counter(path.parent for path in sources).most_common(1)
    assert files <= 20, folder
