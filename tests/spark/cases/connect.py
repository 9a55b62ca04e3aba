"""Under Spark Connect, with a server in this test's own Spark driver."""

import os

import pytest
from pyspark.sql import SparkSession
from pyspark.sql.connect.session import SparkSession as RemoteSession

from pybridge import Field, sources
from pybridge._jvm import jdks
from tests.distributed.test_distributed import free_port

from .reading import batch_of, ids


@pytest.fixture(scope="module")
def remote(settings):
    port = free_port()
    server = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
    }
    builder = SparkSession.builder.master(os.environ["SPARK_MASTER"])
    with builder.config(map=settings | server).getOrCreate():
        session = RemoteSession(f"sc://127.0.0.1:{port}")
        yield session
        session.stop()


def test_a_connect_server_is_refused_until_it_has_the_jar(remote, out):
    with pytest.raises(ValueError, match=r"does not have the pybridge format.*spark\.jar.*--jars"):
        sources.spark(remote.range(3), out)
    assert not out.exists()

    remote.addArtifact(str(jdks.own_jar(jdks.SPARK_JAR)))
    df = remote.range(0, 2, 1, 1).selectExpr("id", "if(id = 1, null, 7) as n")
    with pytest.raises(ValueError, match='"n" has a null in row 1'):
        sources.spark(df, out, fields=["n"])
    source = sources.spark(df, out, fields={"x": Field(["id", "n"], fill=0)})
    assert batch_of(source) == {"x": ("int64", [[0, 7], [1, 0]])}
    assert ids(sources.spark(remote.range(3))) == [0, 1, 2]
