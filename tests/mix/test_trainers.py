import sys

import pytest

from tests import support
from tests.trainers.test_trainers import last_json


@pytest.mark.slow
def test_each_trainer_gets_every_batch_once_across_a_resume(tmp_path):
    result = support.run([sys.executable, "-m", "tests.mix.trainers"], 280, cwd=tmp_path)
    trainers = "lightning", "fabric", "accelerate", "hugging_face"
    assert last_json(result) == {trainer: [] for trainer in trainers}
