"""TLS as Chromium accepts it."""

import ssl
from functools import cache

from crawler.errors import PageError

# Python's default lacks RSA key exchange and CBC with SHA-1, and refuses the 1,024-bit keys of old servers.
_CIPHERS = (
    "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA:AES256-SHA:DHE+AES"
    ":!AESCCM:!aNULL:!PSK:@SECLEVEL=1"
)
_LEGACY_SERVER_CONNECT = 0x4
"""Named in `ssl` from Python 3.12 on."""
_NO_ISSUER = ("unable to get local issuer certificate", "unable to verify the first certificate")


@cache
def tls_context(verifies: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.options |= _LEGACY_SERVER_CONNECT
    context.set_ciphers(_CIPHERS)
    context.set_alpn_protocols(["http/1.1"])
    if verifies:
        context.load_default_certs()
    else:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def untrusted(host: str, cause: str) -> PageError:
    if cause in _NO_ISSUER:
        return PageError(
            f"the certificate of {host} is not trusted: the server leaves out its intermediate certificate (which a "
            "browser fetches by itself), or its authority is private. Put the missing certificates in the file "
            "that SSL_CERT_FILE names, or set http.verify_tls: false"
        )
    return PageError(f"the certificate of {host} is not trusted ({cause}); http.verify_tls: false accepts it")
