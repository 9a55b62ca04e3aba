"""The public API is what api.txt lists. A line may be added, and never changed or removed."""

import runpy

import pytest

from tests.support import ROOT

TOOL = runpy.run_path(str(ROOT / "tools/list_api.py"))


def test_the_listing():
    present = set(TOOL["listing"]())
    listed = set((ROOT / "api.txt").read_text().splitlines())
    gone = [old for old in listed - present if not any(TOOL["extends"](n, old) for n in present)]
    assert not gone, "released names or signatures are gone"
    assert not present - listed, "new public names: make them private, or run 'make api'"


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        ("pybridge.f(a, b=1, c=2)", True),
        ("pybridge.f(a, b=1, *, c=(1, 2), d=None)", True),
        ("pybridge.f(a, b=1, *, c)", False),
        ("pybridge.f(a, b=12, c=2)", False),
        ("pybridge.f(a, c=2, b=1)", False),
    ],
)
def test_a_signature_may_only_gain_optional_parameters_at_its_end(new, compatible):
    assert TOOL["extends"](new, "pybridge.f(a, b=1)") == compatible
