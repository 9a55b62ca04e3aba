"""A prefix of its own on the S3 server, and the same files in a folder to compare with."""

import json
import random
import secrets
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import islice
from urllib.parse import quote, urlsplit

import obstore
import pyarrow as pa

from pybridge import Loader, Ragged, sources
from tests import support
from tests.arrow.rows_support import save
from tests.parquet.parquet_support import write

_AT_ONCE = timedelta(milliseconds=1)
RETRIES = {"max_retries": 3, "backoff": {"init_backoff": _AT_ONCE, "max_backoff": _AT_ONCE * 2}}


class Bucket:
    """Sources reach it through the proxy, and this class writes past that."""

    def __init__(self, store, proxy, login, folder):
        self._store, self.proxy, self.folder = store, proxy, folder
        self.prefix = secrets.token_hex(6)
        self.url = f"s3://tests/{self.prefix}"
        self.reach = login | {"endpoint": proxy.endpoint, "allow_http": True}
        self.options = self.reach | {"retry_config": RETRIES}

    def put(self, name, data=b""):
        obstore.put(self._store, f"{self.prefix}/{name}", data)

    def mark(self, folder):
        """Puts an empty object whose key ends in a slash, which obstore would take off."""
        key, secret = self.reach["access_key_id"], self.reach["secret_access_key"]
        login = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{key}:{secret}"]
        body = ["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--data", ""]
        url = f"{self.proxy.endpoint}/tests/{self.prefix}/{quote(folder)}"
        support.run(["curl", "--fail", "--noproxy", "*", "--request", "PUT", *login, *body, url])

    def delete(self, name):
        obstore.delete(self._store, f"{self.prefix}/{name}")

    def upload(self):
        """Puts all the folder's files."""
        files = [file for file in self.folder.rglob("*") if file.is_file()]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda file: self.put(file.relative_to(self.folder), file), files))

    def fill(self, kind="parquet", files=3, rows=400, group=100, make=None, **options):
        """Writes and puts files whose "id" counts all rows. Returns the function for them."""
        for number in range(files):
            part = (make or table)(range(number * rows, (number + 1) * rows))
            path = self.folder / f"part-{number}"
            if kind == "parquet":
                write(path, part, row_group_size=group, **options)
            else:
                codec = {"file": "zstd", "stream": "lz4", "mapped": None}[kind]
                save(path, part, group, kind == "stream", compression=codec)
        self.upload()
        return sources.parquet if kind == "parquet" else sources.arrow

    def source(self, function=sources.parquet, path="", options=None, **more):
        options = self.options | (options or {})
        return function(f"{self.url}/{path}", storage_options=options, **more)

    def fail(self, fault, verb="GET"):
        """``fault`` is one of the proxy's, or a function from a request to one or to None."""
        choose = fault if callable(fault) else lambda request: fault
        self.proxy.fault = lambda one: choose(one) if self._has(one, verb) else None

    def without_if_match(self, request):
        """A fault. That header is signed, so it cannot just be left out."""
        key = request.path.removeprefix("/tests/")
        return urlsplit(obstore.sign(self._store, "GET", key, timedelta(hours=1)))

    def requests(self, verb="GET"):
        return [one for one in self.proxy.requests if self._has(one, verb)]

    def fetched(self):
        return sum(one.bytes for one in self.requests())

    def forget(self):
        self.proxy.requests.clear()

    def stored(self):
        return sum(file.stat().st_size for file in self.folder.rglob("*") if file.is_file())

    def env(self):
        """For a child process whose script starts with ``CHILD``."""
        return {"URL": self.url, "OPTIONS": json.dumps(self.reach)}

    def _has(self, request, verb):
        """An earlier test's cancelled request may come late."""
        return request.verb == verb and self.prefix in request.path


CHILD = """\
import json, os
URL, OPTIONS = os.environ["URL"], json.loads(os.environ["OPTIONS"])
"""


def table(ids):
    words = pa.array([f"site {one % 7}" for one in ids])
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "x": pa.array([one / 8 for one in ids], pa.float32()),
            "tokens": pa.array([[one] * (one % 4) for one in ids], pa.list_(pa.int32())),
            "text": [f"é{one}" * (one % 5) for one in ids],
            "site": words.dictionary_encode(),
        }
    )


def noise(ids):
    """Besides "id", three columns of 1 KiB a row, which no codec shrinks."""
    draw = random.Random(ids[0]).randbytes
    columns = {"id": pa.array(ids, pa.int64())}
    for name in "abc":
        items = pa.py_buffer(draw(1024 * len(ids)))
        numbers = pa.Array.from_buffers(pa.int64(), 128 * len(ids), [None, items])
        columns[name] = pa.FixedSizeListArray.from_arrays(numbers, 128)
    return pa.table(columns)


def batches(source, batch_size=64, **settings):
    with Loader(source, batch_size=batch_size, **settings) as loader:
        return [values_of(batch) for batch in loader]


def values_of(batch):
    return {name: _plain(value) for name, value in batch.items()}


def _plain(value):
    if isinstance(value, Ragged):
        return value.values.tolist(), value.offsets.tolist()
    return value if isinstance(value, list) else value.tolist()


def ids(source, **settings):
    return [one for batch in batches(source, fields=["id"], **settings) for one in batch["id"]]


def digests(source, batch_size=64, steps=None, **settings):
    """For tables of ``noise``, of which it keeps no tensor."""
    with Loader(source, batch_size=batch_size, **settings) as loader:
        return [[_sum(value) for value in batch.values()] for batch in islice(loader, steps)]


def _sum(value):
    return int((value.values if isinstance(value, Ragged) else value).sum())
