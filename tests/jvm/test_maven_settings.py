"""A company's mirror, login and proxy apply to coordinates, and to fetching the resolver."""

import ssl
import traceback

import pytest

import pybridge
from pybridge._jvm import jdks
from pybridge._jvm.maven.settings import Proxy, Settings
from tests import support

from .maven_repository import basic, mirror, names, resolve, write_settings

pytest_plugins = ["tests.jvm.maven_repository"]

# What mvn 3.8.7 made of "master key", and then of "hunter2".
MASTER = "{nbwuWoDM2P0H5G9CK71+xo/pasWMn1viViBplG4tgkA=}"
ENCRYPTED = "{5O99DUhfW2sHqwZbpPAXH9yvJUOGhmZgE98TnUy4ruk=}"


def server(password, name="corp"):
    login = f"<id>{name}</id><username>reader</username><password>{password}</password>"
    return f"<servers><server>{login}</server></servers>"


def first_use(repository, resolver_jars, home, monkeypatch):
    """Resolves on a machine that has nothing yet, and checks that all came from there."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    for name, jar in resolver_jars.items():
        repository.add(f"/{name}", jar.read_bytes())
    repository.publish("lib")
    (jar,) = resolve("demo:lib:1")
    assert jar.name == "lib-1.jar"
    assert sum(request.endswith(".jar") for request in repository.requests) > len(resolver_jars)
    return jar


@pytest.fixture
def use(resolver_jars, home, monkeypatch):
    return lambda repository: first_use(repository, resolver_jars, home, monkeypatch)


@pytest.mark.slow
def test_a_mirror_with_an_encrypted_password(repository, use, home, monkeypatch):
    repository.demands["Authorization"] = basic("reader:hunter2")
    monkeypatch.setenv("MIRROR", repository.url)
    local = "<localRepository>${user.home}/jars</localRepository>"
    write_settings(local + mirror("${env.MIRROR}", "central") + server(f"Until May {ENCRYPTED}"))
    security = f"<settingsSecurity><master>{MASTER}</master></settingsSecurity>"
    (home / ".m2/settings-security.xml").write_text(security)
    assert use(repository) == home / "jars/demo/lib/1/lib-1.jar"


@pytest.mark.slow
def test_a_token_in_a_header_and_the_installations_settings(serve, use, home):
    repository = serve()
    repository.demands["Private-Token"] = "hunter2"
    write_settings(mirror(repository.url), home / "conf/settings.xml")
    header = "<httpHeaders><property><name>Private-Token</name><value>hunter2</value></property>"
    configuration = f"<configuration>{header}</httpHeaders></configuration>"
    write_settings(f"<servers><server><id>corp</id>{configuration}</server></servers>")
    use(repository)


@pytest.mark.slow
@pytest.mark.parametrize("told_by", ["settings", "environment"])
def test_a_proxy_with_a_login(repository, serve, use, monkeypatch, told_by):
    proxy = serve()
    proxy.demands["Proxy-Authorization"] = basic("reader:hunter2")
    if told_by == "settings":
        address = f"<host>127.0.0.1</host><port>{proxy.server_port}</port>"
        login = "<username>reader</username><password>hunter2</password>"
        write_settings(
            f"{mirror(repository.url)}<proxies><proxy>{address}{login}</proxy></proxies>"
        )
    else:
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//reader:hunter2@"))
        monkeypatch.setenv("no_proxy", "localhost")
    use(proxy)
    assert repository.requests == []
    assert all(request.startswith(repository.url) for request in proxy.requests)


def test_which_hosts_go_through_a_proxy(home, monkeypatch):
    def proxies():
        return [Settings().proxy(f"https://{host}/maven") for host in ("a.test", "b.corp.test")]

    monkeypatch.setenv("https_proxy", "shell.test:1")
    monkeypatch.setenv("no_proxy", ".corp.test")
    assert proxies() == [Proxy("shell.test", 1, None), None]
    monkeypatch.setenv("MAVEN_OPTS", "-Dhttps.proxyHost=java.test -Dhttp.nonProxyHosts=a.*")
    assert proxies() == [None, Proxy("java.test", 443, None)]
    idle = "<proxy><active>false</active><host>idle.test</host></proxy>"
    used = "<proxy><host>maven.test</host><nonProxyHosts>x|*.CORP.test</nonProxyHosts></proxy>"
    write_settings(f"<proxies>{idle}{used}</proxies>")
    assert proxies() == [Proxy("maven.test", 8080, None), None]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_settings_as_editors_leave_them(home, encoding):
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    local = f"<localRepository>\n  {home}/仓库\n</localRepository>"
    xml = f"{declaration}<!-- run mvn --offline --><settings>{local}</settings>"
    write_settings("").write_text(xml, encoding)
    assert Settings().local == home / "仓库"


@pytest.mark.slow
@pytest.mark.parametrize("known_to", ["Python", "Java"])
def test_a_companys_own_certificate(serve, use, home, monkeypatch, known_to):
    key, certificate, store = home / "key.pem", home / "certificate.pem", home / "store.p12"
    subject = ["-subj", "/CN=corp", "-addext", "subjectAltName=IP:127.0.0.1"]
    new = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    support.run([*new, *subject, "-keyout", key, "-out", certificate])
    if known_to == "Python":
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    else:
        keytool = [jdks.find().home / "bin/keytool", "-importcert", "-noprompt"]
        support.run([*keytool, "-file", certificate, "-keystore", store, "-storepass", "hunter2"])
        option = "-Djavax.net.ssl.trustStore"
        monkeypatch.setenv("MAVEN_OPTS", f"{option}={store} {option}Password=hunter2")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    repository = serve(tls=tls)
    write_settings(mirror(repository.url))
    use(repository)


@pytest.mark.slow
def test_only_active_profiles_give_repositories(serve, monkeypatch):
    central, listed, activated, idle = (serve() for _ in range(4))
    listed.demands["Authorization"] = basic("reader:hunter2")
    listed.publish("app", ("lib", "1", ""), ("base", "1", ""))
    activated.publish("lib")
    central.publish("base")

    def profile(name, repository, activation=""):
        one = f"<repository><id>{name}</id><url>{repository.url}</url></repository>"
        parts = f"<activation>{activation}</activation><repositories>{one}</repositories>"
        return f"<profile><id>{name}</id>{parts}</profile>"

    monkeypatch.setenv("PASSWORD", "hunter2")
    write_settings(
        f"{mirror(central.url, 'central')}{server('${env.PASSWORD}', 'listed')}<profiles>"
        + profile("listed", listed)
        + profile("activated", activated, "<jdk>[17,)</jdk>")
        + profile("idle", idle, "<property><name>env.NOT_SET</name></property>")
        + "</profiles><activeProfiles><activeProfile>listed</activeProfile></activeProfiles>"
    )
    assert names("demo:app:1") == ["app-1.jar", "lib-1.jar", "base-1.jar"]
    assert idle.requests == []


@pytest.mark.slow
def test_offline(repository, home, monkeypatch):
    repository.publish("lib")
    file = write_settings(f"<offline>true</offline>{mirror(repository.url)}", home / "other.xml")
    monkeypatch.setenv("MAVEN_ARGS", f"-B -s {file}")
    with pytest.raises(pybridge.BridgeError, match="offline mode.*other.xml"):
        resolve("demo:lib:1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    with pytest.raises(pybridge.BridgeError, match="fetched at first use.*offline.*or copy"):
        resolve("demo:lib:1")
    assert repository.requests == []


@pytest.mark.slow
def test_jgos_repositories_and_cache(serve, use, home, monkeypatch):
    repository = serve()
    repository.demands["Authorization"] = basic("reader:hunter@2")
    url = repository.url.replace("//", "//reader:hunter%%402@")
    (home / "jgo.conf").write_text(
        f"[settings]\nrepo_cache = ~/jars\n[repositories]\ncentral = {url}\n"
    )
    assert use(repository) == home / "jars/demo/lib/1/lib-1.jar"
    monkeypatch.setenv("M2_REPO", str(home / "moved"))
    assert resolve("demo:lib:1") == [home / "moved/demo/lib/1/lib-1.jar"]


@pytest.mark.slow
def test_an_altered_resolver_is_never_run(serve, use, resolver_jars, home):
    altered, sound = serve(), serve()
    first = next(iter(resolver_jars))
    altered.add(f"/{first}", b"altered")
    kept = home / "cache/pybridge/maven" / first
    kept.parent.mkdir(parents=True)
    kept.write_bytes(b"cut short")
    (home / "jgo.conf").write_text(f"[repositories]\na = {altered.url}\ncentral = {sound.url}\n")
    use(sound)
    assert kept.read_bytes() == resolver_jars[first].read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("password", "advice"),
    [("hunter2", "401.*Check the login"), (ENCRYPTED, "password of corp could not be decrypted")],
    ids=["wrong", "no master password"],
)
def test_a_refused_login_is_explained_without_secrets(repository, capfd, password, advice):
    repository.demands["Authorization"] = basic("reader:other")
    write_settings(mirror(f"{repository.url}hunter3/") + server(password))
    with pytest.raises(pybridge.BridgeError, match=advice) as caught:
        resolve("demo:lib:1")
    told = "".join([*traceback.format_exception(caught.value), *capfd.readouterr()])
    assert [secret for secret in ("hunter", password) if secret in told] == []


@pytest.mark.parametrize(
    ("name", "content"),
    [(".m2/settings.xml", "<settings><password>hunter2"), ("jgo.conf", "a = //me:hunter2@b")],
)
def test_damaged_settings_are_named_and_not_quoted(repository, home, name, content):
    (home / name).write_text(content)
    with pytest.raises(ValueError, match=f"{name} cannot be read") as caught:
        resolve("demo:lib:1")
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
