"""A company's mirror, login and proxy apply to coordinates, as they do in mvn."""

import shutil
import ssl
import traceback

import pytest

import pybridge
from pybridge._jvm import jdks
from tests import support

from .maven_repository import basic, mirror, names, resolve, write_settings

pytest_plugins = ["tests.jvm.maven_repository"]

# What mvn 3.8.7 made of "master key", and then of "hunter2".
MASTER = "{nbwuWoDM2P0H5G9CK71+xo/pasWMn1viViBplG4tgkA=}"
ENCRYPTED = "{5O99DUhfW2sHqwZbpPAXH9yvJUOGhmZgE98TnUy4ruk=}"


def server(password, name="corp"):
    login = f"<id>{name}</id><username>reader</username><password>{password}</password>"
    return f"<servers><server>{login}</server></servers>"


def use(repository):
    repository.publish("lib")
    (jar,) = resolve("demo:lib:1")
    assert any(request.endswith(jar.name) for request in repository.requests)
    return jar


def profile(name, repository, activation="", policy=""):
    one = f"<repository><id>{name}</id><url>{repository.url}</url>{policy}</repository>"
    parts = f"<activation>{activation}</activation><repositories>{one}</repositories>"
    return f"<profile><id>{name}</id>{parts}</profile>"


@pytest.mark.slow
def test_an_encrypted_password_logs_in_to_a_mirror(repository, home, monkeypatch):
    repository.demands["Authorization"] = basic("reader:hunter2")
    monkeypatch.setenv("MIRROR", repository.url)
    local = "<localRepository>${user.home}/jars</localRepository>"
    write_settings(local + mirror("${env.MIRROR}", "central") + server(f"Until May {ENCRYPTED}"))
    security = f"<settingsSecurity><master>{MASTER}</master></settingsSecurity>"
    (home / ".m2/settings-security.xml").write_text(security)
    assert use(repository) == home / "jars/demo/lib/1/lib-1.jar"


@pytest.mark.slow
def test_a_header_token_logs_in_to_the_installations_mirror(serve, home):
    repository = serve()
    repository.demands["Private-Token"] = "hunter2"
    write_settings(mirror(repository.url), home / "conf/settings.xml")
    header = "<httpHeaders><property><name>Private-Token</name><value>hunter2</value></property>"
    configuration = f"<configuration>{header}</httpHeaders></configuration>"
    write_settings(f"<servers><server><id>corp</id>{configuration}</server></servers>")
    use(repository)


@pytest.mark.slow
@pytest.mark.parametrize("told_by", ["settings", "environment"])
def test_requests_go_through_a_proxy_with_its_login(repository, serve, monkeypatch, told_by):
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("proxies", "options", "no_proxy", "expected"),
    [
        ("", "", "127.0.0.1", "direct"),
        ("", "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={} -Dhttp.nonProxyHosts=", "", "named"),
        ("<active>false</active>", "", "", "shell"),
        ("<nonProxyHosts>x|127.*</nonProxyHosts>", "", "", "direct"),
    ],
)
def test_a_named_proxy_beats_the_shells(serve, monkeypatch, proxies, options, no_proxy, expected):
    servers = {name: serve() for name in ("direct", "named", "shell")}
    port = servers["named"].server_port
    one = f"<proxies><proxy><host>127.0.0.1</host><port>{port}</port>{proxies}</proxy></proxies>"
    write_settings(mirror(servers["direct"].url) + (one if proxies else ""))
    monkeypatch.setenv("MAVEN_OPTS", options.format(port))
    monkeypatch.setenv("http_proxy", servers["shell"].url)
    monkeypatch.setenv("no_proxy", no_proxy)
    use(servers[expected])
    assert [name for name, one in servers.items() if one.requests] == [expected]


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_settings_are_read_in_any_declared_encoding(repository, home, encoding):
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    local = f"<localRepository>\n  {home}/仓库\n</localRepository>"
    xml = f"{declaration}<!-- Ours --><settings>{local}{mirror(repository.url)}</settings>"
    write_settings("").write_text(xml, encoding)
    assert use(repository) == home / "仓库/demo/lib/1/lib-1.jar"


@pytest.mark.slow
def test_changed_settings_and_their_variables_apply_at_once(repository, home, monkeypatch):
    use(repository)
    write_settings(mirror(repository.url) + "<localRepository>${env.JARS}</localRepository>")
    for name in "a", "b":
        monkeypatch.setenv("JARS", str(home / name))
        assert resolve("demo:lib:1") == [home / name / "demo/lib/1/lib-1.jar"]


@pytest.mark.slow
def test_a_login_from_netrc_is_used(repository, home):
    repository.demands["Authorization"] = basic("reader:hunter2")
    (home / ".netrc").write_text("machine 127.0.0.1 login reader password hunter2")
    (home / ".netrc").chmod(0o600)
    use(repository)


@pytest.mark.slow
def test_a_mirrors_login_never_goes_to_an_inactive_profile(repository, serve):
    idle = serve()
    idle.publish("lib")
    unset = "<property><name>env.NOT_SET</name></property>"
    profiles = f"<profiles>{profile('corp', idle, unset)}</profiles>"
    write_settings(mirror(repository.url, "central") + server("hunter2") + profiles)
    with pytest.raises(pybridge.BridgeError, match="Could not find"):
        resolve("demo:lib:1")
    assert idle.requests == []


@pytest.mark.slow
def test_a_blocked_mirror_is_obeyed(repository):
    repository.publish("lib")
    write_settings(mirror(repository.url).replace("</url>", "</url><blocked>true</blocked>"))
    with pytest.raises(pybridge.BridgeError, match="Blocked mirror.*not blocked"):
        resolve("demo:lib:1")
    assert repository.requests == []


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("mvn"), reason="Maven is not installed")
@pytest.mark.filterwarnings("ignore:.*does not match its published checksum")
@pytest.mark.parametrize(
    ("options", "found"),
    [
        ("", False),
        ("-P lax -Pother", True),
        ("--activate-profiles other,+lax", True),
        ("-D chosen", True),
        ("--define chosen=false", False),
        ("-Dchosen -P !lax", False),
        ("-Plax -C", False),
        ("-Pstrict", False),
        ("-Pstrict --lax-checksums", True),
    ],
)
def test_profiles_properties_and_checksums_act_as_in_mvn(serve, home, monkeypatch, options, found):
    central, own = serve(), serve()
    own.publish("lib", packaging="pom")
    own.files["/demo/lib/1/lib-1.pom"] += b"<!-- Altered -->"
    chosen = "<property><name>chosen</name><value>true</value></property>"
    strict = "<releases><checksumPolicy>fail</checksumPolicy></releases>"
    profiles = profile("lax", own, chosen) + profile("strict", own, policy=strict)
    file = write_settings(f"{mirror(central.url, 'central')}<profiles>{profiles}</profiles>")

    # To read its parent's POM, mvn needs no plugin.
    parent = "<groupId>demo</groupId><artifactId>lib</artifactId><version>1</version>"
    (home / "pom.xml").write_text(
        f"<project><modelVersion>4.0.0</modelVersion><parent>{parent}</parent>"
        "<artifactId>app</artifactId></project>"
    )
    mvn = ["mvn", "-s", file, "-gs", file, f"-Dmaven.repo.local={home}/mvn", *options.split()]
    assert (support.run([*mvn, "validate"], cwd=home, status=None).returncode == 0) == found

    monkeypatch.setenv("MAVEN_ARGS", options)
    if found:
        assert resolve("demo:lib:1") == []
    else:
        with pytest.raises(pybridge.BridgeError, match="demo:lib"):
            resolve("demo:lib:1")


@pytest.mark.slow
@pytest.mark.parametrize("known_to", ["Python", "Java"])
def test_a_certificate_known_to_python_or_java_is_trusted(serve, home, monkeypatch, known_to):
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
def test_offline_mode_makes_no_request_and_says_why(repository, home, monkeypatch):
    repository.publish("lib")
    file = write_settings(f"<offline>true</offline>{mirror(repository.url)}", home / "other.xml")
    monkeypatch.setenv("MAVEN_ARGS", f"-B -s {file}")
    with pytest.raises(pybridge.BridgeError, match="offline mode.*other.xml"):
        resolve("demo:lib:1")
    assert repository.requests == []


@pytest.mark.slow
def test_jgos_repositories_and_cache_are_used(serve, home, monkeypatch):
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
@pytest.mark.parametrize(
    ("password", "advice"),
    [("hunter2", "401.*Check the login"), (ENCRYPTED, "could not be decrypted .server: corp")],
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


@pytest.mark.parametrize("options", ["--no-such-option", "-s gone.xml"])
def test_wrong_options_are_named(repository, monkeypatch, options):
    monkeypatch.setenv("MAVEN_ARGS", options)
    with pytest.raises(ValueError, match=f"MAVEN_ARGS.*{options.split()[-1]}"):
        resolve("demo:lib:1")
