"""The examples, run as they stand from another folder."""

import re
import runpy
import sys

import pyarrow.parquet as pq
import pytest

from pybridge import Loader, sources
from tests import support
from tests.distributed.test_distributed import LOOPBACK, TORCHRUN, free_port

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


def test_the_readmes_model_learns_a_rule_that_needs_javas_features(example):
    assert numbers("Right on #% of a batch", example("lake/train.py").stdout) == [100]


def test_the_click_model_learns_from_people_and_its_resume_changes_nothing(tmp_path):
    def train(*steps):
        flags = ["--master-addr=127.0.0.1", f"--master-port={free_port()}", "--nproc-per-node=2"]
        command = [*TORCHRUN, *flags, support.ROOT / "examples/clicks/train.py", *steps]
        uneven = "^Another rank ran out"
        return support.run(command, 240, cwd=tmp_path, warns=uneven, **LOOPBACK).stdout.splitlines()

    whole = train()
    agents = pq.read_table(tmp_path / "clicks/day=4")["user_agent"].to_pylist()
    people = sum(agent in ("Firefox", "Safari") for agent in agents)
    # Guessing gets half of them right.
    assert numbers(f"Epoch 2: .* #% on {people} rows", whole[2])[0] > 74
    (tmp_path / "checkpoint.pt").unlink()
    assert train("55") == whole[:1]
    assert train() == ["Resuming after step 50", *whole[1:]]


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


def test_the_language_model_learns_from_the_mix_and_its_resume_changes_nothing(example):
    out = example("packing/train.py").stdout
    losses = numbers("'loss': '?#", out)
    assert losses[3] < losses[0] - 1
    assert "The resumed run had the last 10 batches: True" in out


def test_sql_keeps_a_fraction_that_comes_late_in_a_csv_file(tmp_path):
    query = runpy.run_path(support.ROOT / "examples/jdbc/train.py")["QUERY"]
    (tmp_path / "a.csv").write_text("km,tolls,fare\n" + "1,2,3\n" * 50_000 + "7.6,7.6,7.6\n")
    trips = sources.sql("jdbc:duckdb:", query, partitions=[tmp_path / "a.csv"])
    with Loader(trips, classpath=support.deps("duckdb"), batch_size=50_001) as loader:
        assert [column[-1].item() for batch in loader for column in batch.values()] == [7.6] * 3
