"""Which objects a URL names, and which folders are refused."""

import re

import pytest

from pybridge import BridgeError, sources
from tests.parquet.parquet_support import write

from .store import ids, table


def fill(bucket, *names):
    """Each file has one row, whose "id" is its place among the names."""
    for number, name in enumerate(names):
        write(bucket.folder / name, {"id": [number]})
    bucket.upload()


def names_in(source, root):
    return [str(path).partition(f"{root}/")[2] for path in source.files.paths()]


def refusal(make):
    with pytest.raises(BridgeError) as caught:
        make().count()
    assert "/s3:" not in str(caught.value)
    assert "/file:" not in str(caught.value)
    return str(caught.value)


def test_paths_name_the_files_that_they_name_on_a_disk(bucket):
    hidden = [".a.crc", "_x/f.pq", "day=1/.g.pq", "day=1/_h.pq", "old_$folder$"]
    fill(bucket, "a.pq", "b[1]", "day=1/c", "day=1/d.pq", "_day=2/e.pq", "z/y/x.pq", *hidden)
    for path in (
        *("", "a.pq", "b[1]", "day=1", "day=1/", "_x", "day=1/_h.pq", "./z//y"),
        *("*", "*.pq", "?.pq", "[ab]*", "**", "**/*.pq", "*/*.pq", "z/**", "day=*/c", "day=1/.*"),
    ):
        local = names_in(sources.parquet(f"{bucket.folder}/{path}"), bucket.folder)
        assert names_in(bucket.source(path=path), bucket.prefix) == local, path


def test_a_list_of_urls_keeps_its_order(bucket):
    fill(bucket, "a", "b/0", "b/1", "c0")
    urls = [f"{bucket.url}/{name}" for name in ("c*", "a", "b")]
    assert ids(sources.parquet(urls, storage_options=bucket.options)) == [3, 0, 1, 2]
    twice = refusal(lambda: sources.parquet(urls + urls, storage_options=bucket.options))
    assert twice.startswith(f"{bucket.url}/c0 is named twice")


def test_a_prefix_does_not_match_a_longer_name_that_starts_with_it(bucket):
    fill(bucket, "day/0", "day2/0", "day.pq", "day-1/0")
    assert ids(bucket.source(path="day")) == [0]
    assert "No data file matches" in refusal(lambda: bucket.source(path="da"))


def test_keys_are_taken_as_they_are(bucket, cache):
    names = ["a b/c d", "a%20b/c%20d", "100%", "a+b", "größe/日本", "a#b", "x%2Fy", "{a}~^|"]
    fill(bucket, *names)
    assert ids(bucket.source(cache=cache)) == ids(sources.parquet(bucket.folder))
    urls = [f"{bucket.url}/{name}" for name in names]
    one_by_one = sources.parquet(urls, storage_options=bucket.options, cache=cache)
    assert ids(one_by_one) == list(range(len(names)))
    assert ids(bucket.source(path="a%20b", cache=cache)) == [1]


@pytest.mark.slow
def test_over_a_thousand_keys_are_all_listed_in_two_requests(bucket):
    for number in range(1010):
        (bucket.folder / f"{number:04}").write_text("x")
    bucket.upload()
    assert names_in(bucket.source(), bucket.prefix) == [f"{number:04}" for number in range(1010)]
    assert len(bucket.requests("LIST")) == 2


def test_folder_markers_are_no_files_but_empty_objects_are(bucket):
    fill(bucket, "t/day=1/0")
    for name in "t/", "t/day=1/", "t/day=2/":
        bucket.mark(name)
    assert ids(bucket.source(path="t")) == ids(bucket.source()) == [0]
    bucket.put("t/day=1/1")
    assert refusal(bucket.source).startswith(f"{bucket.url}/t/day=1/1")


def test_file_urls_are_read_cached_and_named_in_errors(tmp_path, cache):
    write(tmp_path / "a b/day=1/0", table(range(5)))
    url = (tmp_path / "a b").as_uri()
    assert ids(sources.parquet(url, cache=cache)) == list(range(5))
    assert cache is None or len(list(cache.iterdir())) == 1
    (tmp_path / "a b/_delta_log").mkdir()
    (tmp_path / "a b/_delta_log/0.json").write_text("{}")
    assert re.match(
        f"(file://)?{tmp_path}/a b is", refusal(lambda: sources.parquet(url, cache=cache))
    )
    missing = refusal(lambda: sources.parquet(f"{url}/x", cache=cache))
    assert re.search(f"looked for (file://)?{tmp_path}/a b/x", missing)


@pytest.mark.parametrize(
    ("others", "path", "message"),
    [
        (["_delta_log/0.json"], "", "URL is a Delta table"),
        (["_delta_log/0.json"], "data/0", "URL is a Delta table"),
        (["metadata/v1.metadata.json"], "data", "URL is an Iceberg table"),
        ([".hoodie/hoodie.properties"], "data/*", "URL is a Hudi table"),
        (["data/train.pq", "data/test.pq"], "data/t*", "URL/data.*splits"),
        (["data/_temporary/0/1"], "data", "URL/data has data in _temporary"),
        (["data/x-00000-of-00002"], "data", "URL/data.*incomplete"),
        (["data/_spark_metadata/0"], "data", "URL/data/0 is not in its stream's"),
        (["data/notes"], "data", "URL/data/notes is not a Parquet file"),
    ],
)
def test_folders_are_refused_as_on_a_disk(bucket, others, path, message):
    fill(bucket, "data/0")
    for name in others:
        bucket.put(name, b"some text")
    assert re.search(message.replace("URL", bucket.url), refusal(lambda: bucket.source(path=path)))


def test_errors_of_schemas_and_rows_name_urls(bucket):
    write(bucket.folder / "0", {"id": [1]})
    write(bucket.folder / "1", {"id": ["one"]})
    write(bucket.folder / "2", {"id": [1, None]})
    bucket.upload()
    for path, named in ("[01]", "1"), ("2", "2"):
        with pytest.raises(ValueError, match=f"{bucket.url}/{named}") as caught:
            ids(bucket.source(path=path))
        assert "/s3:" not in str(caught.value)


def test_a_missing_prefix_or_bucket_is_an_error_that_names_its_url(bucket):
    with pytest.raises(FileNotFoundError, match=f"looked for {bucket.url}/absent"):
        bucket.source(path="absent")
    url = f"s3://absent-{bucket.prefix}/data"
    message = refusal(lambda: sources.parquet(url, storage_options=bucket.options))
    assert url in message
    assert "is gone" not in message


def test_a_right_to_one_prefix_is_enough(bucket):
    fill(bucket, "own/0")

    def deny_others(request):
        return None if f"{bucket.prefix}/own/" in request.path else 403

    bucket.proxy.fault = deny_others
    assert ids(bucket.source(path="own")) == ids(bucket.source(path="own/*")) == [0]


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ("ftp://127.0.0.1/a", "ftp:// URL"),
        (["s3://tests/a", "a"], "URLs and the local path 'a'"),
        ("s3://te*/a", "spell out its bucket"),
        ("s3://tests/a/../b", "no '..'"),
        ("s3://me:hunter2@tests/a", "has a login"),
        ("s3://tests/a?X-Amz-Signature=hunter2", "a query"),
        ("file://elsewhere/a", "another machine"),
    ],
)
def test_a_bad_url_is_refused_without_showing_its_secret(bucket, paths, message):
    text = refusal(lambda: sources.parquet(paths, storage_options=bucket.options))
    assert message in text
    assert "hunter2" not in text
