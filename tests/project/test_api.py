"""api.txt is a snapshot of the public names, so that a change to them shows in a diff."""

import runpy

from tests.support import ROOT


def test_api_txt_lists_exactly_the_public_names():
    present = runpy.run_path(str(ROOT / "tools/list_api.py"))["listing"]()
    listed = (ROOT / "api.txt").read_text().splitlines()
    assert set(listed) == set(present), "the public names have changed: if you mean it, 'make api'"
