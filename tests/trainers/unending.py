"""Lightning's epochs over data that goes on where it was, for ``test_resumes.py``. A program."""

import itertools
import json
import tempfile

import jpype
from lightning.pytorch.utilities import CombinedLoader

from pybridge import Loader, Mix
from tests.mix.corpora import corpus, ids, mixed, table
from tests.trainers import lightning_matrix as matrix

LIMIT = {"limit_train_batches": 3}
_EPOCHS = itertools.count()
jpype.JClass("fixtures.Topic").append(0, 1000)


def topic():
    return Loader("fixtures.Topic", [True], batch_size=2, shuffle=True, shuffle_buffer=8)


def told_topic():
    """As where ``train_dataloader`` calls ``set_epoch``, before Lightning loads the state."""
    loader = Loader("fixtures.Topic", [True], batch_size=2)
    loader.set_epoch(next(_EPOCHS))
    return loader


def topic_in_a_mix():
    return Mix([topic(), corpus(1, 5)], [2, 1])


def problems(reader, settings, beside=None, index=0, mode="min_size"):
    """In a run and in each resume, training must get the reader's batches in a row."""

    def make(_):
        if beside is None:
            return reader()
        return CombinedLoader([beside(), reader()] if index else [reader(), beside()], mode)

    with tempfile.TemporaryDirectory() as folder, reader() as plain:
        saver = matrix.Saver(folder)
        whole = [step[index] for step in matrix.fit(make, settings, callbacks=[saver])]
        if len(whole) < 3 or whole != ids((one for _ in whole for one in plain), len(whole)):
            yield f"unbroken: {whole}"
        for path, had in saver.saved.items():
            if had < len(whole) - 1:
                rest = [step[index] for step in matrix.fit(make, settings, path)]
                if not rest or rest != whole[had:][: len(rest)]:
                    yield f"{path.name}: {rest} for {whole[had:]}"


def cases():
    for does in {}, {"SET_EPOCH": True}, {"SET_EPOCH": True, "ESTIMATE": True}:
        yield f"endless, {does}", problems(topic, LIMIT | does)
    yield "endless, told first", problems(told_topic, LIMIT)
    yield "endless in a mix", problems(topic_in_a_mix, LIMIT | {"SET_EPOCH": True})
    # Where the other ends first, Lightning has read a batch ahead only from those before it.
    for index in 0, 1:
        for name, reader, beside, *mode in [
            ("endless", topic, lambda: corpus(3, 6)),
            ("mix", mixed, lambda: corpus(3, 6)),
            ("mix, one step", mixed, lambda: corpus(3, 2)),
            ("mix, as long", lambda: mixed(3), lambda: corpus(3, 6)),
            ("mix, with lengths", lambda: mixed(4), lambda: table(6)),
            ("mix, cycling", lambda: mixed(2), lambda: table(6), "max_size_cycle"),
        ]:
            yield f"{name}, at {index}", problems(reader, {}, beside, index, *mode)


if __name__ == "__main__":
    print(json.dumps({name: wrong for name, found in cases() if (wrong := list(found))}))
