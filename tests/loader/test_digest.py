"""The digest of args tells all arguments apart, except by their secrets."""

from pathlib import Path

import jpype
import pytest

from pybridge._loader.arguments import digest, format1_digest, snapshot

SECRETS = """password PWD sslpassword trustStorePassword password2 db_pass pass passphrase token
    access_token accessToken ACCESSTOKEN hf_token motherduck_token apiKey api-key client_secret
    s3_secret_access_key aws_access_key_id fs.s3a.secret.key credentials"""
OTHERS = """tokenizer max_tokens pad_token eos_token maskToken token_column passenger_count
    num_passes bypass compass first_pass password_file secretary sort_key"""


def differ(make):
    return digest(snapshot([make("one")])) != digest(snapshot([make("two")]))


@pytest.mark.parametrize("name", f"{SECRETS} {OTHERS}".split())
def test_a_secrets_name_is_judged_alike_in_maps_urls_and_text(name):
    forms = [
        lambda value: {name: value},
        lambda value: [{"options": {name: value}}],
        lambda value: jpype.JClass("java.util.Map").of(name, value),
        lambda value: f"jdbc:x://host/db?{name}={value}&a=1",
        lambda value: f"jdbc:x:db;a=1;{name}={value}",
        lambda value: f"host=here {name}={value} port=1",
    ]
    assert [differ(form) for form in forms] == [name in OTHERS.split()] * len(forms)


@pytest.mark.parametrize(
    "text",
    [
        "jdbc:x://me:{}@host/db",
        "jdbc:x://me:a@{}@host/db",
        "jdbc:x://me:a/{}@host/db",
        "jdbc:oracle:thin:me/{}@host",
        "jdbc:x://host;password={{a;{}}};user=me",
        "jdbc:x://host?password=a;{}&user=me",
        "FROM postgres_scan('postgresql://me:{}@host/db', 'public', 't')",
    ],
)
def test_a_password_in_a_url_is_left_out(text):
    assert not differ(text.format)


@pytest.mark.parametrize(
    "text",
    [
        "SELECT * FROM trips WHERE passenger_count={}",
        "SELECT * FROM words WHERE token='{}'",
        "SELECT * FROM files WHERE secret={}",
        "token='a' AND split='{}'",
        "s3://lake/token=a/{}.parquet",
        "https://host:8080/{}/model@main",
        "jdbc:x://host:5432/{}?user=me@example.org",
        "jdbc:x://me:word@{}/db?user=me@example.org",
        "jdbc:x://host?password=word&{}",
        "jdbc:x://host?password=word;schema={}",
        "a=\udc80{}",
    ],
)
def test_what_only_resembles_a_secret_changes_the_digest(text):
    assert differ(text.format)


def test_values_that_are_no_passwords_change_the_digest():
    pairs = [({"pass": 1}, {"pass": 2}), ({"token": "<s>"}, {"token": "[CLS]"}), ({}, [])]
    pairs += [(Path("/token=a/x"), Path("/token=a/y")), ({"token": ["a"]}, {"token": ["b"]})]
    assert all(digest([one]) != digest([other]) for one, other in pairs)
    assert digest([{"password": 1234, "a": 1, "b": 2}]) == digest([{"b": 2, "a": 1}])


def test_java_values_count_by_their_content():
    java = jpype.JPackage("java")

    def values():
        for n in 1, 2:
            yield from (jpype.JInt(n), jpype.JString(f"s{n}"), java.lang.Long(n + 2))
            yield from (java.nio.file.Paths.get(f"p{n}"), java.io.File(f"f{n}"))
            yield from (java.time.LocalDate.of(2024, 1, n), java.time.DayOfWeek.of(n))
            yield from (java.util.List.of(f"l{n}"), java.util.Set.of(f"s{n}", "t"))
            yield from (jpype.JInt[:]([n]), jpype.JString[:]([f"a{n}"]), jpype.JInt[:, :]([[n]]))
        yield from (java.lang.String, java.lang.Long, java.lang.Object())

    found = [digest([value]) for value in values()]
    assert len(set(found)) == len(found)
    assert found == [digest([value]) for value in values()]


def test_the_digests_of_both_formats_never_change():
    args = ["jdbc:x://me:a@host?tokenizer=b&password=c", {"pass_n": 1, "n": [2.5, None]}, b"d"]
    assert (format1_digest(args), digest(args)) == ("69d23891db990ca5", "5e74d7ec57500f37")
