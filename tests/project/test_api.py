"""The public API is what api.txt lists. A line may be added, and never changed or removed."""

import runpy

from tests.support import ROOT


def test_the_listing():
    present = set(runpy.run_path(str(ROOT / "tools/list_api.py"))["listing"]())
    listed = set((ROOT / "api.txt").read_text().splitlines())
    assert not listed - present, "released names or signatures are gone"
    assert not present - listed, "new public names: make them private, or run 'make api'"
