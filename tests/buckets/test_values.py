"""A bucket gives the batches that the same files give on a disk."""

import copy
import pickle
import shutil

import pytest

from pybridge import BridgeError, Field, Loader, sources
from tests import support
from tests.parquet.parquet_support import write
from tests.places.ranks import DRAW, KEEP, ids_of, read, read_all

from .store import batches, digests, ids, noise, table, values_of

SHUFFLED = {"shuffle": True, "shuffle_buffer": 150, "workers": 2, "seed": 3}
KINDS = ["parquet", "file", "stream"]


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "none", "write_page_checksum": True},
        {"compression": "snappy", "write_page_checksum": True},
        {"compression": "zstd", "data_page_version": "2.0", "use_dictionary": False},
        {"compression": "gzip", "write_page_index": True},
        {"compression": "lz4"},
    ],
    ids=lambda options: options["compression"],
)
def test_small_pages_of_each_codec_give_the_same_batches_as_on_a_disk(bucket, options):
    bucket.fill(data_page_size=64, write_batch_size=16, **options)
    local = sources.parquet(bucket.folder)
    assert batches(bucket.source(), **SHUFFLED) == batches(local, **SHUFFLED)


@pytest.mark.parametrize("kind", KINDS)
def test_workers_shuffles_and_ranks_give_the_same_batches_as_on_a_disk(bucket, kind, cache):
    function = bucket.fill(kind)
    remote, local = bucket.source(function, cache=cache), function(bucket.folder)
    assert ids(remote) == list(range(1200))
    rank = {"rank": 1, "world_size": 3, "even": False}
    for settings in {"workers": 3}, SHUFFLED, SHUFFLED | rank:
        assert batches(remote, **settings) == batches(local, **settings)


@pytest.mark.parametrize("kind", ["parquet", "file"])
def test_steps_count_schema_and_peek_give_the_same_as_on_a_disk(bucket, kind):
    function = bucket.fill(kind)
    remote, local = bucket.source(function), function(bucket.folder)
    assert (remote.count(), remote.schema()) == (1200, local.schema())
    for step in (
        lambda source: source.map(DRAW),
        lambda source: source.filter(KEEP),
        lambda source: source.slice(150, 1050),
        lambda source: source.pack("tokens", 16),
    ):
        assert batches(step(remote), **SHUFFLED) == batches(step(local), **SHUFFLED)
    settings = SHUFFLED | {"fields": {"site": Field("site", hash=100), "id": "id"}}
    with Loader(remote, batch_size=64, **settings) as loader:
        assert values_of(loader.peek()) == batches(local, **settings)[0]
        assert len(loader) == len(list(loader))


def test_partitions_read_as_on_a_disk_and_where_spares_requests(bucket, cache):
    for day in range(3):
        for place in "a%20b", "__HIVE_DEFAULT_PARTITION__":
            write(bucket.folder / f"day={day}/place={place}/0", table(range(day, day + 5)))
    bucket.upload()
    fields = ["id", "day"]
    for where in (lambda values: values["day"] == 1), None:
        remote = bucket.source(where=where, cache=cache)
        local = sources.parquet(bucket.folder, where=where)
        assert batches(remote, fields=fields) == batches(local, fields=fields)
        assert remote.schema() == local.schema()
        assert any("day=0" in one.path for one in bucket.requests()) == (where is None)
    named = bucket.source(where=lambda values: values["place"] == "a b", cache=cache)
    assert batches(named, fields=["place"]) == [{"place": ["a b"] * 15}]


def test_uncompressed_arrow_needs_a_cache(bucket, tmp_path):
    bucket.fill("mapped")
    with pytest.raises(ValueError, match=f"^{bucket.url}/part-0: .*Pass cache="):
        batches(bucket.source(sources.arrow))
    remote = bucket.source(sources.arrow, cache=tmp_path / "cache")
    local = sources.arrow(bucket.folder)
    assert batches(remote, shuffle=True) == batches(local, shuffle=True)


def test_a_spark_folder_is_held_to_its_manifest(bucket, tmp_path):
    shutil.copytree(support.ROOT / "tests/spark/format1", bucket.folder, dirs_exist_ok=True)
    bucket.upload()

    def schema_and_rows(source):
        return source.schema(), batches(source, fields=[next(iter(source.schema()))])

    remote = bucket.source(sources.arrow, cache=tmp_path / "cache")
    assert schema_and_rows(remote) == schema_and_rows(sources.arrow(bucket.folder))
    name = min(file.name for file in bucket.folder.glob("*.arrow"))
    bucket.put(name, (bucket.folder / name).read_bytes() + b"\0")
    with pytest.raises(BridgeError, match=f"{bucket.url}/{name} cached at {tmp_path}"):
        bucket.source(sources.arrow, cache=tmp_path / "cache").count()
    bucket.delete(name)
    with pytest.raises(ValueError, match=f"^{bucket.url} does not match its manifest"):
        bucket.source(sources.arrow, cache=tmp_path / "cache")


@pytest.mark.parametrize("kind", ["parquet", "file"])
def test_large_columns_are_fetched_in_slices_and_read_as_on_a_disk(bucket, kind):
    pages = {"data_page_size": 40_000, "write_batch_size": 128, "dictionary_pagesize_limit": 90_000}
    function = bucket.fill(kind, files=2, rows=800, group=400, make=noise, **pages)
    remote, local = bucket.source(function), function(bucket.folder)
    for settings in {"memory_limit": "4MiB"}, SHUFFLED | {"memory_limit": "12MiB"}:
        assert digests(remote, 32, **settings) == digests(local, 32, **settings)
    assert max(one.bytes for one in bucket.requests()) < 400 << 10


@pytest.mark.parametrize("kind", ["parquet", "file"])
def test_a_state_from_a_bucket_or_a_disk_resumes_with_every_row_once(bucket, kind, cache):
    function = bucket.fill(kind)
    remote, local = bucket.source(function, cache=cache), function(bucket.folder)
    settings = SHUFFLED | {"batch_size": 64, "fields": ["id"]}
    whole, _ = read(local, **settings)
    for origin in remote, local:
        first, state = read(origin, steps=5, **settings)
        second, state = read(remote, state, 5, **settings)
        assert first + second + read(remote, state, **settings)[0] == whole
    rest, _ = read_all(remote, 2, state, **settings | {"workers": 1, "even": False})
    assert sorted(ids_of(first, second, *rest)) == list(range(1200))


def test_a_state_is_refused_for_other_objects(bucket):
    bucket.fill()
    settings = {"batch_size": 64, "fields": ["id"], "steps": 1}
    states = [read(one, **settings)[1] for one in (bucket.source(), sources.parquet(bucket.folder))]
    write(bucket.folder / "part-1", table(range(400)))
    bucket.upload()
    for state in states:
        with pytest.raises(ValueError, match=f"{bucket.url}/part-1 has changed"):
            read(bucket.source(), state, **settings)


def test_a_copy_of_a_source_keeps_its_objects(bucket, cache, monkeypatch):
    bucket.fill(files=1)
    login = {name: sources.env(name) for name in ("access_key_id", "secret_access_key")}
    for name in login:
        monkeypatch.setenv(name, bucket.options[name])
    source = bucket.source(options=login, cache=cache)
    bucket.put("later", bucket.folder / "part-0")
    for twin in pickle.loads(pickle.dumps(source)), copy.deepcopy(source):
        assert ids(twin) == list(range(400))
