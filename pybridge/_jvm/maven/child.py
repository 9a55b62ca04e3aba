"""The process in which Maven's resolver runs: its JVM, its TLS trust, and what it reports.

JPype drives the resolver, so that neither building pybridge nor using it needs Maven's jars and a
compiler together.
"""

import json
import os
import ssl
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import jpype
from jpype import JClass

from ..._errors import BridgeError
from .. import jdks, launch_options
from . import access, pinned
from .resolver import Resolver
from .settings import Settings


def main() -> None:
    request = json.loads(os.environ["PYBRIDGE_RESOLVE"])
    settings = Settings()
    try:
        _start_jvm(request["jvm"], settings)
        with access.logins(settings), tempfile.TemporaryDirectory() as folder:
            tls = _share_trust(Path(folder, "trusted.jks"))
            for jar in pinned.obtain(pinned.RESOLVER, settings, tls, _fetched):
                jpype.addClassPath(jar)
            answer = Resolver(settings, _fetched).resolve(request["coordinates"])
    except Exception as error:
        message = str(error) if isinstance(error, BridgeError) else repr(error)
        answer = {"error": settings.redact(message)}
    _tell(f"answer {json.dumps(answer)}")
    os._exit(0)  # The JVM would wait for the resolver's idle threads.


def _tell(line: str) -> None:
    sys.stdout.write(f"\n{line}\n")
    sys.stdout.flush()


def _fetched(size: int) -> None:
    _tell(f"fetched {size}")


def _start_jvm(library: str, settings: Settings) -> None:
    """Takes only the properties from the user's options: agents and heaps are for their own JVM."""
    for name in (*jdks.OPTION_VARIABLES, "CLASSPATH"):
        os.environ.pop(name, None)
    options = ["-Xrs", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:TieredStopAtLevel=1"]
    with launch_options.environment():
        jpype.startJVM(*options, jvmpath=library, convertStrings=True, interrupt=True)
    for name, value in settings.properties.items():
        JClass("java.lang.System").setProperty(name, value)


def _share_trust(file: Path) -> ssl.SSLContext:
    """Has Python and Java trust the same authorities: a company's may be known to only one."""
    tls, trusted = access.trust(), access.java_authorities()
    known = {bytes(certificate.getEncoded()) for certificate in trusted}
    reader = JClass("java.security.cert.CertificateFactory").getInstance("X.509")
    for encoded in set(tls.get_ca_certs(binary_form=True)) - known:
        with suppress(jpype.JException):
            trusted.append(
                reader.generateCertificate(JClass("java.io.ByteArrayInputStream")(encoded))
            )

    store = JClass("java.security.KeyStore").getInstance("JKS")
    store.load(None, None)
    for number, certificate in enumerate(trusted):
        store.setCertificateEntry(str(number), certificate)
    with JClass("java.io.FileOutputStream")(str(file)) as output:
        store.store(output, jpype.JString("public").toCharArray())
    for name, value in ("", str(file)), ("Type", "JKS"), ("Password", "public"):
        JClass("java.lang.System").setProperty(f"javax.net.ssl.trustStore{name}", value)
    return tls
