"""The torchrun example's function on two ranks under Spark's TorchDistributor, in local mode."""

import json
import sys
import tempfile
from pathlib import Path

import points
import with_torchrun
from pyspark import cloudpickle
from pyspark.ml.torch.distributor import TorchDistributor
from pyspark.sql import SparkSession


def train(source_text: str) -> dict[str, list]:
    """Runs on each rank, in a Python process with a JVM of its own: Spark's jars are not there."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "Points.java")
        source.write_text(source_text)
        return with_torchrun.train(source, str(Path(folder, "checkpoint.pt")))


if __name__ == "__main__":
    # The Python modules and the Java source travel with the call, so the nodes need neither.
    cloudpickle.register_pickle_by_value(points)
    cloudpickle.register_pickle_by_value(with_torchrun)
    settings = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": sys.stderr.isatty()}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    distributor = TorchDistributor(num_processes=2, local_mode=True, use_gpu=False)
    print(json.dumps(distributor.run(train, points.SOURCE.read_text())))
    spark.stop()
