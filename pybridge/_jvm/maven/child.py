"""The process in which Maven's resolver runs: its JVM, whom it trusts, and what it reports.

JPype drives the resolver, so that neither building pybridge nor using it needs Maven's jars and a
compiler together.
"""

import base64
import hashlib
import json
import os
import ssl
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import jpype
from jpype import JClass

from ..._errors import BridgeError
from .. import jdks, launch_options
from . import resolver_jars
from .resolver import Resolver
from .settings import Settings

_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def main() -> None:
    request = json.loads(os.environ["PYBRIDGE_RESOLVE"])
    settings = Settings()
    undecrypted: list[str] = []
    try:
        _start_jvm(request["jvm"], settings)
        undecrypted = settings.decrypt_passwords(_decrypt)
        with tempfile.TemporaryDirectory() as folder:
            tls = _share_trust(Path(folder, "trusted.jks"))
            for jar in resolver_jars.obtain(settings, tls, _fetched):
                jpype.addClassPath(jar)
            answer = Resolver(settings, _fetched).resolve(request["coordinates"])
    except Exception as error:
        message = str(error) if isinstance(error, BridgeError) else repr(error)
        if undecrypted:
            message += (
                f" The password of {', '.join(undecrypted)} could not be decrypted: check the "
                "master password in ~/.m2/settings-security.xml."
            )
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


def _decrypt(sealed: str, password: str) -> str | None:
    """Undoes ``mvn --encrypt-password``: 8 bytes of salt, a count of padding, AES, the padding."""
    with suppress(ValueError, IndexError, jpype.JException):
        data = base64.b64decode(sealed)
        secret = hashlib.sha256(password.encode() + data[:8]).digest()
        cipher = JClass("javax.crypto.Cipher").getInstance("AES/CBC/PKCS5Padding")
        key = JClass("javax.crypto.spec.SecretKeySpec")(secret[:16], "AES")
        start = JClass("javax.crypto.spec.IvParameterSpec")(secret[16:])
        cipher.init(cipher.DECRYPT_MODE, key, start)
        return bytes(cipher.doFinal(data[9 : len(data) - data[8]])).decode()
    return None


def _share_trust(file: Path) -> ssl.SSLContext:
    """Has Python and Java trust the same authorities: a company's may be known to only one."""
    tls = ssl.create_default_context()
    # Java accepts the authorities of many company proxies, which this flag refuses.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    for bundle in filter(None, map(os.environ.get, _BUNDLE_VARIABLES)):
        with suppress(OSError):
            tls.load_verify_locations(bundle)
    managers = JClass("javax.net.ssl.TrustManagerFactory").getInstance("PKIX")
    managers.init(JClass("java.security.KeyStore") @ None)
    trusted: list[Any] = list(managers.getTrustManagers()[0].getAcceptedIssuers())
    known = {bytes(certificate.getEncoded()) for certificate in trusted}
    reader = JClass("java.security.cert.CertificateFactory").getInstance("X.509")
    for encoded in set(tls.get_ca_certs(binary_form=True)) - known:
        with suppress(jpype.JException):
            trusted.append(
                reader.generateCertificate(JClass("java.io.ByteArrayInputStream")(encoded))
            )
    for encoded in known:
        with suppress(ssl.SSLError):
            tls.load_verify_locations(cadata=encoded)

    store = JClass("java.security.KeyStore").getInstance("JKS")
    store.load(None, None)
    for number, certificate in enumerate(trusted):
        store.setCertificateEntry(str(number), certificate)
    with JClass("java.io.FileOutputStream")(str(file)) as output:
        store.store(output, jpype.JString("public").toCharArray())
    for name, value in ("", str(file)), ("Type", "JKS"), ("Password", "public"):
        JClass("java.lang.System").setProperty(f"javax.net.ssl.trustStore{name}", value)
    return tls
