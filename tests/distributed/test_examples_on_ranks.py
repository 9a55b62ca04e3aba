"""A plain stream of records under torchrun."""

import pytest

from .test_distributed import launch, reports

pytestmark = pytest.mark.slow

CLICKS = """
import java.util.stream.*;

public class Clicks {
  record Click(long id, float[] features) {}

  static Click doubled(Click click) { return new Click(2 * click.id, click.features); }

  static Stream<Click> byRank() { return read(100).skip(Long.parseLong(System.getenv("RANK"))); }

  public static Stream<Click> read(int count) {
    return IntStream.range(0, count).mapToObj(n -> new Click(n, new float[] {n, -n}));
  }
}
"""


def test_a_stream_of_records_trains_and_resumes(tmp_path):
    (tmp_path / "Clicks.java").write_text(CLICKS)
    body = """
        from itertools import islice
        make = lambda: pybridge.Loader("Clicks.java::read", [100], batch_size=4, shuffle=True)
        loader = make()
        epochs = [train(loader), train(loader)]
        weight = model.module.weight.item()

        broken = make()
        train(broken)
        resumed = train(islice(broken, 5))
        states = [broken.state_dict()]
        dist.broadcast_object_list(states)
        loader = make()
        loader.load_state_dict(states[0])
        resumed += train(loader)

        try:
            refusal = train(fixture("Streams::unordered", 400, batch_size=4))
        except pybridge.ShardingError as error:
            refusal = str(error)

        def doubled(method, *args):
            source = pybridge.sources.java(f"Clicks.java::{method}", args)
            return pybridge.Loader(source.map("Clicks.java::doubled"), batch_size=4)

        mapped = train(doubled("read", 96))
        try:
            unlike = train(doubled("byRank"))
        except pybridge.ShardingError as error:
            unlike = str(error)
        report(mapped=mapped, unlike=unlike, epochs=epochs, resumed=resumed, weight=weight,
               refusal=refusal, start=new_model().weight.item())
    """
    launch(tmp_path, body)
    ranks = reports(tmp_path)
    for epoch in range(2):
        assert sorted(ranks[0]["epochs"][epoch] + ranks[1]["epochs"][epoch]) == list(range(100))
    assert sorted(ranks[0]["mapped"] + ranks[1]["mapped"]) == list(range(0, 192, 2))
    for rank in ranks:
        assert rank["epochs"][0] != rank["epochs"][1]
        assert rank["resumed"] == rank["epochs"][1]
        assert rank["weight"] == ranks[0]["weight"] != rank["start"]
        assert "first_examples" in rank["refusal"]
        assert "first_examples" in rank["unlike"]
