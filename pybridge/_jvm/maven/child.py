"""The process in which Maven's resolver runs: its JVM, its TLS trust, and what it reports.

JPype drives the resolver, so that neither building pybridge nor using it needs Maven's jars and a
compiler together.
"""

import json
import os
import ssl
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

import jpype
from jpype import JClass
from tqdm import tqdm

from ..._errors import BridgeError, BridgeValueError
from .. import jdks, launch_options, libraries
from .resolver import Resolver
from .settings import Settings, redact


def main(screen: TextIO) -> None:
    """Resolves the request's coordinates or, with none, describes the settings."""
    request = json.loads(os.environ["PYBRIDGE_RESOLVE"])
    # It shows only on a terminal, and only if there is a wait.
    bar = tqdm(desc="Fetching jars", unit="B", unit_scale=True, delay=1, disable=None, file=screen)
    answer: dict[str, Any]
    try:
        _start_jvm(request["jvm"])
        settings = Settings()
        if request["coordinates"]:
            with tempfile.TemporaryDirectory() as folder:
                _share_trust(Path(folder, "trusted.jks"))
                answer = Resolver(settings, bar.update).resolve(request["coordinates"])
        else:
            answer = {"description": settings.describe()}
    except Exception as error:
        message = str(error) if isinstance(error, BridgeError) else repr(error)
        answer = {"error": redact(message), "misconfigured": isinstance(error, BridgeValueError)}
    bar.close()
    screen.flush()
    print(f"\nanswer {json.dumps(answer)}\n", end="", flush=True)
    os._exit(0)  # The JVM would wait for the resolver's idle threads.


def _start_jvm(library: str) -> None:
    """Hides the user's options from it: ``Settings`` takes only their properties."""
    hidden = {name: os.environ.pop(name) for name in jdks.OPTION_VARIABLES if name in os.environ}
    options = ["-Xrs", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:TieredStopAtLevel=1"]
    with launch_options.environment():
        jpype.startJVM(*options, jvmpath=library, classpath=[], convertStrings=True, interrupt=True)
    os.environ.update(hidden)
    for jar in libraries.jars("resolver"):
        jpype.addClassPath(jar)


def _share_trust(file: Path) -> None:
    """Has Java trust Python's authorities too: a company's may be known to only one."""
    tls = ssl.create_default_context()
    for bundle in filter(None, map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"))):
        with suppress(OSError):
            tls.load_verify_locations(bundle)
    managers = JClass("javax.net.ssl.TrustManagerFactory").getInstance("PKIX")
    managers.init(JClass("java.security.KeyStore") @ None)
    trusted = list(managers.getTrustManagers()[0].getAcceptedIssuers())
    reader = JClass("java.security.cert.CertificateFactory").getInstance("X.509")
    for der in tls.get_ca_certs(binary_form=True):
        with suppress(jpype.JException):
            trusted.append(reader.generateCertificate(JClass("java.io.ByteArrayInputStream")(der)))
    store = JClass("java.security.KeyStore").getInstance("JKS")
    store.load(None, None)
    for number, certificate in enumerate(trusted):
        store.setCertificateEntry(str(number), certificate)
    with JClass("java.io.FileOutputStream")(str(file)) as output:
        store.store(output, jpype.JString("public").toCharArray())
    for name, value in ("", str(file)), ("Type", "JKS"), ("Password", "public"):
        JClass("java.lang.System").setProperty(f"javax.net.ssl.trustStore{name}", value)
