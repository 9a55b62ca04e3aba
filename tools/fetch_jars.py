"""Fetches the pinned jars for the build. It needs only the standard library.

``<set>.sha256`` lists a set as ``sha256sum`` would. With the digests pinned, any repository will
do, and none has to be trusted.
"""

import base64
import hashlib
import http.client
import os
import re
import shutil
import sys
import time
import urllib.request
import zipfile
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parent.parent
PINS = ROOT / "pybridge" / "_jvm" / "maven" / "pins"
SHIPPED = ROOT / "pybridge" / "jars"
SHIPPED_SETS = ("arrow", "parquet", "resolver")
MIRROR = "PYBRIDGE_MAVEN_MIRROR"
CENTRAL = "https://repo.maven.apache.org/maven2"
#: The seconds before each attempt.
PAUSES = (0, 1, 4)


def fetch(name: str) -> list[Path]:
    """Returns a set's jars, and fetches those that are missing or altered."""
    folder = SHIPPED if name in SHIPPED_SETS else ROOT / "build" / "pinned" / name
    folder.mkdir(parents=True, exist_ok=True)
    pins = re.findall(r"^(\w+)  (\S+)$", (PINS / f"{name}.sha256").read_text(), re.M)
    jars = {folder / Path(path).name: (path, digest) for digest, path in pins}
    for jar, (path, digest) in jars.items():
        if not jar.exists() or hashlib.sha256(jar.read_bytes()).hexdigest() != digest:
            print(f"Fetching {jar.name}", file=sys.stderr)
            jar.write_bytes(download(path, digest))
    return list(jars)


def download(path: str, digest: str) -> bytes:
    url = f"{(os.environ.get(MIRROR) or CENTRAL).rstrip('/')}/{path}"
    parts = re.fullmatch(r"(https?://|file://)(?:([^/]*)@)?([^/]*)(/.*)", url)
    if parts is None:
        sys.exit(f"{MIRROR} must be a URL that starts with https://, http:// or file://.")
    scheme, login, host, rest = parts.groups()
    request = urllib.request.Request(scheme + host + rest, headers={"User-Agent": "pybridge"})
    if login:
        # A redirect may lead to another host, which must not get the login.
        token = base64.b64encode(unquote(login).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    for pause in PAUSES:
        time.sleep(pause)
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                content: bytes = response.read()
            if hashlib.sha256(content).hexdigest() == digest:
                return content
            problem = "it does not have its pinned SHA-256"
        except (OSError, http.client.HTTPException) as error:
            problem = str(error)
    sys.exit(
        f"Building pybridge needs {Path(path).name}, and could not get it from {scheme}{host}: "
        f"{problem}. Set {MIRROR} to the URL of a mirror of Maven Central, or install a wheel."
    )


def licenses_of(jar: Path) -> dict[str, bytes]:
    """The jar's own licences and notices by file name, or else those of ``licenses.txt``."""
    with zipfile.ZipFile(jar) as archive:
        pattern = r"(?i)(META-INF/[^/]*(LICENSE|NOTICE)[^/]*|licenses/.+)"
        names = [name for name in archive.namelist() if re.fullmatch(pattern, name)]
        if names:
            return {Path(name).name: archive.read(name) for name in names}
    found = {}
    with zipfile.ZipFile(fetch("licenses")[0]) as standard:
        for line in (ROOT / "tools" / "licenses.txt").read_text().splitlines():
            artifact, *row = map(str.strip, line.split("|"))
            if row and re.match(rf"{re.escape(artifact)}-\d", jar.name):
                work, kind, years, holder = row
                suffix = ".ftl" if holder else ""
                text = standard.read(f"META-INF/licenses/{kind}/license.txt{suffix}").decode()
                text = text.replace("${copyright.years}, ", years and f"{years}, ")
                text = re.sub(r"\$\{.+?\}", holder, text)
                found[f"LICENSE-{work}"] = text.encode()
    return found or sys.exit(f"{jar.name} carries no licence. Add its own to tools/licenses.txt.")


def ensure() -> None:
    """Leaves in the package the jars that it runs on, each with its licences, and no others."""
    jars = {jar for name in SHIPPED_SETS for jar in fetch(name)}
    for stale in {*SHIPPED.glob("*.jar")} - jars:
        stale.unlink()
    # An sdist has them already, and must build with no network.
    folder, stamp = SHIPPED / "licenses", SHIPPED / "licenses" / "jars.txt"
    table = hashlib.sha256((ROOT / "tools" / "licenses.txt").read_bytes()).hexdigest()
    listing = "\n".join([*sorted(jar.name for jar in jars), f"# {table}\n"])
    if not stamp.exists() or stamp.read_text() != listing:
        shutil.rmtree(folder, ignore_errors=True)
        for jar in jars:
            (folder / jar.stem).mkdir(parents=True)
            for name, text in licenses_of(jar).items():
                (folder / jar.stem / name).write_bytes(text)
        stamp.write_text(listing)
