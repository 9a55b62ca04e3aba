"""A Maven repository on loopback, and a user who has no Maven settings yet.

It is both imported and a plugin, hence PYTEST_DONT_REWRITE.
"""

import base64
import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from pybridge._jvm.classpath import entries


class Repository(ThreadingHTTPServer):
    """Serves the artifacts of the group "demo". It answers as a proxy for them too."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/"
        self.files = {}
        self.requests = []
        self.cut_short = set()
        self.statuses = {}
        #: Each is answered once with that status, or for None by hanging up.
        self.hiccups = {}
        #: The headers that a request must have.
        self.demands = {}
        self._versions = {}
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def publish(self, name, *dependencies, version="1", packaging="jar", classifier="", more=""):
        """Each dependency is (name, version, more XML). Returns the jar's path on the server."""
        listed = "".join(
            f"<dependency><groupId>demo</groupId><artifactId>{other}</artifactId>"
            f"<version>{wanted}</version>{extra}</dependency>"
            for other, wanted, extra in dependencies
        )
        stem = f"/demo/{name}/{version}/{name}-{version}"
        self.add(
            f"{stem}.pom",
            "<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId>"
            f"<artifactId>{name}</artifactId><version>{version}</version>"
            f"<packaging>{packaging}</packaging><dependencies>{listed}</dependencies>{more}"
            "</project>".encode(),
        )
        self._versions[name] = self._versions.get(name, "") + f"<version>{version}</version>"
        listing = f"<metadata><versioning><versions>{self._versions[name]}</versions></versioning>"
        self.add(f"/demo/{name}/maven-metadata.xml", f"{listing}</metadata>".encode())
        path = f"{stem}-{classifier}.jar" if classifier else f"{stem}.jar"
        if packaging == "jar":
            with zipfile.ZipFile(content := io.BytesIO(), "w") as jar:
                jar.writestr(f"{name}.txt", name * 20_000)
            self.add(path, content.getvalue())
        return path

    def add(self, path, content):
        self.files[path] = content
        self.files[f"{path}.sha1"] = hashlib.sha1(content).hexdigest().encode()

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, urlsplit(self.path).path
        server.requests.append(self.path)
        for name, value in server.demands.items():
            if self.headers[name] != value:
                proxy = name.startswith("Proxy")
                self.send_response(407 if proxy else 401)
                self.send_header(f"{'Proxy' if proxy else 'WWW'}-Authenticate", 'Basic realm="x"')
                self.send_header("Content-Length", "0")
                self.end_headers()
                return
        if path in server.hiccups:
            if status := server.hiccups.pop(path):
                self.send_error(status)
            return
        if path in server.statuses or path not in server.files:
            self.send_error(server.statuses.get(path, 404))
            return
        content = server.files[path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if path in server.cut_short else content)

    def log_message(self, *args):
        pass


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def resolve(*coordinates):
    return entries.resolve(entries.parse(coordinates))


def names(*coordinates):
    return [jar.name for jar in resolve(*coordinates)]


def write_settings(xml, file=None):
    file = file or Path.home() / ".m2" / "settings.xml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f'<settings xmlns="http://maven.apache.org/SETTINGS/1.2.0">{xml}</settings>')
    return file


def mirror(url, of="*"):
    one = f"<id>corp</id><mirrorOf>{of}</mirrorOf><url>{url}</url>"
    return f"<mirrors><mirror>{one}</mirror></mirrors>"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in "HOME", "MAVEN_HOME", "XDG_CONFIG_HOME":
        monkeypatch.setenv(name, str(tmp_path))
    for name in "M2_REPO", "MAVEN_OPTS", "MAVEN_ARGS", "NETRC":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path


@pytest.fixture
def serve(home):
    servers = []
    yield lambda **options: servers.append(Repository(**options)) or servers[-1]
    for server in servers:
        server.stop()


@pytest.fixture
def repository(serve):
    """The mirror of every repository."""
    server = serve()
    write_settings(mirror(server.url))
    return server
