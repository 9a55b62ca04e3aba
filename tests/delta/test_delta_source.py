"""Versions, states, pickles, features and faults."""

import json
import pickle
import shutil
import sys

import pytest
from deltalake import DeltaTable

from pybridge import BridgeError, Loader, sources
from pybridge._cli import main
from tests import support
from tests.delta.tables import check, edit, read, require, values, write, write_days
from tests.delta.test_delta_values import add_columns
from tests.support import ids

#: A bitmap of the row 1 alone, in the log itself.
SECOND_ROW = {
    "storageType": "i",
    "pathOrInlineDv": "^Bg9^0rr910000000000iXQKl0rr91000005c8Xg0rr91",
    "sizeInBytes": 34,
    "cardinality": 1,
}


def by_the_route_in(error):
    """Runs the code that an error shows."""
    code = str(error.value).partition("read it: ")[2].rpartition(", with any")[0]
    return eval(code, {"sources": sources, "DeltaTable": DeltaTable})


def state_of(source):
    with Loader(source, batch_size=8, shuffle=True) as loader:
        return ids([next(iter(loader))]), loader.state_dict()


def resumed(source, state):
    with Loader(source, batch_size=8, shuffle=True) as loader:
        loader.load_state_dict(state)
        return ids(loader)


def test_a_source_and_its_pickle_keep_their_version(tmp_path, monkeypatch):
    table = write_days(tmp_path)
    source = sources.delta(tmp_path)
    stored = pickle.dumps(source)
    table.delete("id < 30")
    assert sources.delta(table).count() == sources.delta(tmp_path.as_uri()).count() == 30
    assert sources.delta(DeltaTable(tmp_path, version=0)).count() == 60
    monkeypatch.setitem(sys.modules, "deltalake", None)
    assert values(pickle.loads(stored), "day") == values(source, "day") == sorted([0, 1, 2] * 20)
    assert b"_delta" not in stored.replace(bytes(tmp_path), b"")
    with pytest.raises(BridgeError, match=r"pip install 'pybridge-jvm\[delta\]'"):
        sources.delta(tmp_path)


def test_a_pickle_keeps_partition_values_that_look_like_secrets(tmp_path):
    table = write(tmp_path, {"id": [1], "password": ["a?token=b"]}, partition_by="password")
    assert values(pickle.loads(pickle.dumps(sources.delta(table))), "password") == ["a?token=b"]


def test_a_state_fits_any_version_or_copy_with_the_same_rows(tmp_path):
    table = write_days(tmp_path / "table")

    def early(table):
        return sources.delta(table, where=lambda p: p["day"] < 2)

    first, state = state_of(early(table))
    rest = resumed(early(table), state)
    assert sorted(first + rest) == [one for one in range(60) if one % 3 < 2]
    table.alter.set_column_metadata("id", {"comment": "a number"})
    table.delete("day = 2")
    table.create_checkpoint()
    assert resumed(early(shutil.copytree(tmp_path / "table", tmp_path / "copy")), state) == rest


@pytest.mark.parametrize("change", ["files", "values", "columns"])
def test_a_state_of_other_rows_is_refused(tmp_path, change):
    table = write_days(tmp_path)
    _, state = state_of(sources.delta(table))
    if change == "files":
        table.update({"id": "99"}, predicate="id = 1")
    elif change == "values":
        edit(tmp_path, "add", lambda _: {"partitionValues": {"day": "7"}})
    else:
        add_columns(table, note="string")
    cause = "day=1" if change == "files" else "other columns or partition values"
    with pytest.raises(ValueError, match=f"not those that the state was saved with: .*{cause}"):
        resumed(sources.delta(tmp_path), state)


def test_a_table_takes_steps_and_its_ranks_get_every_row_once(tmp_path):
    (tmp_path / "Days.java").write_text(
        """class Days {
          record Row(long id, int day) {}
          record Out(long sum) {}
          static boolean late(Row row) { return row.day() > 0; }
          static Out of(Row row) { return new Out(row.id() + row.day()); }
        }"""
    )
    source = sources.delta(write_days(tmp_path / "table"))
    stepped = source.slice(0, 40).filter(f"{tmp_path}/Days.java::late")
    assert values(stepped.map(f"{tmp_path}/Days.java::of"), "sum") == [*range(2, 60, 3)]
    seen = []
    for rank in range(2):
        with Loader(
            source, batch_size=5, shuffle=True, workers=2, rank=rank, world_size=2
        ) as loader:
            for batch in loader:
                assert batch["day"].equal(batch["id"] % 3)
                seen += ids([batch])
    assert sorted(seen) == [*range(60)]


def test_a_vacuumed_file_is_named(tmp_path):
    table = write_days(tmp_path)
    source, [file] = sources.delta(table), (tmp_path / "day=1").iterdir()
    table.delete("day = 1")
    # A file that was removed within this very millisecond would stay.
    edit(tmp_path, "remove", lambda _: {"deletionTimestamp": 1}, version=1)
    table = DeltaTable(tmp_path)
    table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    with pytest.raises(FileNotFoundError, match=f"Version 0 of .* needs {file}, which is gone"):
        sources.delta(DeltaTable(tmp_path, version=0))
    with pytest.raises(FileNotFoundError, match=str(file)):
        source.count()
    check(table)


def test_a_file_of_another_size_is_refused(tmp_path):
    write_days(tmp_path)
    edit(tmp_path, "add", lambda _: {"size": 5})
    with pytest.raises(ValueError, match=r"\.parquet with 5 bytes, and it has"):
        sources.delta(tmp_path)


def test_a_source_with_nothing_to_read_is_an_error_that_says_why(tmp_path):
    for path in tmp_path, tmp_path / "absent":
        with pytest.raises(FileNotFoundError, match=f"There is no Delta table at {path}"):
            sources.delta(path)
    table = write_days(tmp_path / "days")
    with pytest.raises(
        FileNotFoundError, match=r"such as \{'day': 0\}, and where is false for all"
    ):
        sources.delta(table, where=lambda p: p["day"] == "1")
    with pytest.raises(ValueError, match=r"where raised KeyError\('id'\)"):
        sources.delta(table, where=lambda p: p["id"])
    with pytest.raises(ValueError, match="has no partitions"):
        sources.delta(write(tmp_path / "flat", {"id": [1]}), where=bool)
    table.delete()
    with pytest.raises(ValueError, match=r"Version 1 of .*days has no files"):
        sources.delta(table)


def test_a_table_or_where_of_the_wrong_type_is_a_type_error(tmp_path):
    with pytest.raises(TypeError, match="table must be a path, a URL or a deltalake"):
        sources.delta([tmp_path])
    with pytest.raises(TypeError, match="where must be a function"):
        sources.delta(write_days(tmp_path), where="day = 1")


def test_a_damaged_log_is_an_error_that_names_the_table(tmp_path):
    write_days(tmp_path)
    (tmp_path / "_delta_log" / f"{1:020}.json").write_text('{"add": {"path')
    with pytest.raises(OSError, match=f"The log of {tmp_path} cannot be read"):
        sources.delta(tmp_path)


def test_features_that_leave_the_rows_alone_are_accepted(tmp_path):
    write_days(tmp_path)
    harmless = ["timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "variantType"]
    unused = ["deletionVectors", "columnMapping"]
    require(tmp_path, harmless + unused, ["appendOnly", "ofTheFuture"])
    check(DeltaTable(tmp_path))


def test_deletion_vectors_that_are_enabled_and_unused_are_accepted(tmp_path):
    table = write_days(tmp_path, configuration={"delta.enableDeletionVectors": "true"})
    table.delete("id = 3")
    check(table)


def test_a_deletion_vector_is_refused_with_a_route(tmp_path):
    write(tmp_path, {"id": [0, 1, 2]})
    require(tmp_path, ["deletionVectors"])
    edit(tmp_path, "add", lambda _: {"deletionVector": SECOND_ROW})
    with pytest.raises(ValueError, match="uses deletionVectors") as error:
        sources.delta(tmp_path)
    assert values(by_the_route_in(error), "id") == [0, 2]


def test_column_mapping_is_refused_with_a_route(tmp_path):
    columns = {"id": [1, 2], "site": ["a", "b"]}
    write(tmp_path / "a b", columns, configuration={"delta.columnMapping.mode": "name"})
    with pytest.raises(ValueError, match="uses columnMapping") as error:
        sources.delta(tmp_path / "a b")
    assert values(by_the_route_in(error), "site") == ["a", "b"]


@pytest.mark.parametrize("feature", ["typeWidening", "ofTheFuture"])
def test_any_other_feature_is_refused_by_name(tmp_path, feature):
    write_days(tmp_path)
    require(tmp_path, [feature])
    with pytest.raises(ValueError, match=rf"{feature}.*sources\.frame\(\)"):
        sources.delta(tmp_path)


def test_a_variant_is_refused_as_a_column(tmp_path):
    write(tmp_path, {"id": [1]})
    require(tmp_path, ["variantType"])

    def with_variant(metadata):
        schema = json.loads(metadata["schemaString"])
        schema["fields"].append({"name": "v", "type": "variant", "nullable": True, "metadata": {}})
        return {"schemaString": json.dumps(schema)}

    edit(tmp_path, "metaData", with_variant)
    assert values(sources.delta(tmp_path), "id") == [1]
    with pytest.raises(ValueError, match='"v" is of Delta\'s type variant'):
        values(sources.delta(tmp_path), "v")


def test_parquet_refuses_a_delta_table_and_points_to_sources_delta(tmp_path):
    assert sources.delta(write_days(tmp_path)).count() == 60
    with pytest.raises(ValueError, match=r"is a Delta table.*sources\.delta\(\)"):
        sources.parquet(tmp_path).count()


def test_a_cache_copies_only_what_a_url_names(tmp_path):
    write_days(tmp_path / "a b")
    wanted = read(sources.delta(tmp_path / "a b", cache=tmp_path / "cache"))
    assert not (tmp_path / "cache").exists()
    assert read(sources.delta((tmp_path / "a b").as_uri(), cache=tmp_path / "cache")) == wanted
    assert len(list((tmp_path / "cache").iterdir())) == 3


def test_the_inspect_command_shows_a_tables_partition_column(tmp_path, capsys):
    write_days(tmp_path)
    assert not main(["inspect", "sources.delta", str(tmp_path), 'where={"day": 1}'])
    assert "day" in capsys.readouterr().out


@pytest.mark.slow
def test_a_fork_can_read_a_source_and_cannot_make_one(tmp_path):
    write_days(tmp_path / "table")
    script = """
        import os
        from pybridge import sources

        source = sources.delta("table")
        if os.fork() == 0:
            try:
                sources.delta("table")
            except OSError as error:
                print(error, source.count(), flush=True)
            os._exit(0)
        os.wait()
    """
    output = support.run_script(tmp_path, script).stdout
    assert "was forked from one that had used deltalake" in output
    assert output.endswith(" 60\n")
