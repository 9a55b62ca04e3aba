"""Someone who uses ``pybridge.sources`` wrote no Java, and is never told of its types."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pybridge import BridgeError, Loader, sources
from tests import support

JAVA = re.compile(r"[Oo]verrid|[Ii]mplement|[a-z]Source|BatchIterator|Shard\b|skip\(|org\.pybridge")


@pytest.fixture(params=["sql", "parquet", "arrow", "compressed"])
def make(request, tmp_path):
    table, path = pa.table({"ID": range(8)}), tmp_path / "data"
    if request.param == "sql":
        source = sources.sql("jdbc:h2:mem:", "SELECT X AS id FROM SYSTEM_RANGE(0, 7) ORDER BY X")
    elif request.param == "parquet":
        pq.write_table(table, path)
        source = sources.parquet(path)
    else:
        options = pa.ipc.IpcWriteOptions(compression=None if request.param == "arrow" else "zstd")
        with pa.ipc.new_file(path, table.schema, options=options) as writer:
            writer.write_table(table)
        source = sources.arrow(path)
    return lambda **more: Loader(source, classpath=support.deps("h2"), batch_size=2, **more)


def saved(loader):
    with loader:
        next(iter(loader))
        return loader.state_dict()


def test_a_ready_made_source_resumes_with_no_warning(make):
    state = saved(make())
    with make() as loader:
        loader.load_state_dict(state)
        assert [batch["ID"].tolist() for batch in loader] == [[2, 3], [4, 5], [6, 7]]


def test_no_refusal_of_a_ready_made_source_speaks_of_java(make):
    state, messages = saved(make()), []

    def resume(loader):
        loader.load_state_dict(state)
        list(loader)

    for use, options in [
        (len, {}),
        (list, {"workers": 2}),
        (list, {"shuffle": True, "shuffle_buffer": 4}),
        (list, {"fields": ["missing"]}),
        (list, {"memory_limit": 1}),
        (resume, {"workers": 2}),
        (resume, {"drop_last": True}),
        (resume, {"seed": 1, "shuffle": True}),
    ]:
        try:
            with make(**options) as loader:
                use(loader)
        except BridgeError as error:
            messages.append(str(error))
    assert len(messages) >= 4
    assert list(filter(JAVA.search, messages)) == []
