"""Completes a server's chain of certificates by their Authority Information Access (RFC 5280, 4.2.2.1)."""

import logging
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from OpenSSL.crypto import X509, X509Store, X509StoreContext, X509StoreContextError
from scrapy.exceptions import IgnoreRequest

from crawler import urls
from crawler.errors import PageError

_MOST_FETCHES = 5

logger = logging.getLogger(__name__)


async def missing_issuers(host: str, certificate: bytes, fetch: Callable[[str], Awaitable[bytes]]) -> str:
    """The intermediates, as PEM, that lead from a certificate to a trusted authority. Empty where none do.

    Anyone can have written what is fetched, so only the links of a chain that has been verified are given.
    """
    if not (found := _certificates_in(certificate)):
        return ""
    addresses = _issuer_urls(found[0])
    for index in range(_MOST_FETCHES):
        if index == len(addresses):
            break
        try:
            fetched = _certificates_in(await fetch(addresses[index]))
        except (PageError, IgnoreRequest) as error:
            logger.warning("The intermediate certificate at %s cannot be had: %s", addresses[index], error)
            continue
        found += fetched
        if chain := _verified_chain(found[0], found[1:]):
            logger.info("%s leaves out its intermediate certificate, which was fetched", host)
            return "".join(link.public_bytes(Encoding.PEM).decode() for link in chain[1:-1])
        addresses += [url for each in fetched for url in _issuer_urls(each) if url not in addresses]
    return ""


def _certificates_in(data: bytes) -> list[x509.Certificate]:
    """Authorities publish DER, PEM and PKCS #7."""
    with suppress(ValueError, x509.InvalidVersion):
        return [x509.load_der_x509_certificate(data)]
    for load in (x509.load_pem_x509_certificates, pkcs7.load_der_pkcs7_certificates):
        with suppress(ValueError, x509.InvalidVersion):
            return load(data)
    return []


def _issuer_urls(certificate: x509.Certificate) -> list[str]:
    try:
        access = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
    except (x509.ExtensionNotFound, x509.DuplicateExtension, ValueError):
        return []
    places = [each.access_location for each in access if each.access_method == x509.OID_CA_ISSUERS]
    named = [place.value for place in places if isinstance(place, x509.UniformResourceIdentifier)]
    return list(filter(None, map(urls.from_user, named)))


def _verified_chain(leaf: x509.Certificate, untrusted: list[x509.Certificate]) -> list[x509.Certificate]:
    authorities = X509Store()
    paths = ssl.get_default_verify_paths()
    if paths.cafile or paths.capath:
        authorities.load_locations(paths.cafile, paths.capath)
    check = X509StoreContext(authorities, X509.from_cryptography(leaf), list(map(X509.from_cryptography, untrusted)))
    try:
        return [link.to_cryptography() for link in check.get_verified_chain()]
    except X509StoreContextError:
        return []
