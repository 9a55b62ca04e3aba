"""Tables on a real S3 server."""

import os
import pickle
import signal
import threading
import uuid
from datetime import timedelta

import obstore
import pytest
from obstore.store import from_url

from pybridge import sources
from tests.buckets.proxy import Proxy
from tests.delta.tables import check, read, values, write, write_days
from tests.delta.test_delta_source import resumed, state_of

ENDPOINT, SECRET = map(os.environ.get, ["PYBRIDGE_S3_ENDPOINT", "PYBRIDGE_S3_SECRET"])
pytestmark = pytest.mark.skipif(not ENDPOINT, reason="needs tools/seaweedfs")

LOGIN = {"access_key_id": "pybridge", "secret_access_key": SECRET, "region": "us-east-1"}
#: As obstore's manual spells them, and as deltalake's does.
OPTIONS = LOGIN | {"endpoint": ENDPOINT, "client_options": {"allow_http": True}}
DELTALAKES = {f"AWS_{name.upper()}": value for name, value in LOGIN.items()} | {
    "AWS_ENDPOINT_URL": ENDPOINT,
    "AWS_ALLOW_HTTP": "true",
    "AWS_S3_ALLOW_UNSAFE_RENAME": "true",
}


@pytest.fixture
def url(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return f"s3://tests/{uuid.uuid4().hex}/a table"


def test_a_url_with_options_reads_the_same_as_a_table_with_its_own(url):
    columns = {"id": [1, 2, 3], "site": ["a b/%41=é+?x=1#", "007", None]}
    table = write(url, columns, partition_by="site", storage_options=DELTALAKES)
    table.delete("id = 2")
    check(table)
    for options in DELTALAKES, OPTIONS | {"timeout": timedelta(seconds=9), "retry_config": {}}:
        assert read(sources.delta(url, storage_options=options)) == read(sources.delta(table))


def test_a_pickle_has_no_secret_and_needs_no_log(url, monkeypatch):
    table = write_days(url, storage_options=DELTALAKES)
    stored = pickle.dumps(sources.delta(table))
    assert SECRET.encode() not in stored
    with pytest.raises(ValueError, match="pickles hold no secrets"):
        pickle.loads(stored).count()
    monkeypatch.setenv("LAKE_SECRET", SECRET)
    monkeypatch.setenv("LAKE_KEY", "pybridge")
    secret = {
        "access_key_id": sources.env("LAKE_KEY"),
        "secret_access_key": sources.env("LAKE_SECRET"),
    }
    with Proxy(ENDPOINT) as proxy:
        options = secret | {"endpoint": proxy.endpoint}
        both = (
            sources.delta(table, storage_options=options),
            sources.delta(url, storage_options=OPTIONS | options),
        )
        stored = pickle.dumps(both)
        assert SECRET.encode() not in stored
        first, state = state_of(both[0])
        table.delete("id < 9")
        proxy.requests.clear()
        for source in pickle.loads(stored):
            assert sorted(first + resumed(source, state)) == [*range(60)]
        assert all(request.path.endswith(".parquet") for request in proxy.requests)


def test_a_cache_and_where_spare_requests(url, tmp_path):
    write_days(url, storage_options=DELTALAKES)
    with Proxy(ENDPOINT) as proxy:
        options = OPTIONS | {"endpoint": proxy.endpoint}
        for _ in range(2):
            source = sources.delta(
                url, where=lambda p: p["day"] == 1, storage_options=options, cache=tmp_path
            )
            assert values(source, "id") == [*range(1, 60, 3)]
        assert len([one for one in proxy.gets() if one.path.endswith(".parquet")]) == 1
        assert not [one for one in proxy.requests if "day=0" in one.path]


def test_a_state_from_a_copy_on_disk_resumes_in_a_bucket(url, tmp_path):
    first, state = state_of(sources.delta(write_days(tmp_path)))
    store = from_url(url, **OPTIONS)
    for file in filter(os.path.isfile, tmp_path.rglob("*")):
        obstore.put(store, str(file.relative_to(tmp_path)), file)
    rest = resumed(sources.delta(url, storage_options=OPTIONS), state)
    assert sorted(first + rest) == [*range(60)]


def test_a_missing_table_or_file_and_bad_options_are_named_in_errors(url):
    with pytest.raises(FileNotFoundError, match=f"There is no Delta table at {url}"):
        sources.delta(url, storage_options=OPTIONS)
    table = write_days(url, storage_options=DELTALAKES)
    with pytest.raises(OSError, match=f"The log of {url} cannot be read") as error:
        sources.delta(url, storage_options=OPTIONS | {"secret_access_key": "not-the-one"})
    assert "not-the-one" not in str(error.value)
    assert "\x1b" not in str(error.value)
    with pytest.raises(OSError, match="Add 'allow_http'"):
        sources.delta(url, storage_options=LOGIN | {"endpoint": ENDPOINT})
    with pytest.raises(ValueError, match="takes no credential_provider"):
        sources.delta(url, storage_options=OPTIONS | {"credential_provider": lambda: LOGIN})
    source, key = sources.delta(table), table.get_add_actions()["path"].to_pylist()[0]
    obstore.delete(from_url(url, **OPTIONS), key)
    with pytest.raises(FileNotFoundError, match=f"needs {url}/{key}, which is gone"):
        sources.delta(table)
    with pytest.raises(OSError, match=f"{url}/{key} (is gone|has been replaced)"):
        source.count()


def test_ctrl_c_ends_the_wait_for_a_log(url, request):
    # A job that a shell starts in the background ignores the signal.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    write_days(url, storage_options=DELTALAKES)
    once = threading.Lock()  # A second signal would end the whole run.
    with Proxy(ENDPOINT) as proxy:

        def interrupt(request):
            if once.acquire(blocking=False):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            return "hang"

        proxy.fault = interrupt
        with pytest.raises(KeyboardInterrupt):
            sources.delta(url, storage_options=OPTIONS | {"endpoint": proxy.endpoint})
        proxy.released.set()
        for thread in threading.enumerate():
            if thread.name == "pybridge-delta":
                thread.join()
