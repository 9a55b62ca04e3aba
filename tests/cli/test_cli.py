"""The pybridge command."""

import os
import subprocess
import sys

import pytest

import pybridge
from tests import support

COMMAND = [sys.executable, "-m", "pybridge"]


def test_version_and_help_print_and_bad_usage_exits_with_2():
    assert support.run([*COMMAND, "--version"]).stdout == f"pybridge {pybridge.__version__}\n"
    assert f"{support.ROOT}/README.md" in support.run([*COMMAND, "--help"]).stdout
    bad = ["fetch", "avro"], ["classpath", "avro"], ["bench", "X", "--seconds", "0"]
    for words in [], ["inspect"], *bad:
        assert "usage:" in support.run([*COMMAND, *words], status=2).stderr


@pytest.mark.parametrize(
    ("words", "unbuffered"),
    [
        (["--help"], None),
        (["classpath"], None),
        (["classpath"], 1),
        (["inspect", "fixtures.Rows", "300", "-cp", support.FIXTURES], None),
        (["inspect", "Nope.java", "--json"], 1),
    ],
)
@pytest.mark.slow
def test_a_reader_that_has_left_gets_no_traceback(words, unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    env = support.child_env(PYTHONUNBUFFERED=unbuffered)
    with open(writing) as out:
        result = subprocess.run(
            [*COMMAND, *words], stdout=out, stderr=subprocess.PIPE, text=True, env=env, timeout=90
        )
    assert result.returncode == 141
    assert all(line.startswith("pybridge: There is no") for line in result.stderr.splitlines())


def test_doctor_passes_a_sound_installation(cli):
    report = cli("--json", "doctor")
    assert report["ok"]
    assert "both ways" in report["checks"]["round_trip"]["detail"]
    assert "jars are kept in" in report["checks"]["maven"]["detail"]
    assert "arrow-vector-19" in report["checks"]["libraries"]["detail"]
    assert "ok     torch" in cli("doctor")


@pytest.mark.parametrize("sets", [[], ["arrow"], ["parquet", "resolver"]])
def test_fetch_finds_the_packages_own_jars(cli, sets):
    found = cli("fetch", "--json", *sets)["jars"]
    assert list(found) == (sets or ["arrow", "parquet", "resolver"])
    assert all(jars and all(map(os.path.isfile, jars)) for jars in found.values())
    assert f"jars in {support.ROOT}/pybridge/jars\n" in cli("fetch", *sets)


def test_doctor_names_all_that_is_wrong(tmp_path):
    (tmp_path / "torch.py").write_text("raise OSError('libtorch is gone')")
    result = support.run([*COMMAND, "doctor"], status=1, cwd=tmp_path, JAVA_HOME=tmp_path)
    failed = [line for line in result.stdout.splitlines() if line.startswith("FAILED")]
    assert "libtorch is gone). Run: pip install" in failed[0]
    assert "Install a JDK 17" in failed[1]


def test_inspect_reports_each_fields_kind_shape_and_range(cli, tmp_path):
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


def test_a_failed_command_prints_its_error_and_exits_with_1(cli):
    assert "pybridge: The class Nope was not found" in cli("inspect", "Nope", status=1)
    report = cli("bench", "fixtures.Numbers", 3, '{"failAt": 1}', "--json", status=1)
    assert (report["error"], "bad record 1" in report["message"]) == ("JavaError", True)
    assert "no batches" in cli("bench", "fixtures.Numbers", 0, status=1)


def test_bench_reports_rates_and_says_when_more_workers_cannot_be_used(cli):
    report = cli("bench", "fixtures.Numbers", 50, "--seconds", 0.2, "--json")
    assert [trial["workers"] for trial in report["trials"]] == [1, 2]
    assert report["gb_per_second"] == pytest.approx(report["batches_per_second"] * 28e-9)
    for source in ["fixtures.Scripted", "plain"], ["fixtures.Numbers", 9, '{"ignoreShard": 1}']:
        assert "More workers cannot be used" in cli("bench", *source, "--seconds", 0.1)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_only_a_terminal_gets_a_progress_bar(cli, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert ("0%|" in cli("bench", "fixtures.Scripted", "plain", "--seconds", 0.1)) == is_terminal


def test_inspect_reports_unwritten_elements_and_lost_rows(cli):
    message = cli("inspect", "fixtures.Careless", "each", 4, 7, "true", "null", status=1)
    assert 'The field "x"' in message
    assert "element 7" in message
    lossy = ["inspect", "fixtures.Careless", "each", 4, 12, "false", "null"]
    assert "fixtures.Careless: nextBatch wrote rows" in cli(*lossy, status=1)
    assert "returned false" in cli(*lossy, "--json", status=1)["message"]


def test_inspect_obeys_the_options_for_fields_batching_and_shuffling(cli):
    def fields(*words):
        source = ["fixtures.Careless", "each", 300, 900, "true", "null"]
        return [field for [field] in cli("inspect", *source, *words, "--json")["batches"]]

    assert [field["shape"] for field in fields("--fields", "x")] == [[300, 3]]
    [whole] = fields("--drop-last", "--fields", '{"x": {"dtype": "int16", "shape": 4, "pad": -1}}')
    assert (whole["shape"], whole["dtype"], whole["min"]) == ([256, 4], "int16", -1)
    assert fields("--shuffle", "--fields", '{"y": "x"}')[1]["min"] < 3 * 256
    windows = fields("--shuffle-buffer", 200, "--batch-size", 100)
    assert (windows[0]["max"] > 300, windows[2]["min"]) == (True, 601)
    for bad in "{x", '{"x": {"size": 1}}', '{"x": 1}':
        assert "--fields cannot be read" in cli("inspect", "X", "--fields", bad, status=1)


def test_inspect_and_bench_take_a_function_of_sources_by_name(cli):
    query = 'SELECT CAST(? AS INT) AS "n" FROM SYSTEM_RANGE(1, 200)'
    words = ["sources.sql", "jdbc:h2:mem:", query, "partitions=[3,4]", "-cp", support.deps("h2")]
    batches = cli("inspect", *words, "--json")["batches"]
    assert [(n["shape"], n["min"], n["max"]) for [n] in batches] == [([256], 3, 4), ([144], 4, 4)]
    assert len(cli("bench", *words, "--seconds", 0.1, "--json")["trials"]) == 2
    assert "It takes: URL QUERY [properties=" in cli("inspect", "sources.sql", "x", status=1)
    assert "Use one of: " in cli("inspect", "pybridge.sources.nope", status=1)
    advice = cli("bench", *words[:2], "SELECT 1", *words[-2:], "--seconds", 0.1)
    assert "pass a list of its values as partitions" in advice
