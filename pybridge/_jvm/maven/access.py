"""What reaching a repository needs from a running JVM: its cipher, and whom it trusts."""

import base64
import hashlib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import jpype
from jpype import JClass

from ..._errors import BridgeError
from . import pinned
from .settings import Settings


@contextmanager
def logins(settings: Settings) -> Iterator[None]:
    """Decrypts the settings' passwords. An error within says which of them could not be."""
    undecrypted = settings.decrypt_passwords(_decrypt)
    try:
        yield
    except Exception as error:
        if not undecrypted:
            raise
        raise BridgeError(
            f"{error if isinstance(error, BridgeError) else repr(error)} The password of "
            f"{', '.join(undecrypted)} could not be decrypted: check the master password in "
            "~/.m2/settings-security.xml."
        ) from error


def java_authorities() -> list[Any]:
    managers = JClass("javax.net.ssl.TrustManagerFactory").getInstance("PKIX")
    managers.init(JClass("java.security.KeyStore") @ None)
    return list(managers.getTrustManagers()[0].getAcceptedIssuers())


def trust() -> ssl.SSLContext:
    """Trusts Java's authorities and Python's: a company's may be known to only one."""
    tls = pinned.python_trust()
    for certificate in java_authorities():
        with suppress(ssl.SSLError):
            tls.load_verify_locations(cadata=bytes(certificate.getEncoded()))
    return tls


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
