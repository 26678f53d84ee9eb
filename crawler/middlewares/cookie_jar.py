"""Cookies as Chromium keeps and sends them (RFC 6265bis). Python's jar drops many that it keeps.

Names and values are text in Latin-1, so that any bytes go back as they came.
"""

import calendar
import math
import re
import time
from dataclasses import dataclass
from ipaddress import ip_address
from itertools import count

from crawler import urls

_MOST_BYTES = 4096
_LONGEST_ATTRIBUTE = 1024
_MOST_FOR_A_DOMAIN = 180
_LONGEST_LIFE = 400 * 86_400
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_DATE_DELIMITERS = re.compile(r"[\t -/;-@\[-`{-~]+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPACE = " \t"


@dataclass(slots=True)
class Cookie:
    name: str
    value: str
    domain: str
    """With a leading dot where it is for subdomains too."""
    path: str
    expires: float = math.inf
    secure: bool = False
    http_only: bool = False
    age_rank: int = 0

    @property
    def pair(self) -> str:
        return f"{self.name}={self.value}" if self.name else self.value

    def is_for(self, host: str) -> bool:
        return host == self.domain or (self.domain.startswith(".") and f".{host}".endswith(self.domain))

    def covers(self, path: str) -> bool:
        return path == self.path or path.startswith(self.path if self.path.endswith("/") else self.path + "/")


class CookieJar:
    def __init__(self) -> None:
        self._by_site: dict[str, dict[tuple[str, str, str], Cookie]] = {}
        self._ranks = count()

    def set(self, url: str, line: str, server_time: float | None = None) -> None:
        """Takes a Set-Cookie header from that URL. `Expires` is measured against the server's clock."""
        if (cookie := parse_cookie(url, line, server_time)) is None:
            return
        kept = self._by_site.setdefault(_site(urls.host(url)), {})
        if not _is_secure(url) and any(_would_shadow(cookie, other) for other in kept.values()):
            return
        old = kept.pop(key := (cookie.domain, cookie.path, cookie.name), None)
        if cookie.expires > time.time():
            cookie.age_rank = old.age_rank if old and old.value == cookie.value else next(self._ranks)
            kept[key] = cookie
            if len(kept) > _MOST_FOR_A_DOMAIN:
                del kept[next(iter(kept))]

    def of_site(self, host: str) -> list[Cookie]:
        """The live cookies of the host's whole registered domain."""
        now = time.time()
        return [cookie for cookie in self._by_site.get(_site(host), {}).values() if cookie.expires > now]

    def for_url(self, url: str) -> list[Cookie]:
        """In the order in which they are sent."""
        host = urls.host(url)
        path = urls.path(url)
        found = [
            cookie
            for cookie in self.of_site(host)
            if cookie.is_for(host) and cookie.covers(path) and (not cookie.secure or _is_secure(url))
        ]
        return sorted(found, key=lambda cookie: (-len(cookie.path), cookie.age_rank))


def parse_cookie(url: str, line: str, server_time: float | None = None) -> Cookie | None:
    """None for one that Chromium refuses."""
    pair, *rest = line.split(";")
    name, value = (part.strip(_SPACE) for part in (pair.split("=", 1) if "=" in pair else ("", pair)))
    if _CONTROL.search(line) or "\t" in name + value or not 0 < len(name + value) <= _MOST_BYTES:
        return None
    parts = [(key.strip(_SPACE).lower(), text.strip(_SPACE)) for key, _, text in (part.partition("=") for part in rest)]
    attributes = {key: text for key, text in parts if len(text) <= _LONGEST_ATTRIBUTE}
    if (domain := _domain(urls.host(url), attributes.get("domain", ""))) is None:
        return None
    given_path = attributes.get("path", "")
    path = given_path if given_path.startswith("/") else urls.path(url).rpartition("/")[0] or "/"
    expires = _expiry(attributes, server_time)
    cookie = Cookie(name, value, domain, path, expires, "secure" in attributes, "httponly" in attributes)
    needs_secure = attributes.get("samesite", "").lower() == "none" or "partitioned" in attributes
    if (not _is_secure(url) if cookie.secure else needs_secure) or not _keeps_to_prefix(cookie, given_path):
        return None
    return cookie


def _keeps_to_prefix(cookie: Cookie, given_path: str) -> bool:
    name = cookie.name.lower()
    if not name:  # its value would be read as a name
        return "=" not in cookie.value and not cookie.value.lower().startswith(("__secure-", "__host-", "__http-"))
    if name.startswith("__host-") and (cookie.domain.startswith(".") or given_path != "/"):
        return False
    if name.startswith(("__http-", "__host-http-")) and not cookie.http_only:
        return False
    return cookie.secure or not name.startswith(("__secure-", "__host-", "__http-"))


def _domain(host: str, given: str) -> str | None:
    if not given:
        return host
    domain = given.lower().removeprefix(".")
    site = _site(host)
    if "." not in site or _is_address(host) or not urls.split_host(host)[1]:
        return host if domain == host else None
    return f".{domain}" if f".{host}".endswith(f".{domain}") and f".{domain}".endswith(f".{site}") else None


def _expiry(attributes: dict[str, str], server_time: float | None) -> float:
    now = time.time()
    if re.fullmatch(r"[-+]?[0-9]+", seconds := attributes.get("max-age", "")):
        return now + max(-1, min(int(seconds), _LONGEST_LIFE))
    if (moment := _cookie_date(attributes.get("expires", ""))) is None:
        return math.inf
    return now + min(moment - (server_time or now), _LONGEST_LIFE)


def _cookie_date(text: str) -> float | None:
    """Its parts may come in any order, between any punctuation."""
    clock: list[int] = []
    day = month = year = None
    for token in _DATE_DELIMITERS.split(text.lower()):
        if not clock and (found := re.match(r"([0-9]{1,2}):([0-9]{1,2}):([0-9]{1,2})", token)):
            clock = [*map(int, found.groups())]
        elif month is None and token[:3] in _MONTHS:
            month = _MONTHS.index(token[:3]) + 1
        elif ":" not in token and (digits := re.match(r"[0-9]+", token)):
            if day is None and len(token) <= 2:
                day = int(digits[0])
            elif year is None and len(token) <= 5:
                year = int(digits[0])
    if not clock or day is None or month is None or year is None:
        return None
    year = min(year + (2000 if year < 70 else 1900 if year < 100 else 0), 9999)
    if not 1 <= day <= calendar.monthrange(year, month)[1] or clock[0] > 23 or max(clock) > 59:
        return None
    return calendar.timegm((year, month, day, *clock))


def _would_shadow(new: Cookie, kept: Cookie) -> bool:
    """A page without TLS cannot set a secure cookie's name, on that host or on one above or below it."""
    if not (kept.secure and kept.name == new.name and kept.covers(new.path)):
        return False
    one, other = ("." + cookie.domain.lstrip(".") for cookie in (new, kept))
    return one.endswith(other) or other.endswith(one)


def _site(host: str) -> str:
    return urls.registered_domain(host) or host


def _is_address(host: str) -> bool:
    return host.startswith("[") or host.replace(".", "").isdecimal()


def _is_secure(url: str) -> bool:
    """A browser trusts its own machine as it does HTTPS."""
    host = urls.host(url)
    if url.startswith("https:") or f".{host}".endswith(".localhost"):
        return True
    return _is_address(host) and ip_address(host.strip("[]")).is_loopback
