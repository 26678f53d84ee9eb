"""TLS as Chromium accepts it."""

import ssl
from functools import lru_cache
from typing import Any

from crawler.errors import PageError

# Python's default lacks RSA key exchange and CBC with SHA-1, and refuses the 1,024-bit keys of old servers.
_CIPHERS = (
    "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA:AES256-SHA:DHE+AES"
    ":!AESCCM:!aNULL:!PSK:@SECLEVEL=1"
)
LARGEST_CERTIFICATE = 256 * 1024
_LEGACY_SERVER_CONNECT = 0x4
"""Named in `ssl` from Python 3.12 on."""
_NO_ISSUER = ("unable to get local issuer certificate", "unable to verify the first certificate")


class UntrustedError(PageError):
    """The server's certificate could not be verified."""

    certificate = b""
    """As DER, once the handler has looked at it."""

    def __init__(self, host: str, cause: str) -> None:
        if cause in _NO_ISSUER:
            cause = "its authority is private, or its intermediate certificate is left out and cannot be fetched"
        mend = "add what is missing to the file that SSL_CERT_FILE names, or set http.verify_tls: false"
        super().__init__(f"the certificate of {host} is not trusted ({cause}); {mend}")


@lru_cache(maxsize=64)
def tls_context(verifies: bool, issuers: str = "") -> ssl.SSLContext:
    """`issuers` are intermediate certificates, as PEM, that the server leaves out."""
    context = _configured(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), verifies)
    if issuers:
        context.load_verify_locations(cadata=issuers)
    return context


def peeking_context(host: str, seen: list[bytes]) -> ssl.SSLContext:
    """One that puts the host's certificate into `seen`, and then fails the handshake, so that nothing is sent."""

    class Connection(ssl.SSLObject):
        def do_handshake(self) -> None:
            super().do_handshake()
            seen.append(self.getpeercert(binary_form=True) or b"")
            raise ssl.SSLError(0, "only the certificate was wanted")

    class Context(ssl.SSLContext):
        sslobject_class = Connection

        def wrap_bio(self, *args: Any, **options: Any) -> ssl.SSLObject:
            if options.get("server_hostname") == host.strip("[]").rstrip("."):
                return super().wrap_bio(*args, **options)
            return tls_context(True).wrap_bio(*args, **options)  # a proxy, which gets its password

    return _configured(Context(ssl.PROTOCOL_TLS_CLIENT), verifies=False)


def _configured(context: ssl.SSLContext, verifies: bool) -> ssl.SSLContext:
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.options |= _LEGACY_SERVER_CONNECT
    context.set_ciphers(_CIPHERS)
    context.set_alpn_protocols(["http/1.1"])
    if verifies:
        context.load_default_certs()
    else:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
