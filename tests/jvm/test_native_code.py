"""Native code that cannot be unpacked is an error with the cause and the remedy."""

import os
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest

from pybridge._jvm import native
from tests import support


@pytest.mark.slow
def test_an_unwritable_temporary_folder_is_named_with_the_remedy(tmp_path):
    table = pa.table({"id": [0] * 1000})
    for codec in "snappy", "zstd":
        pq.write_table(table, tmp_path / f"{codec}.parquet", compression=codec)
    feather.write_feather(table, tmp_path / "zstd.arrow", compression="zstd")
    (tmp_path / "file").touch()
    script = f"""
        from pybridge import sources
        drivers = {[support.deps("duckdb"), support.deps("sqlite")]}
        pybridge.start(drivers, "-Djava.io.tmpdir=file/a")
        for source in 2 * [
            sources.parquet("snappy.parquet"),
            sources.parquet("zstd.parquet"),
            sources.arrow("zstd.arrow"),
            sources.sql("jdbc:duckdb:", "select 1 as id"),
            sources.sql("jdbc:sqlite:", "select 1 as id"),
        ]:
            try:
                list(pybridge.Loader(source, batch_size=1))
            except pybridge.BridgeError as error:
                print(str(error).splitlines()[-1])
    """
    lines = support.run_script(tmp_path, script).stdout.splitlines()
    assert len(lines) == 10
    for line in lines:
        assert "file/a, cannot be written (Not a directory)" in line, lines
        assert "-Djava.io.tmpdir=FOLDER" in line


@pytest.mark.parametrize(
    ("flags", "free", "problem"), [(os.ST_NOEXEC, 1 << 30, "noexec"), (0, 7, "only 7 bytes free")]
)
def test_a_link_error_gets_advice_for_a_noexec_or_full_folder(monkeypatch, flags, free, problem):
    disk = SimpleNamespace(f_flag=flags, f_bavail=free, f_frsize=1, f_blocks=1 << 30)
    monkeypatch.setattr(os, "statvfs", lambda folder: disk)
    assert problem in native.advice("java.lang.UnsatisfiedLinkError: no such code")
    assert native.advice("java.lang.IllegalStateException") == ""
    disk.f_flag, disk.f_bavail = 0, 1 << 30
    assert native.advice("java.lang.UnsatisfiedLinkError: no such code") == ""
