import json

import pytest

from pybridge._cli import main


@pytest.fixture
def cli(capfd):
    def call(*words, status=0):
        assert main(list(map(str, words))) == status
        out, err = capfd.readouterr()
        return json.loads(out) if "--json" in words else out + err

    return call
