"""Parquet in an S3 server on loopback, behind a proxy that adds 30 ms to each request.

The server and the proxy run on the same cores as the contenders. It needs ``tools/seaweedfs``.
"""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import obstore
import pyarrow.parquet as pq
import torch
from pyarrow.fs import S3FileSystem

from pybridge import Loader, sources
from tests.buckets.proxy import Proxy

from ..harness import Report, Target, interleave, paired
from ..tables import CLICKS
from .parquet import BATCH, LOOP, ShuffledGroups, batches_of, checksum, loader_of, timed

ENDPOINT = os.environ.get("PYBRIDGE_S3_ENDPOINT", "")
LOGIN = {
    "access_key_id": "pybridge",
    "secret_access_key": os.environ.get("PYBRIDGE_S3_SECRET", ""),
    "region": "us-east-1",
    "client_options": {"allow_http": True},
}
DELAY = 0.03
THREE = ["f0", "c5", "c20"]
MANY = 1000
LOCAL, REMOTE = "pybridge, local files", "pybridge, bucket"


def run(rounds: int) -> Report:
    report = Report()
    if not ENDPOINT:
        print("The buckets are left out: run the benchmark under tools/seaweedfs.")
        return report
    torch.set_num_threads(1)
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    store = obstore.store.from_url("s3://bench", endpoint=ENDPOINT, **LOGIN)
    with tempfile.TemporaryDirectory() as folder, delayed() as (endpoint, fetched):
        files = CLICKS.write_parquet(Path(folder))
        for file in files:
            obstore.put(store, f"clicks/{file.name}", file)
        describe = partial(sources.parquet, storage_options=LOGIN | {"endpoint": endpoint})
        compare(report, describe("s3://bench/clicks"), files, endpoint, 3 * rounds)

        before = fetched()
        with Loader(
            describe("s3://bench/clicks"), batch_size=BATCH, shuffle=True, fields=THREE, workers=2
        ) as loader:
            timed(loader.__iter__)
        ratio = (fetched() - before) / sum(map(stored_bytes, files))
        report.targets.append(
            Target("Bucket, 3 of 40 columns: times their bytes", ratio, None, 1.3)
        )

        [small] = CLICKS.write_parquet(Path(folder, "small"), rows=1000, files=1)
        seconds = []
        for turn in range(3):  # A process fetches the footers of the same objects only once.
            for k in range(MANY):
                obstore.put(store, f"many-{turn}/part-{k}.parquet", small)
            seconds.append(first_batch(partial(describe, f"s3://bench/many-{turn}")))
        [median] = report.add_times(f"Bucket, {MANY:,} files", {"first batch": seconds}).values()
        report.targets.append(Target(f"Bucket, {MANY:,} files: first batch, in s", median, None, 5))
    return report


def compare(report: Report, source: Any, files: list[Path], endpoint: str, rounds: int) -> None:
    bucket = S3FileSystem(
        access_key=LOGIN["access_key_id"],
        secret_key=LOGIN["secret_access_key"],
        region=LOGIN["region"],
        endpoint_override=endpoint,
    )
    groups = ShuffledGroups(
        CLICKS,
        [f"bench/clicks/{file.name}" for file in files],
        partial(pq.ParquetFile, filesystem=bucket, pre_buffer=True),
    )
    settings = {"batch_size": BATCH, "shuffle": True, "fields": CLICKS.fields, "workers": 2}
    with loader_of(CLICKS, files, 2) as local, Loader(source, **settings) as remote:
        ways = {LOCAL: local.__iter__, REMOTE: remote.__iter__, LOOP: partial(batches_of, groups)}
        if len({checksum(way(), CLICKS.rows) for way in ways.values()}) > 1:
            raise AssertionError("The contenders' rows differ.")
        seconds = interleave({name: partial(timed, way) for name, way in ways.items()}, rounds)
        busy = interleave({name: partial(on_cpu, ways[name]) for name in (LOCAL, REMOTE)}, rounds)
    report.add_times("Bucket, clicks", seconds)
    report.add_times("Bucket, clicks: CPU here", busy)
    report.targets += [
        paired("Bucket, clicks: share of the local rate", seconds[LOCAL], seconds[REMOTE], 0.7),
        paired(f"Bucket, clicks: over the {LOOP}", seconds[LOOP], seconds[REMOTE], 1.5),
    ]


def on_cpu(batches: Callable[[], Any]) -> float:
    """This process's seconds, which leave out the server's and the proxy's."""
    start = time.process_time()
    timed(batches)
    return time.process_time() - start


def stored_bytes(file: Path) -> int:
    footer = pq.read_metadata(file)
    return sum(
        footer.row_group(group).column(footer.schema.names.index(name)).total_compressed_size
        for group in range(footer.num_row_groups)
        for name in THREE
    )


def first_batch(describe: Callable[[], Any]) -> float:
    """With the listing, every footer and a whole shuffle window."""
    start = time.perf_counter()
    with Loader(describe(), batch_size=BATCH, shuffle=True, fields=CLICKS.fields) as loader:
        next(iter(loader))
        return time.perf_counter() - start


@contextmanager
def delayed() -> Iterator[tuple[str, Callable[[], int]]]:
    """Yields the endpoint of a proxy in another process, and what tells the bytes fetched."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=[theirs], daemon=True)
    process.start()

    def fetched() -> int:
        ours.send(True)
        return ours.recv()

    try:
        yield ours.recv(), fetched
    finally:
        process.kill()


def serve(pipe: Connection) -> None:
    with Proxy(ENDPOINT, DELAY) as proxy:
        pipe.send(proxy.endpoint)
        while pipe.recv():
            pipe.send(proxy.fetched())
