"""A resumed trainer gets the batches of an unbroken run, or an error with a remedy that works."""

import sys
from pathlib import Path

import pytest

from tests import support
from tests.distributed.test_distributed import launch, reports

from .test_trainers import EXAMPLES, last_json

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", ["len", "no len"])
def test_lightning_resumes_from_every_checkpoint_under_its_ordinary_settings(tmp_path, kind):
    program = Path(__file__).with_name("lightning_matrix.py")
    assert last_json(support.run([sys.executable, program, kind], 280, cwd=tmp_path)) == {}


def test_lightning_takes_an_endless_source_or_a_combined_mix_up_where_it_was(tmp_path):
    program = [sys.executable, "-m", "tests.trainers.unending"]
    assert last_json(support.run(program, 280, cwd=tmp_path)) == {}


def test_trainers_go_on_with_the_rows_that_were_left_when_len_has_changed(tmp_path):
    program = Path(__file__).with_name("other_lengths.py")
    assert last_json(support.run([sys.executable, program], 280, cwd=tmp_path)) == {"wrong": []}


def test_trainers_resume_a_source_with_a_map_or_a_filter(tmp_path):
    script = f"""
        import json, pathlib, torch, pyarrow as pa
        from tests.trainers.lightning_matrix import wrong_resumes
        sys.path.insert(0, {str(EXAMPLES)!r})
        from with_transformers import LoaderTrainer, SaveLoader, TrainingArguments

        class Model(torch.nn.Linear):
            def forward(self, id):
                self.seen.append(id.tolist())
                return {{"loss": self.weight.sum()}}

        def train(loader, checkpoint=None):
            model = Model(1, 1)
            model.seen = []
            output = "again" if checkpoint else "whole"
            arguments = TrainingArguments(output, max_steps=8, save_steps=1, use_cpu=True)
            if checkpoint:
                saved = pathlib.Path(checkpoint, "loader.json").read_text()
                loader.load_state_dict(json.loads(saved))
            parts = {{"train_dataset": loader, "callbacks": [SaveLoader(loader)]}}
            LoaderTrainer(model, arguments, **parts).train(checkpoint)
            return model.seen

        rows = pybridge.sources.frame(pa.table({{"id": range(18)}}))
        mapped = rows.slice(9).map("fixtures.Steps::times", [2])
        wrong = []
        for source in mapped, rows.filter("fixtures.Steps::multipleOf", [2]):
            def make(_=None):
                loader = pybridge.Loader(source, batch_size=2, shuffle=True, fields=["id"])
                loader.peek()
                return loader

            wrong += wrong_resumes(make, {{"max_epochs": 2}})
            whole = train(make())
            rests = [train(make(), f"whole/checkpoint-{{step}}") for step in (2, 5, 6)]
            wrong += [] if rests == [whole[2:], whole[5:], whole[6:]] else [whole, rests]
        print(json.dumps({{"wrong": wrong}}))
    """
    assert last_json(support.run_script(tmp_path, script, deadline=280)) == {"wrong": []}


def test_lightning_resumes_on_new_data_and_logs_no_password(tmp_path):
    script = """
        import json, pickle, re, lightning
        from pathlib import Path
        from lightning.pytorch.loggers import CSVLogger
        from tests.trainers.lightning_matrix import SOURCES, Module, Saver, fit

        def ids(loader, epoch):
            loader.set_epoch(epoch)
            return [[batch["id"].reshape(-1).tolist()] for batch in loader]

        facts = {}
        for kind, make in SOURCES.items():
            saver = Saver(kind)
            fit(make, {"max_epochs": 1}, callbacks=[saver])
            for name in ["2 after a step"] + ["5 after an epoch"] * (kind == "len"):
                for settings in {}, {"ESTIMATE": True}:
                    try:
                        fit(lambda _: make(7), settings, f"{kind}/{name}")
                    except ValueError as error:
                        epoch = int(re.search(r"set_epoch\\((\\d)\\)", str(error))[1])
                    new = make(7)
                    new.set_epoch(epoch)
                    new = pickle.loads(pickle.dumps(new))  # As ddp_spawn does.
                    seen = fit(lambda _: new, settings, f"{kind}/{name}")
                    right = seen[:14] == ids(make(7), 1) + ids(make(7), 2)
                    facts[f"{kind} {name} {settings}"], epoch = right, None

        class Remembering(Module):
            def __init__(self, source):
                super().__init__(SOURCES["len"], {})
                self.save_hyperparameters()

        source = pybridge.sources.sql("jdbc:h2:mem:", "SELECT 1", properties={"pwd": "hunter2x"})
        trainer = lightning.Trainer(max_epochs=1, logger=CSVLogger("logs"), enable_progress_bar=0)
        trainer.fit(Remembering(source))
        for file in *Path("logs").rglob("*.yaml"), *Path("logs").rglob("*.ckpt"):
            facts[file.suffix] = re.findall(b"hunter|SELECT", file.read_bytes()) == [b"SELECT"]
        print(json.dumps(facts))
    """
    facts = last_json(support.run_script(tmp_path, script, deadline=240))
    assert list(facts.values()) == [True] * 8, facts


def test_hugging_face_does_not_resume_the_model_alone(tmp_path):
    script = f"""
        import json, torch
        sys.path.insert(0, {str(EXAMPLES)!r})
        from with_transformers import LoaderTrainer, TrainingArguments

        class Model(torch.nn.Linear):
            def forward(self, id, **others):
                self.seen.append(int(id))
                return {{"loss": self.weight.sum()}}

        def train(loader, checkpoint=None, **options):
            model = Model(1, 1)
            model.seen = []
            output = "again" if checkpoint else "whole"
            options |= {{"max_steps": 6, "save_steps": 1, "use_cpu": True}}
            arguments = TrainingArguments(output, **options)
            trainer = LoaderTrainer(model, arguments, train_dataset=loader)
            try:
                trainer.train(checkpoint and f"whole/checkpoint-{{checkpoint}}")
            except ValueError as error:
                return str(error)
            return model.seen

        facts = []
        for make in lambda: fixture("Rows", 4, batch_size=1), lambda: fixture("Numbers", 4):
            used, told = make(), make()
            told.set_epoch(1)
            facts.append({{
                "whole": train(used),
                "refused": [train(make(), 2), train(make(), 4), train(used, 2)],
                "allowed": [train(make(), 2, ignore_data_skip=True), train(told, 4)],
            }})
        print(json.dumps({{"kinds": facts}}))
    """
    for facts in last_json(support.run_script(tmp_path, script, deadline=240))["kinds"]:
        assert facts["whole"] == [0, 1, 2, 3, 0, 1]
        for message in facts["refused"]:
            assert "load_state_dict" in message
            assert "ignore_data_skip=True" in message
        assert facts["allowed"] == [[0, 1, 2, 3], [0, 1]]


def test_a_distributed_checkpoint_of_ranks_with_their_own_data_resumes_or_is_refused(tmp_path):
    body = """
        import itertools, torch.distributed.checkpoint as dcp
        names = itertools.count()

        class App:
            def __init__(self, loader, key="data"):
                self.loader, self.key = loader, key
            def state_dict(self):
                return {self.key: self.loader.state_dict()}
            def load_state_dict(self, state):
                self.loader.load_state_dict(state[self.key])

        def rest(size, steps, hold=lambda loader: {"loader": loader}, **settings):
            make = lambda: fixture("Numbers", size, {"seek": 1}, world_size=1, **settings)
            loader, path = make(), f"checkpoint{next(names)}"
            list(itertools.islice(loader, steps))
            try:
                dcp.save(hold(loader), checkpoint_id=path)
                loader = make()
                dcp.load(held := hold(loader), checkpoint_id=path)
                if "plain" in held:
                    loader.load_state_dict(held["plain"])
            except pybridge.BridgeError as error:
                return "even=False" in str(error)
            return [int(batch["id"]) for batch in loader]

        within = lambda loader: {"app": App(loader)}
        plain = lambda loader: {"plain": loader.state_dict()}
        facts = {
            "refused": [rest(5, 2 + rank), rest(5 + rank, 2)],
            "refused or right": [rest(5, 2 + rank, within), rest(5, 2 + rank, plain)],
            "alike": [rest(5, 2), rest(5, 2, within)],
            "apart": [rest(5, 2 + rank, hold, even=False) for hold in (within, plain)],
        }
        facts["apart"].append(rest(5, 2 + rank, lambda loader: {"app": App(loader, f"r{rank}")}))
        loader, states = fixture("Numbers", 5, {"seek": 1}, world_size=1), [None, None]
        list(itertools.islice(loader, 2))
        dist.all_gather_object(states, loader.state_dict())
        loader.load_state_dict(states[0])
        facts["alike"].append([int(batch["id"]) for batch in loader])
        channels.GRACE_SECONDS = 0.2
        facts["apart"].append(rest(5, 2 + rank, lambda loader: {f"loader{rank}": loader}))

        loader, states = fixture("Rows", 9, batch_size=1, even=False), [None, None]
        list(itertools.islice(loader, 1 + rank))
        dist.all_gather_object(states, loader.state_dict())
        try:
            loader.load_state_dict(states[1 - rank])
        except pybridge.ShardingError as error:
            report(**facts, swapped=str(error))
    """
    launch(tmp_path, body)
    for rank, facts in enumerate(reports(tmp_path)):
        assert facts["refused"] == [True] * 2
        assert all(one in (True, [2, 3, 4][rank:]) for one in facts["refused or right"])
        assert facts["alike"] == [[2, 3, 4]] * 3
        assert facts["apart"] == [[2, 3, 4][rank:]] * 4
        assert f"Rank {rank} has the state of rank {1 - rank}" in facts["swapped"]


def test_check_finds_ranks_that_give_the_same_rows(tmp_path):
    body = """
        def outcome(way, epochs):
            try:
                loader = fixture("Unsplit", 8, way, check=True)
                return [len(list(loader)) for _ in range(epochs)]
            except pybridge.ShardingError as error:
                return str(error)

        report(split=outcome("split", 2), same=outcome("same", 1))
    """
    launch(tmp_path, body)
    facts = reports(tmp_path)
    assert [rank["split"] for rank in facts] == [[4, 4]] * 2
    assert any("gave the same rows" in str(rank["same"]) for rank in facts)
