"""Parquet in processes of its own: Lightning, Spark's files, and each JDK."""

import json

import pytest

from tests import support

from .parquet_support import read, write, write_ids

pytestmark = pytest.mark.slow


def test_each_codec_is_quiet_and_leaves_no_file(child, tmp_path):
    codecs = ["snappy", "gzip", "brotli", "zstd", "lz4"]
    for codec in codecs:
        options = {"compression": codec, "data_page_version": "1.0"}
        write(tmp_path / f"data/{codec}.parquet", {"id": [1] * 100}, **options)
    (tmp_path / "temporary").mkdir()
    result = child("""
        pybridge.start(jvm_args=["-Djava.io.tmpdir=temporary"])
        loader = pybridge.Loader(pybridge.sources.parquet("data"), batch_size=64)
        print(sum(int(batch["id"].sum()) for batch in loader))
    """)
    assert (result.stdout, result.stderr) == ("500\n", "")
    assert list((tmp_path / "temporary").iterdir()) == []


def test_lightning_loses_no_batch_from_any_checkpoint(tmp_path):
    write_ids(tmp_path / "data", [8, 3])
    script = """
        import json, lightning, torch
        from lightning.pytorch.callbacks import ModelCheckpoint

        class Module(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.weight = torch.nn.Parameter(torch.ones(()))
                self.seen = []
            def training_step(self, batch):
                self.seen.append(batch["id"].tolist())
                return self.weight * 2
            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), 0.1)

        def make():
            source = pybridge.sources.parquet("data")
            return pybridge.Loader(source, batch_size=4, shuffle=True, workers=2)

        def fit(checkpoint=None, callbacks=()):
            module = Module()
            with make() as loader:
                lightning.Trainer(
                    max_epochs=3, logger=False, enable_progress_bar=False, callbacks=[*callbacks],
                    enable_checkpointing=bool(callbacks), enable_model_summary=False,
                ).fit(module, loader, ckpt_path=checkpoint)
            return module.seen

        loader = make()
        keep = {"dirpath": "saved", "save_top_k": -1, "auto_insert_metric_name": False}
        savers = [
            ModelCheckpoint(filename="step{step}", every_n_train_steps=1, **keep),
            ModelCheckpoint(filename="epoch{step}", **keep),
        ]
        runs = [[0, [b["id"].tolist() for _ in range(3) for b in loader]], [0, fit(None, savers)]]
        for name, step in [("step", n) for n in range(1, 9)] + [("epoch", 3), ("epoch", 6)]:
            runs.append([step, fit(f"saved/{name}{step}.ckpt")])
        print(json.dumps(runs))
    """
    runs = json.loads(support.run_script(tmp_path, script, deadline=240).stdout.splitlines()[-1])
    plain = runs[0][1]
    assert len(plain) == 9
    assert runs == [[step, plain[step:]] for step, _ in runs]


def test_a_folder_that_spark_wrote_is_read_exactly_in_both_formats(tmp_path):
    script = """
        from pyspark.sql import SparkSession
        builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False)
        spark = builder.config("spark.driver.bindAddress", "127.0.0.1").getOrCreate()
        rows = spark.range(100_000).selectExpr(
            "id", "timestamp_micros(id * 1000003 - 5) AS time", "array(id, -id) AS pair",
            "CASE id % 3 WHEN 0 THEN 'a/b: 5% é' WHEN 1 THEN 'x' END AS kind",
        )
        rows.write.option("compression", "lz4").partitionBy("kind").parquet("new")
        spark.conf.set("spark.sql.parquet.writeLegacyFormat", True)
        rows.write.option("parquet.writer.version", "v2").parquet("old")
    """
    support.run_script(tmp_path, script, deadline=240, SPARK_LOCAL_IP="127.0.0.1", LC_ALL="C.UTF-8")
    kinds = ["a/b: 5% é", "x", None]
    wanted = [(n, n * 1000003 - 5, [n, -n], kinds[n % 3]) for n in range(100_000)]
    for folder in "new", "old":
        assert sorted(zip(*read(tmp_path / folder, 8192).values(), strict=True)) == wanted
