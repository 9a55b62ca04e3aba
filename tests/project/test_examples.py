"""The examples, run as they stand from another folder."""

import re
import sys

import pytest

from tests import support

pytestmark = pytest.mark.slow


@pytest.fixture
def example(tmp_path):
    return lambda script: support.run(
        [sys.executable, support.ROOT / "examples" / script],
        deadline=240,
        cwd=tmp_path,
        warns="^Sparse",
    )


def numbers(pattern, text):
    """The number in each match of the pattern, where # stands for it."""
    found = re.findall(pattern.replace("#", r"(-?\d[\d.e+-]*)"), text)
    assert found, f"no {pattern!r} in:\n{text}"
    return [float(number) for number in found]


def test_digits_reach_95_percent_on_held_out_data(example):
    result = example("digits/train.py")
    assert numbers("Accuracy on 360 held-out digits: #%", result.stdout)[0] >= 95
    assert result.stderr == ""
    assert "Alpaydin" in result.stdout


def test_text_is_classified_alike_in_all_three_forms(example):
    out = example("text/train.py").stdout
    (baseline,) = numbers("Always the largest file: #%", out)
    accuracies = numbers("#% of held-out lines", out)
    assert len(accuracies) == 3
    assert max(accuracies) - min(accuracies) < 0.5
    assert min(accuracies) > baseline + 25
    assert len(re.findall(r"Most like \w+\.py: ['\"].+", out)) == 4


def test_optimiser_matches_the_closed_form_and_finds_rosenbrocks_minimum(example):
    out = example("optimiser/minimise.py").stdout
    for name in ("value", "gradient", "hessian", "minimum"):
        assert numbers(f"{name} is off the closed form by #", out)[0] < 1e-7
    point = re.search(r"Rosenbrock: minimum at \[(.+)\]", out)[1]
    assert numbers("#", point) == pytest.approx([1, 1], abs=1e-4)
    # One Newton step solves a quadratic, between the start and the check. With no Hessian it is 5.
    assert numbers(r"Quadratic: .* after # iterations", out)[0] <= 3


def test_simulator_policy_improves(example):
    lengths = numbers("stay up for # of 200 steps", example("simulator/train.py").stdout)
    assert lengths[0] < 40
    assert lengths[-1] > 120


def test_packing_keeps_the_tokens_and_the_language_model_learns(example):
    out = example("packing/train.py").stdout
    (written,) = numbers("# tokens in the files", out)
    # Each of two workers leaves less than one sequence of 65.
    assert all(0 <= written - seen < 2 * 65 for seen in numbers(r"epoch \d: # tokens", out))
    # The bytes' frequencies alone give about 4.6.
    assert numbers("# bits each", out)[-1] < 3.2
