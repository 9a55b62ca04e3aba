"""The pybridge command."""

import json
import sys

import pytest

import pybridge
from pybridge._cli import main
from tests import support

COMMAND = [sys.executable, "-m", "pybridge"]


@pytest.fixture
def cli(capfd):
    def call(*words, status=0):
        assert main(list(map(str, words))) == status
        out, err = capfd.readouterr()
        return json.loads(out) if "--json" in words else out + err

    return call


def test_version_help_and_bad_usage():
    assert support.run([*COMMAND, "--version"]).stdout == f"pybridge {pybridge.__version__}\n"
    assert "inspect" in support.run([*COMMAND, "--help"]).stdout
    for words in [], ["inspect"], ["bench", "X", "--seconds", "0"]:
        assert "usage:" in support.run([*COMMAND, *words], status=2).stderr


def test_doctor(cli):
    report = cli("--json", "doctor")
    assert report["ok"]
    assert "both ways" in report["checks"]["round_trip"]["detail"]
    assert "ok     torch" in cli("doctor")


def test_doctor_names_all_that_is_wrong(tmp_path):
    (tmp_path / "torch.py").write_text("raise OSError('libtorch is gone')")
    result = support.run([*COMMAND, "doctor"], status=1, cwd=tmp_path, JAVA_HOME=tmp_path)
    failed = [line for line in result.stdout.splitlines() if line.startswith("FAILED")]
    assert "libtorch is gone). Run: pip install" in failed[0]
    assert "Install a JDK 17" in failed[1]


def test_inspect(cli, tmp_path):
    body = """System.out.println("noise");
        float[] values = {-1.5f, Float.NaN, Float.NEGATIVE_INFINITY, 4};
        batch.empty("x", DType.BFLOAT16, 2, 2).put(0, values);
        batch.empty("none", DType.INT64, 0);
        batch.ragged("rows", DType.INT32).add(new int[] {3, 9});
        batch.putStrings("text", Arrays.asList(name, null));"""
    members = "String name; public Mixed(String name) { this.name = name; }"
    path = support.write_source(tmp_path, "Mixed", body, members)
    [[x, none, rows, text]] = cli("inspect", path, "2024", "--json")["batches"]
    assert x == {
        **{"name": "x", "kind": "tensor", "dtype": "bfloat16", "shape": [2, 2]},
        **{"min": -1.5, "max": 4, "nan": 1, "inf": 1},
    }
    assert ("min" not in none, rows["max"], text["null"]) == (True, 9, 1)
    table = cli("inspect", "fixtures.Rows", 300).splitlines()
    assert table[3].split() == ["1", "id", "tensor", "int64", "[44]", "256", "299"]


def test_errors_have_no_traceback(cli):
    assert "pybridge: The class Nope was not found" in cli("inspect", "Nope", status=1)
    report = cli("bench", "fixtures.Numbers", 3, '{"failAt": 1}', "--json", status=1)
    assert (report["error"], "bad record 1" in report["message"]) == ("JavaError", True)
    assert "no batches" in cli("bench", "fixtures.Numbers", 0, status=1)


def test_bench(cli):
    report = cli("bench", "fixtures.Numbers", 50, "--seconds", 0.2, "--json")
    assert [trial["workers"] for trial in report["trials"]] == [1, 2]
    assert report["gb_per_second"] == pytest.approx(report["batches_per_second"] * 28e-9)
    for source in ["fixtures.Scripted", "plain"], ["fixtures.Numbers", 9, '{"ignoreShard": 1}']:
        assert "More workers cannot be used" in cli("bench", *source, "--seconds", 0.1)
