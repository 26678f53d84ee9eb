"""URLs as a browser reads them. Every URL in the project has been through `resolve` or `from_user`."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote_plus

from ada_url import join_url, normalize_url

if TYPE_CHECKING:
    from tldextract import ExtractResult

MAX_URL_LENGTH = 65_536
_REMEMBERED_TARGETS = 5000
_WEB = ("http://", "https://")
_HAS_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+-]*:(?!\d+(?:[/?#]|$))")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_IP_ADDRESS = re.compile(r"[\d.]+|\[.*\]")


def resolve(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """The absolute URL, or None for a malformed or non-HTTP one. `encoding` is the page's, for the query."""
    if encoding != "utf-8" and not href.isascii():
        href = _encode_query(href, encoding)
    try:
        url: str = join_url(base, href)
    except ValueError:
        return None
    return url if url.startswith(_WEB) and len(url) <= MAX_URL_LENGTH else None


@lru_cache(maxsize=64)
def _targets_from(directory: str, encoding: str) -> dict[str, str]:
    """The pages of one directory share most of their links, and a link with a path does not depend on the rest."""
    return {}


def resolve_all(base: str, hrefs: Iterable[str], encoding: str = "utf-8") -> list[str]:
    """The distinct targets of a page's links, without fragments."""
    path = base.partition("#")[0].partition("?")[0]
    known = _targets_from(path[: path.rfind("/") + 1], encoding)
    if len(known) > _REMEMBERED_TARGETS:
        known.clear()

    def target(href: str) -> str:
        url = (resolve(base, href, encoding) or "").partition("#")[0]
        if href[:1] > " " and href[0] not in "?#" and (":" not in href or "://" in href):
            known[href] = url
        return url

    cut = dict.fromkeys([href[: href.find("#") + 1] if "#" in href else href for href in hrefs])
    return list(filter(None, dict.fromkeys([known.get(href) or target(href) for href in cut])))


def _encode_query(href: str, encoding: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return quote(match[0].encode(encoding, "xmlcharrefreplace"), safe="")

    address, hash_sign, fragment = href.partition("#")
    path, question_mark, query = address.partition("?")
    return path + question_mark + _NON_ASCII.sub(escape, query) + hash_sign + fragment


def from_user(text: str) -> str | None:
    """A URL as people type it: `example.com/a` is `https://example.com/a`. None if it is no web address."""
    text = text.strip()
    try:
        url: str = normalize_url(text if _HAS_SCHEME.match(text) else "https://" + text.removeprefix("//"))
    except ValueError:
        return None
    return url if url.startswith(_WEB) and len(url) <= MAX_URL_LENGTH and not text.startswith(("/.", "./")) else None


def origin(url: str) -> str:
    """Scheme, host and port, without a user name or password."""
    scheme, _, authority, *_ = url.split("/", 3)
    return f"{scheme}//{authority.rpartition('@')[2]}"


@lru_cache(maxsize=1024)  # several components ask for each request's
def host(url: str) -> str:
    authority = url.split("/", 3)[2].rpartition("@")[2]
    return authority if authority.endswith("]") else authority.rpartition(":")[0] or authority


def path(url: str) -> str:
    return url[url.index("/", 8) :].partition("#")[0].partition("?")[0]


def path_segments(url: str) -> list[str]:
    return [segment for segment in path(url).split("/") if segment]


def without_params(url: str, unwanted: Callable[[str], object]) -> str:
    """The URL without the query parameters whose names are unwanted. The others stay byte for byte."""
    address, hash_sign, fragment = url.partition("#")
    address, _, query = address.partition("?")
    kept = [pair for pair in query.split("&") if not unwanted(unquote_plus(pair.partition("=")[0]))]
    return address + ("?" + "&".join(kept) if any(kept) else "") + hash_sign + fragment


def with_param(url: str, name: str, value: str) -> str:
    """The URL with one query parameter set, in its old place if it had one."""
    address, _, query = url.partition("#")[0].partition("?")
    pairs = query.split("&") if query else []
    for index, pair in enumerate(pairs):
        if unquote_plus(key := pair.partition("=")[0]) == name:
            pairs[index] = f"{key}={quote(value, safe='')}"
            break
    else:
        pairs.append(f"{quote(name, safe='[]')}={quote(value, safe='')}")
    return f"{address}?{'&'.join(pairs)}"


@lru_cache(maxsize=20_000)
def split_host(hostname: str) -> tuple[str, str, str]:
    """Subdomain, name and public suffix: `('shop', 'example', 'co.uk')`. An IP address is a name alone."""
    if "." not in hostname or _IP_ADDRESS.fullmatch(hostname):
        return "", hostname, ""
    parts = _suffix_list()(hostname)
    if parts.suffix:
        return parts.subdomain, parts.domain, parts.suffix
    subdomain, _, name = parts.subdomain.rpartition(".")  # a suffix that is not listed, such as .internal
    return subdomain, name, parts.domain


def registered_domain(hostname: str) -> str:
    return ".".join(part for part in split_host(hostname)[1:] if part)


@cache
def _suffix_list() -> Callable[[str], "ExtractResult"]:
    from tldextract import TLDExtract

    # The bundled list: tldextract would otherwise fetch one, outside any proxy.
    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
