"""A file that is missing, damaged or changed is an error that names it, never a short epoch."""

import gzip
import os
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather, orc

from pybridge import Field, JavaError, Loader, sources
from tests import support

from .parquet_support import read, write, write_ids


def varint(number):
    """As Thrift writes a number that is not negative."""
    number, encoded = number * 2, b""
    while number > 127:
        number, encoded = number >> 7, encoded + bytes([number & 127 | 128])
    return encoded + bytes([number])


def test_paths_that_match_no_file_are_an_error_that_names_them(tmp_path):
    for paths in tmp_path, tmp_path / "missing", tmp_path / "*.parquet":
        with pytest.raises(FileNotFoundError, match=tmp_path.name):
            sources.parquet(paths)


@pytest.mark.parametrize("kept", [0, 3, 100, -9, -1])
def test_a_truncated_file_fails_before_any_batch(tmp_path, kept):
    write_ids(tmp_path, [50, 50])
    path = tmp_path / "part-1.parquet"
    path.write_bytes(path.read_bytes()[:kept])
    with Loader(sources.parquet(tmp_path), batch_size=1) as loader:
        with pytest.raises(ValueError, match=f"{path} is truncated"):
            next(iter(loader))


def test_a_file_of_another_format_is_named_as_not_parquet(tmp_path):
    (tmp_path / "README.md").write_text("These are the clicks.")
    with pytest.raises(ValueError, match=r"README\.md is not a Parquet file"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.csv", b"x\n1\n", "CSV"),
        ("a.parquet", b"ORCID,n\r\n7,2\r\n", "CSV"),
        ("part-0", b"x\ty\n1\t2\n", "CSV"),
        ("a.CSV.gz", gzip.compress(b"x,y\n1,2\n", mtime=0), "CSV"),
        ("part-0", b'{"x": 1, "y": 2}\n{"x": 3, "y": 4}\n', "JSON Lines"),
        ("a.jsonl.gz", gzip.compress(b'{"x": 1}\n', mtime=0), "JSON Lines"),
    ],
)
def test_a_text_format_is_named_with_its_route(tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=rf"{name} is not a Parq.* is {kind}\. .*sources\.frame"):
        read(tmp_path / name)


def test_another_binary_format_is_named_with_its_route(tmp_path):
    table = pa.table({"x": [1]})
    orc.write_table(table, tmp_path / "a")
    feather.write_feather(table, tmp_path / "b")
    with pytest.raises(ValueError, match=r"It is ORC\. Read it with sources\.frame"):
        read(tmp_path / "a")
    with pytest.raises(ValueError, match=r"It is Arrow\. Read it with sources\.arrow"):
        read(tmp_path / "b")
    with pytest.raises(JavaError, match=r"It is Parquet\. Read it with sources\.parquet"):
        list(Loader(sources.arrow(write(tmp_path / "c", table)), batch_size=1))


def test_a_footer_that_claims_more_than_the_file_has_is_refused(tmp_path):
    path = write(tmp_path / "a.parquet", {"id": [1]})
    path.write_bytes(path.read_bytes()[:-8] + struct.pack("<I", 2**31 - 1) + b"PAR1")
    with pytest.raises(ValueError, match=f"{path} .* claims 2147483647 bytes"):
        read(path)


@pytest.mark.slow
@pytest.mark.parametrize("claim", [b"\x19\xfc", b"\x58"], ids=["columns", "text"])
def test_a_size_within_the_footer_is_refused_under_a_small_heap(tmp_path, claim):
    footer = b"\x15\x02" + claim + varint(45_000_000) + bytes(20)
    (tmp_path / "a.parquet").write_bytes(
        b"PAR1" + footer + struct.pack("<I", len(footer)) + b"PAR1"
    )
    script = """
        pybridge.start(jvm_args=["-Xmx32m", "-XX:+ExitOnOutOfMemoryError"])
        list(pybridge.Loader(pybridge.sources.parquet("a.parquet"), batch_size=1))
    """
    result = support.run_script(tmp_path, script, status=1)
    assert "a.parquet cannot be read, in its footer" in result.stderr


@pytest.mark.slow
def test_a_sound_footer_that_fills_the_heap_is_not_called_damaged(tmp_path):
    table = pa.table({"id": [1]}).replace_schema_metadata({"note": "x" * (40 << 20)})
    pq.write_table(table, tmp_path / "a.parquet")
    script = """
        pybridge.start(jvm_args=["-Xmx32m"])
        list(pybridge.Loader(pybridge.sources.parquet("a.parquet"), batch_size=1))
    """
    error = support.run_script(tmp_path, script, status=1).stderr
    assert "needs a larger heap" in error
    assert "leave it out" not in error


@pytest.mark.slow
def test_a_size_within_a_pages_header_is_refused_under_a_small_heap(tmp_path):
    path = write(tmp_path / "a.parquet", {"id": range(1000)}, use_dictionary=False)
    # A data page's header, whose statistics have a greatest value of 90 MB.
    header = b"\x15\x00\x15\x02\x15\x02\x2c\x5c\x18" + varint(45_000_000)
    path.write_bytes(b"PAR1" + header + path.read_bytes()[4 + len(header) :])
    script = """
        pybridge.start(jvm_args=["-Xmx32m", "-XX:+ExitOnOutOfMemoryError"])
        list(pybridge.Loader(pybridge.sources.parquet("a.parquet"), batch_size=1))
    """
    result = support.run_script(tmp_path, script, status=1)
    assert 'a.parquet cannot be read, in the column "id"' in result.stderr


def test_a_file_that_lost_its_middle_is_refused(tmp_path):
    path = write(tmp_path / "a.parquet", {"id": range(1000)}, compression="none")
    path.write_bytes(path.read_bytes()[:100] + path.read_bytes()[5000:])
    with pytest.raises(ValueError, match=f'{path} .*"id" claims .* the data ends at'):
        read(path)


@pytest.mark.parametrize(("field", "problem"), [(0, "bytes uncompressed"), (1, "bytes, and the")])
def test_a_page_that_claims_two_gigabytes_is_refused(tmp_path, field, problem):
    path = write(tmp_path / "a.parquet", {"id": range(1000)}, use_dictionary=False)
    data = path.read_bytes()
    # After the magic come the page's type and its two sizes, of two bytes each.
    at = 7 + 3 * field
    assert data[at - 1] == 0x15
    lie = data[:at] + varint(2**31 - 1) + data[at + 2 : 200] + data[203:]
    path.write_bytes(lie)
    with pytest.raises(ValueError, match=f"{path} .* a page claims 2147483647 {problem}"):
        read(path, memory_limit="1MiB")


def test_a_page_beyond_the_memory_limit_is_refused(tmp_path):
    path = write(tmp_path / "a.parquet", {"raw": [bytes(3 << 20)]}, use_dictionary=False)
    with pytest.raises(ValueError, match=f"{path} .* memory_limit is 1048576"):
        read(path, memory_limit="1MiB")


def test_a_checksum_shows_a_changed_value_and_other_columns_are_not_read(tmp_path):
    columns = {"id": range(100), "x": [0x0102030405060708] * 100}
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    path = write(tmp_path / "a.parquet", columns, write_page_checksum=True, **options)
    path.write_bytes(path.read_bytes().replace(b"\x08\x07\x06", b"\x09\x07\x06", 1))
    with pytest.raises(ValueError, match=f'{path} .* "x" of row group 0: .* fails its checksum'):
        read(path)
    assert read(path, fields=["id"]) == {"id": list(range(100))}


def test_a_file_that_changes_within_an_epoch_is_an_error(tmp_path):
    with Loader(write_ids(tmp_path, [10, 10]), batch_size=5, prefetch=0) as loader:
        batches = iter(loader)
        next(batches)
        write(tmp_path / "part-1.parquet", {"id": [1]})
        with pytest.raises(ValueError, match=r"part-1\.parquet has changed"):
            list(batches)


@pytest.mark.parametrize("group", [1000, 100], ids=["within a group", "between groups"])
def test_a_file_that_is_written_over_with_the_same_footer_is_an_error(tmp_path, group):
    options = {"compression": "none", "data_page_size": 64, "write_batch_size": 50}
    values = list(range(100)) * 10
    path = write(tmp_path / "a.parquet", {"x": values}, row_group_size=group, **options)
    os.utime(path, (0, 0))
    with Loader(sources.parquet(path), batch_size=100, prefetch=0) as loader:
        batches = iter(loader)
        next(batches)
        write(path, {"x": values[:100] + values[:99:-1]}, row_group_size=group, **options)
        with pytest.raises(ValueError, match=r"a\.parquet has changed"):
            next(batches)


def test_a_file_may_be_replaced_by_a_copy_but_not_by_other_rows_with_its_footer(tmp_path):
    options = {"compression": "none", "use_dictionary": False, "row_group_size": 100}
    values = list(range(100)) * 3
    path = write(tmp_path / "a.parquet", {"x": values}, **options)
    copy = write(tmp_path / "copy", {"x": values}, **options)
    other = write(tmp_path / "other", {"x": values[::-1]}, **options)
    with Loader(sources.parquet(path), batch_size=100, prefetch=0) as loader:
        batches = iter(loader)
        next(batches)
        copy.replace(path)
        assert next(batches)["x"].tolist() == values[:100]
        other.replace(path)
        with pytest.raises(ValueError, match=r"a\.parquet has changed"):
            next(batches)


def test_a_state_is_refused_if_a_file_has_changed_since_it_was_saved(tmp_path):
    with Loader(write_ids(tmp_path, [10, 10, 10]), batch_size=5) as loader:
        next(iter(loader))
        state = loader.state_dict()
    write(tmp_path / "part-1.parquet", {"id": range(10)})
    with Loader(sources.parquet(tmp_path), batch_size=5) as loader:
        with pytest.raises(ValueError, match=r"part-1\.parquet has changed"):
            loader.load_state_dict(state)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_no_changed_byte_crashes_or_shortens_an_epoch(tmp_path, version):
    """Without checksums a value may change, so only the rows are counted."""
    columns = {
        "n": pa.array([None if row % 5 == 0 else row % 3 for row in range(40)]),
        "text": [f"w{row}" for row in range(40)],
        "lists": [[row] * (row % 3) for row in range(40)],
    }
    options = {"use_dictionary": ["n"], "column_encoding": {"text": "DELTA_BYTE_ARRAY"}}
    options |= {"compression": {"n": "none", "text": "none", "lists.list.element": "snappy"}}
    path = tmp_path / "a.parquet"
    write(
        path,
        columns,
        data_page_version=version,
        store_schema=False,
        write_statistics=False,
        **options,
    )
    assert pq.read_table(path).num_rows == 40
    fields = {"n": Field("n", fill=0), "text": "text", "lists": "lists"}
    sound, errors = path.read_bytes(), []
    for at in range(len(sound)):
        path.write_bytes(
            sound[:at] + bytes([sound[at] ^ (0xFF, 0x04, 0x80)[at % 3]]) + sound[at + 1 :]
        )
        try:
            assert len(read(path, fields=fields, memory_limit="8MiB")["n"]) == 40
        except ValueError as error:
            errors.append(str(error))
    assert len(errors) > len(sound) / 3
    # A changed name makes another column.
    assert [
        error for error in errors if str(path) not in error and "there is none" not in error
    ] == []
