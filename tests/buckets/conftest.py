import os
import threading

import pytest
from obstore.store import S3Store

from pybridge._stores import server
from tests import support

from .proxy import Proxy
from .store import Bucket


@pytest.fixture(scope="session")
def _server():
    if "PYBRIDGE_S3_ENDPOINT" not in os.environ:
        pytest.skip("no S3 server: run under tools/seaweedfs")
    endpoint, secret = os.environ["PYBRIDGE_S3_ENDPOINT"], os.environ["PYBRIDGE_S3_SECRET"]
    login = {"access_key_id": "pybridge", "secret_access_key": secret, "region": "us-east-1"}
    with Proxy(endpoint) as proxy, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)  # One could name another endpoint.
        store = S3Store("tests", endpoint=endpoint, client_options={"allow_http": True}, **login)
        yield store, proxy, login


@pytest.fixture
def bucket(_server, tmp_path):
    store, proxy, login = _server
    proxy.requests.clear()
    proxy.released = threading.Event()
    (tmp_path / "files").mkdir()
    yield Bucket(store, proxy, login, tmp_path / "files")
    try:
        support.eventually(lambda: not server._server()._tasks)
    finally:
        proxy.fault = lambda request: None
        proxy.released.set()


@pytest.fixture(params=["in place", "cached"])
def cache(request, tmp_path):
    return tmp_path / "cache" if request.param == "cached" else None
