"""``storage_options``, and the secrets among them."""

import json
import pickle
import sys
import traceback

import pytest

from pybridge import BridgeError, Loader, sources

from .store import ids

SECRET = "hunter2?hunter3"


def test_options_may_be_flat_nested_or_in_the_environment(bucket, monkeypatch):
    bucket.fill(files=1, rows=5)
    config = {name: value for name, value in bucket.reach.items() if name != "allow_http"}
    spelt = {f"AWS_{name.upper()}": str(value) for name, value in bucket.reach.items()}
    for options in (
        {"config": config, "client_options": {"allow_http": True}},
        config | {"client_options": {"allow_http": True}, "timeout": "20s"},
        spelt,
    ):
        assert ids(sources.parquet(bucket.url, storage_options=options)) == list(range(5))
    for name, value in spelt.items():
        monkeypatch.setenv(name, value)
    assert ids(sources.parquet(bucket.url, storage_options={"endpoint": config["endpoint"]}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"secret_access_key": SECRET}, "cannot be read.*Check the credentials"),
        ({"access_key_id": SECRET}, "cannot be read.*Check the credentials"),
        ({"allow_http": False}, "Add 'allow_http': True"),
        ({"pass_word": SECRET}, "cannot be opened.*pass_word"),
        ({"session_token": SECRET + "\n"}, "storage_options"),
        ({"region": sources.env("NOT_SET_ANYWHERE")}, "NOT_SET_ANYWHERE.*is not set"),
    ],
)
def test_bad_storage_options_are_an_error_that_shows_no_secret(bucket, options, message):
    with pytest.raises(BridgeError, match=message) as caught:
        bucket.source(options=options)
    assert "hunter" not in "".join(traceback.format_exception(caught.value))


def test_storage_options_or_a_cache_of_the_wrong_type_is_a_type_error(bucket):
    with pytest.raises(TypeError, match="must be a dict"):
        sources.parquet(bucket.folder, storage_options="region=x")
    with pytest.raises(TypeError, match="cache must be a folder's path, not True"):
        bucket.source(cache=True)


def test_a_missing_obstore_is_an_error_that_says_how_to_install_it(bucket, monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore.store", None)
    with pytest.raises(BridgeError, match=r"needs obstore.*pip install 'pybridge-jvm\[cloud\]'"):
        bucket.source(options={"user_agent": bucket.prefix})


def test_nothing_that_is_stored_or_shown_has_a_secret(bucket, cache):
    bucket.fill(files=1)
    source = bucket.source(cache=cache)
    with Loader(source, batch_size=10) as loader:
        next(iter(loader))
        texts = [repr(source), repr(loader), json.dumps(loader.state_dict())]
        pickles = [pickle.dumps(source), pickle.dumps(loader)]
    assert bucket.options["secret_access_key"] not in repr([texts, pickles])
    assert not any(b"pybridge._" in one for one in pickles)
    with pytest.raises(ValueError, match=r"lacks the value of 'access_key_id'.*sources\.env"):
        pickle.loads(pickles[0]).count()


@pytest.mark.parametrize(
    "name",
    [
        "aws_session_token",
        "token",
        "azure_storage_sas_key",
        "account_key",
        "client_secret",
        "google_service_account_key",
        "bearer_token",
        "aws_sse_customer_key_base64",
        "sas_token",
    ],
)
def test_the_secrets_of_every_store_stay_out_of_pickles(bucket, name):
    bucket.fill(files=1, rows=1)
    source = bucket.source()
    source.files.options[0] |= {name: SECRET, "config": {name.upper(): SECRET}}
    assert b"hunter" not in pickle.dumps(source)


@pytest.mark.parametrize("origin", ["option", "sources.env", "environment"])
def test_a_reply_that_repeats_a_secret_is_masked(bucket, monkeypatch, origin):
    bucket.fill(files=1)
    options = {"secret_access_key": SECRET}
    if origin == "sources.env":
        monkeypatch.setenv("AGENT", SECRET)
        options = {"user_agent": sources.env("AGENT")}
    elif origin == "environment":
        monkeypatch.setenv("AWS_SESSION_TOKEN", SECRET)
        options = {}
    reply = f"<Error><Code>Odd</Code><Message>x://{SECRET} is bad</Message><Token>{SECRET}</Token>"
    bucket.proxy.fault = lambda request: reply.encode() if request.verb == "LIST" else 404
    with pytest.raises(OSError, match=r"Odd: x://\*\*\* is bad") as caught:
        bucket.source(options=options)
    assert "hunter" not in "".join(traceback.format_exception(caught.value))


def test_a_workers_error_is_masked_too(bucket):
    bucket.fill(files=1)
    secret = bucket.options["secret_access_key"]
    bucket.fail(f"<Error><Message>{secret} is bad</Message></Error>".encode())
    with pytest.raises(OSError, match=r"\*\*\* is bad") as caught:
        ids(bucket.source())
    assert secret not in "".join(traceback.format_exception(caught.value))
