"""The public API is what api.txt lists. A line may be added, and never changed or removed."""

import re
import runpy

from tests.support import ROOT


def extends(new, old):
    """Whether a Python signature only adds optional parameters to the end of another."""
    return re.fullmatch(re.escape(old.removesuffix(")")) + r"(, \w+=(\(\)|[\w.]+))+\)", new)


def test_the_listing():
    present = set(runpy.run_path(str(ROOT / "tools/list_api.py"))["listing"]())
    listed = set((ROOT / "api.txt").read_text().splitlines())
    gone = {old for old in listed - present if not any(extends(new, old) for new in present)}
    assert not gone, "released names or signatures are gone"
    assert not present - listed, "new public names: make them private, or run 'make api'"
