"""Imports point one way, as the contracts in pyproject.toml say."""

from importlinter.cli import lint_imports

from tests.support import ROOT


def test_each_folder_imports_only_what_it_may():
    assert lint_imports(config_filename=str(ROOT / "pyproject.toml"), no_cache=True) == 0
