"""The examples, run as they stand from another folder."""

import io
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


def test_packing_keeps_the_tokens_and_the_language_model_learns(example):
    out = example("packing/train.py").stdout
    (written,) = numbers("# tokens in the files", out)
    # Each of two workers leaves less than one sequence of 65.
    assert all(0 <= written - seen < 2 * 65 for seen in numbers(r"epoch \d: # tokens", out))
    # The bytes' frequencies alone give about 4.6.
    assert numbers("# bits each", out)[-1] < 3.2


def avro(*blocks):
    """A file with a block for each list of documents, and where its header and each block end."""
    from fastavro.write import Writer

    fields = [{"name": "tokens", "type": {"type": "array", "items": "int"}}]
    out = io.BytesIO()
    writer = Writer(out, {"type": "record", "name": "Document", "fields": fields})
    ends = [out.tell()]
    for documents in blocks:
        for tokens in documents:
            writer.write({"tokens": tokens})
        writer.dump()
        ends.append(out.tell())
    return out.getvalue(), ends


def packed(folder, contents):
    """For each file's bytes, the first token of each document, or the error's first line."""
    for number, data in enumerate(contents):
        (folder / str(number)).write_bytes(data)
    script = f"""
        os.mkdir("data")
        source = "{support.ROOT}/examples/packing/Documents.java::packed"
        jars = "{support.deps("avro")}"
        with pybridge.Loader(source, ["data", 2], classpath=jars, batch_size=99) as loader:
            for number in range({len(contents)}):
                os.replace(str(number), "data/a.avro")
                try:
                    print([n for batch in loader for n in batch["tokens"].values[::2].tolist()])
                except pybridge.JavaError as error:
                    print(str(error).splitlines()[0])
    """
    return support.run_script(folder, script).stdout.splitlines()


def test_packing_reads_on_after_an_empty_block(tmp_path):
    files = [avro([], [[1], [2]], [], [], [[3]], []), avro(), avro([])]
    assert packed(tmp_path, [data for data, _ in files]) == ["[1, 2, 3]", "[]", "[]"]


def test_packing_refuses_a_file_that_is_cut_within_a_block(tmp_path):
    data, ends = avro([[1], [2]], [], [[3]] * 70)
    cuts = [data[:size] for size in range(ends[0], len(data)) if size not in ends]
    assert ["a.avro is cut short" in line for line in packed(tmp_path, cuts)] == [True] * len(cuts)


def test_sql_keeps_a_fraction_that_comes_late_in_a_csv_file(tmp_path):
    query = runpy.run_path(support.ROOT / "examples/jdbc/train.py")["QUERY"]
    (tmp_path / "a.csv").write_text("km,tolls,fare\n" + "1,2,3\n" * 50_000 + "7.6,7.6,7.6\n")
    trips = sources.sql("jdbc:duckdb:", query, partitions=[tmp_path / "a.csv"])
    with Loader(trips, classpath=support.deps("duckdb"), batch_size=50_001) as loader:
        assert [column[-1].item() for batch in loader for column in batch.values()] == [7.6] * 3
