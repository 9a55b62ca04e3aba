"""The examples for torchrun, Lightning, Hugging Face's Trainer and Spark, with the real ones."""

import json
import os
import sys

import pytest

from pybridge import Loader
from tests import support
from tests.distributed.test_distributed import LOOPBACK, TORCHRUN, free_port, launch, reports
from tests.support import ids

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


def test_the_torchrun_example_gives_each_rank_its_batches_and_learns(tmp_path):
    check_two_ranks(last_json(torchrun(tmp_path, "with_torchrun.py")))


def test_the_spark_example_gives_each_rank_its_batches_and_learns(tmp_path):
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


def test_transformers_resumes_a_source_with_no_len(tmp_path):
    script = f"""
        import json, torch
        sys.path.insert(0, {str(EXAMPLES)!r})
        from with_transformers import LoaderTrainer, SaveLoader, TrainingArguments

        class Model(torch.nn.Linear):
            def forward(self, id, x, epoch):
                self.seen.append([int(epoch), int(id)])
                return {{"loss": super().forward(x).sum()}}

        def train(output, step=None):
            model, checkpoint = Model(4, 1), step and f"whole/checkpoint-{{step}}"
            model.seen = []
            with fixture("Numbers", 3, {{"shuffle": 1, "seek": 1}}) as loader:
                if checkpoint:
                    loader.load_state_dict(json.load(open(f"{{checkpoint}}/loader.json")))
                arguments = TrainingArguments(output, max_steps=14, save_steps=1, use_cpu=True)
                callbacks = [SaveLoader(loader)]
                trainer = LoaderTrainer(model, arguments, train_dataset=loader, callbacks=callbacks)
                trainer.train(checkpoint)
            return model.seen

        runs = {{"0": train("whole"), **{{step: train("again", step) for step in (2, 7, 9)}}}}
        print(json.dumps(runs))
    """
    runs = last_json(support.run_script(tmp_path, script, deadline=240))
    assert [epoch for epoch, _ in runs["0"]] == [step // 3 for step in range(14)]
    assert runs == {step: runs["0"][int(step) :] for step in ("0", "2", "7", "9")}


@pytest.mark.parametrize("script", ["with_accelerate.py", "with_fabric.py"])
def test_a_loop_of_ones_own_trains_on_every_batch_once_and_resumes(tmp_path, script):
    first, rest = (last_json(torchrun(tmp_path, script, *stop)) for stop in (["10"], []))
    assert [len(seen) for seen in first["seen"]] == [40, 40]
    seen = [before + after for before, after in zip(first["seen"], rest["seen"], strict=True)]
    check_two_ranks({"seen": seen, "weight": rest["weight"]})


def test_accelerate_steps_at_the_last_batch_as_with_a_dataloader(tmp_path):
    body = """
        from accelerate import Accelerator
        accelerator = Accelerator(cpu=True, gradient_accumulation_steps=2)

        def steps(loader, stop=None):
            loader, taken = accelerator.prepare(loader), []
            for _ in range(2):
                for number, batch in zip(range(stop or 99), loader):
                    with accelerator.accumulate(model):
                        taken.append(accelerator.sync_gradients)
            return taken

        warnings.filterwarnings("ignore", "Another rank ran out")
        facts = {
            "rows": steps(fixture("Rows", 20, batch_size=2)),
            "stream": steps(fixture("Numbers", 10, {"jitter": 1}, prefetch=0)),
            "uneven": steps(fixture("Numbers", 14, {"only1": 4})),
            "stopped": steps(fixture("Numbers", 10), stop=4),
            "forgotten": accelerator.gradient_state.dataloader_references == [None],
            "torch": steps(torch.utils.data.DataLoader(range(10))),
        }
        try:
            steps(fixture("Numbers", 40, {"failAt": 7}))
        except pybridge.BridgeError as error:
            report(**facts, error=type(error).__name__)
    """
    launch(tmp_path, body)
    for rank, error in zip(reports(tmp_path), ["ShardingError", "JavaError"], strict=True):
        assert rank["torch"] == [False, True, False, True, True] * 2
        assert rank["rows"] == rank["stream"] == rank["uneven"] == rank["torch"]
        assert rank["stopped"] == [False, True] * 4
        assert (rank["forgotten"], rank["error"]) == (True, error)


def test_lightning_leaves_the_jvm_its_signal_handlers(tmp_path):
    script = """
        import lightning, torch

        class Module(lightning.LightningModule):
            weight = None
            def training_step(self, batch):
                return self.weight * 2
            def test_step(self, batch):
                print("tested", int(batch["id"]))
            def configure_optimizers(self):
                self.weight = torch.ones((), requires_grad=True)
                return torch.optim.SGD([self.weight], 0.1)

        trainer = lightning.Trainer(
            max_epochs=1, limit_test_batches=1, logger=False, enable_checkpointing=False
        )
        trainer.fit(Module(), fixture("Numbers", 3))
        jpype.JClass("fixtures.Faults").cause()
        trainer.test(Module(), fixture("Unruly", "nulls"))
    """
    assert "tested 999984" in support.run_script(tmp_path, script, deadline=240).stdout


def test_the_lightning_example_resumes_and_sees_every_batch_once(tmp_path):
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


def test_lightning_on_two_ranks_trains_on_every_batch_once_and_resumes(tmp_path):
    body = """
        import lightning
        from lightning.pytorch.callbacks import ModelCheckpoint

        class Module(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.model, self.seen, self.validated = new_model(), [], []
            def training_step(self, batch):
                self.seen.append(batch["id"].reshape(-1).tolist())
                return self.model(batch)
            def validation_step(self, batch):
                self.validated.append(int(batch["id"]))
            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), 0.1)

        def fit(make, checkpoint=None, callbacks=()):
            module = Module()
            with make() as loader, fixture("Numbers", 4) as validation:
                lightning.Trainer(
                    accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, logger=False,
                    callbacks=[*callbacks], enable_checkpointing=bool(callbacks),
                    enable_progress_bar=False, enable_model_summary=False,
                ).fit(module, loader, validation, ckpt_path=checkpoint)
            assert set(module.validated) == {rank, rank + 2}
            return module.seen

        facts = {}
        for kind, make in {
            "rows": lambda: fixture("Rows", 12, batch_size=2, shuffle=True),
            "stream": lambda: fixture("Numbers", 6, {"shuffle": 1, "seek": 1}, seed=1),
        }.items():
            with make() as loader:
                plain = [b["id"].reshape(-1).tolist() for _ in range(2) for b in loader]
            keep = {"dirpath": kind, "save_top_k": -1, "auto_insert_metric_name": False}
            savers = [
                ModelCheckpoint(filename="step{step}", every_n_train_steps=1, **keep),
                ModelCheckpoint(filename="epoch{step}", **keep),
            ]
            runs = {"whole0": fit(make, callbacks=savers)}
            for name in "step1", "step3", "epoch3", "step5":
                runs[name] = fit(make, f"{kind}/{name}.ckpt")
            facts[kind] = {"plain": plain, "runs": runs}
        report(**facts)
    """
    launch(tmp_path, body)
    for facts in reports(tmp_path):
        for kind in facts.values():
            assert len(kind["plain"]) == 6
            assert kind["runs"] == {name: kind["plain"][int(name[-1]) :] for name in kind["runs"]}
