"""The examples for torchrun, Lightning, Hugging Face's Trainer and Spark, with the real ones."""

import json
import os
import sys

import pytest

from pybridge import Loader

from . import support
from .support import ids
from .test_distributed import LOOPBACK, TORCHRUN, free_port

pytestmark = pytest.mark.slow

EXAMPLES = support.ROOT / "examples/trainers"


def expected(epochs, rank=0, world_size=1):
    settings = {"batch_size": 4, "shuffle": True, "rank": rank, "world_size": world_size}
    with Loader(EXAMPLES / "Points.java", [64], **settings) as loader:
        return [number for _ in range(epochs) for number in ids(loader)]


def torchrun(folder, script, *arguments):
    flags = ["--master-addr=127.0.0.1", f"--master-port={free_port()}", "--nproc-per-node=2"]
    command = [*TORCHRUN, *flags, EXAMPLES / script, *arguments]
    return support.run(command, 240, cwd=folder, **LOOPBACK)


def last_json(result):
    return json.loads([line for line in result.stdout.splitlines() if line.startswith("{")][-1])


def check_two_ranks(report):
    assert report["seen"] == [expected(3, rank, 2) for rank in range(2)]
    assert report["weight"] == pytest.approx([3, -2], abs=0.01)


def test_torchrun(tmp_path):
    check_two_ranks(last_json(torchrun(tmp_path, "with_torchrun.py")))


def test_spark(tmp_path):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1", "PET_LOCAL_ADDR": "127.0.0.1", **LOOPBACK}
    result = support.run([sys.executable, EXAMPLES / "with_spark.py"], 240, cwd=tmp_path, **env)
    check_two_ranks(last_json(result))


def test_transformers_trains_on_every_batch_once_and_resumes(tmp_path):
    def seen(output, *checkpoint):
        torchrun(tmp_path, "with_transformers.py", output, *checkpoint)
        return [json.loads((tmp_path / output / f"seen-{r}.json").read_text()) for r in range(2)]

    whole = [expected(2, rank, 2) for rank in range(2)]
    assert seen("whole") == whole
    assert seen("resumed", "whole/checkpoint-4") == [share[16:] for share in whole]


def test_the_lightning_example(tmp_path):
    result = support.run([sys.executable, EXAMPLES / "with_lightning.py"], 240, cwd=tmp_path)
    report = last_json(result)
    assert (len(report["before"]), report["before"] + report["after"]) == (20, expected(2))


def test_lightning_loses_no_batch_from_any_checkpoint(tmp_path):
    script = """
        import json, lightning, torch
        from lightning.pytorch.callbacks import ModelCheckpoint

        class Module(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.weight = torch.nn.Parameter(torch.ones(()))
                self.seen = []
            def training_step(self, batch):
                self.seen.append(batch["id"].reshape(-1).tolist())
                return self.weight * 2
            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), 0.1)

        def fit(make, checkpoint=None, callbacks=()):
            module = Module()
            with make() as loader:
                lightning.Trainer(
                    max_epochs=3, logger=False, enable_progress_bar=False, callbacks=[*callbacks],
                    enable_checkpointing=bool(callbacks), enable_model_summary=False,
                ).fit(module, loader, ckpt_path=checkpoint)
            return module.seen

        wrong = []
        for kind, make in {
            "rows": lambda: fixture("Rows", 12, batch_size=4, shuffle=True),
            "stream": lambda: fixture("Numbers", 3, {"shuffle": 1, "seek": 1}, seed=1),
        }.items():
            loader = make()
            plain = [b["id"].reshape(-1).tolist() for _ in range(3) for b in loader]
            keep = {"dirpath": kind, "save_top_k": -1, "auto_insert_metric_name": False}
            savers = [
                ModelCheckpoint(filename="step{step}", every_n_train_steps=1, **keep),
                ModelCheckpoint(filename="epoch{step}", **keep),
            ]
            assert fit(make, callbacks=savers) == plain
            stopped = lightning.Trainer(max_steps=1, logger=False, enable_checkpointing=False)
            stopped.fit(Module(), make())
            stopped.save_checkpoint(f"{kind}/stopped.ckpt")
            for name, step in [("step", n) for n in range(1, 9)] + [("epoch", 3), ("epoch", 6)]:
                if (rest := fit(make, f"{kind}/{name}{step}.ckpt")) != plain[step:]:
                    wrong.append([kind, name, step, rest, plain[step:]])
            # Lightning counts the epoch that max_steps stopped as done, so this run is one shorter.
            if (rest := fit(make, f"{kind}/stopped.ckpt")) != plain[1:6]:
                wrong.append([kind, "stopped", rest, plain])
        print(json.dumps({"wrong": wrong}))
    """
    assert last_json(support.run_script(tmp_path, script, deadline=240)) == {"wrong": []}
