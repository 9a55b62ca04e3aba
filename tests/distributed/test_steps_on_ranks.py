"""Steps, vocabularies, frames and peeks in a real job of two ranks."""

import re

import pytest

from .test_distributed import launch, reports

pytestmark = pytest.mark.slow


def test_ranks_refuse_steps_that_differ_and_a_peek_on_one_disturbs_none(tmp_path):
    body = """
        import pathlib, pyarrow as pa
        from pybridge import Field, Loader, sources

        pybridge.start(os.environ["FIXTURES"])
        table = pa.table({"id": range(24), "word": ["a", "b"] * 12})
        rows = sources.frame(table.to_reader(5 + rank))

        def outcome(source, **options):
            with Loader(source, batch_size=2, **{"fields": ["id"]} | options) as loader:
                try:
                    return train(loader)
                except pybridge.ShardingError as error:
                    return str(error)

        os.environ["CACHE"] = f"redis://cache/{rank}"
        own = [sources.env("CACHE"), pybridge.java_class("java.util.ArrayList")([str(rank)])]
        facts = {
            "own": outcome(rows.filter("fixtures.Steps::any", [own])),
            "same": outcome(rows.map("fixtures.Steps::times", [2]), shuffle=True),
            "paths": outcome(rows.filter("fixtures.Steps::any", [pathlib.Path(f"log{rank}")])),
            "args": outcome(rows.map("fixtures.Steps::times", [rank])),
            "missing": outcome(rows.map("fixtures.Steps::times", [2]) if rank else rows),
            "slices": outcome(rows.slice(12 * rank, 12 * rank + 12)),
            "order": outcome(sources.frame(table[::-1] if rank else table)),
            "vocab": outcome(rows, fields={"id": Field("word", vocab=[*"ab"][:: 1 - 2 * rank])}),
        }
        kept = rows.filter("fixtures.Steps::multipleOf", [1])
        with Loader(kept, batch_size=2, shuffle=True, fields=["id"]) as loader:
            facts["peeks"], facts["epochs"] = [], []
            for _ in range(2):
                if rank == 0:
                    facts["peeks"].append(loader.peek()["id"].tolist())
                dist.barrier()
                facts["epochs"].append(train(loader))
        report(**facts)
    """
    launch(tmp_path, body)
    first, second = reports(tmp_path)
    for name in "same", "paths", "own":
        assert sorted(first[name] + second[name]) == list(range(24))
    for facts in first, second:
        assert re.search(
            r"steps=\.map\(fixtures.Steps::times\) with args .*same map", facts["args"]
        )
        assert "rank 0 has steps=none and rank 1 has steps=.map(" in facts["missing"]
        assert "steps=.slice(0, 12) and rank 1 has steps=.slice(12, 24)" in facts["slices"]
        assert "If each has called sources.frame()" in facts["order"]
        assert "a value would have different ids" in facts["vocab"]
    assert first["peeks"] == [epoch[:2] for epoch in first["epochs"]]
    for ours, theirs in zip(first["epochs"], second["epochs"], strict=True):
        assert sorted(ours + theirs) == list(range(24))
