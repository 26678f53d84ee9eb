"""The parts of a URL that differ from visit to visit and do not say which page or file it is."""

import re
from collections.abc import Collection
from typing import Any
from urllib.parse import parse_qsl

from crawler import urls

_SESSION = r"(?:phpsessid|jsessionid|aspsessionid\w*|oscsid|cftoken|cfid|(?:zenid|sessid|force_sid)(?==[^/;?&#]{16}))"
"""A short value under a common name may be a sitting of parliament, so it counts only where it is long."""
_MAY_HAVE_SESSION = re.compile(rf"[?&;]{_SESSION}=|/\([A-Z]\(", re.I)
_SESSION_IN_QUERY = re.compile(rf"[?&]({_SESSION})=", re.I)
_SESSION_IN_PATH = re.compile(rf";{_SESSION}=[^/;?#]*|/\((?:[A-Z]\([\w-]{{20,}}\))+\)(?=/)", re.I)
_COOKIE_VALUE = re.compile(r"(?:^|[\n,] ?)[\w.-]*(?:sess|sid)[\w.-]*=([\w-]{16,})", re.I)
_IS_CLOUD_SIGNATURE = re.compile(r"x-(?:amz|goog)-signature", re.I).fullmatch
_IS_SIGNATURE = re.compile(r"signature|sig|hmac|token|__token__|hash|md5|hm|oh", re.I).fullmatch
_IS_EXPIRY = re.compile(r"expires?|expiry|exp|ex|e|se|oe|policy", re.I).fullmatch
_IS_SIGNER = re.compile(
    r"x-(?:amz|goog)-[\w-]+|awsaccesskeyid|googleaccessid|key-pair-id|is|s[tvpr]|spr|sk(?:oid|tid|[tesv])", re.I
).fullmatch
_URL = re.compile(r"https?://[^/\s]+/\S*")
_NAMES_A_FILE = re.compile(r"\.(?!php|as[hp]x?|jsp|cgi|cfm|do$|action)\w{2,5}$", re.I)


def without_session_id(url: str) -> str:
    if not _MAY_HAVE_SESSION.search(url):
        return url
    names = _SESSION_IN_QUERY.findall(url)
    if "cftoken" not in url.lower():  # ColdFusion's session is the pair
        names = [name for name in names if name.lower() != "cfid"]
    return urls.without_params(_SESSION_IN_PATH.sub("", url), names.__contains__)


def without_signature(url: str) -> str:
    """Only where the path names the file: behind `/download?token=…` the token may be all that does."""
    if "?" not in url:
        return url
    names = [name for name, _ in parse_qsl(url.partition("?")[2])]
    is_signed = any(map(_IS_CLOUD_SIGNATURE, names)) or (
        any(map(_IS_SIGNATURE, names)) and any(map(_IS_EXPIRY, names)) and _NAMES_A_FILE.search(urls.path(url))
    )
    if not is_signed:
        return url
    return urls.without_params(url, lambda name: _IS_SIGNATURE(name) or _IS_EXPIRY(name) or _IS_SIGNER(name))


def stable(url: str) -> str:
    """For telling whether two links are the same. It may not be a URL that the site answers."""
    return without_signature(without_session_id(url))


def stable_in(value: Any) -> Any:
    """`stable` for every URL in a field's value."""
    if isinstance(value, str):
        return stable(value) if _URL.fullmatch(value) else value
    if isinstance(value, dict):
        return {name: stable_in(inner) for name, inner in value.items()}
    return [stable_in(inner) for inner in value] if isinstance(value, list) else value


def session_cookies(set_cookie: str) -> list[str]:
    """The values of an answer's session cookies."""
    return _COOKIE_VALUE.findall(set_cookie)


def without_values(url: str, values: Collection[str]) -> str:
    """Drops a session id of any name, such as `sid`, that a cookie carries as well."""
    names = [name for name, value in parse_qsl(url.partition("#")[0].partition("?")[2]) if value in values]
    return urls.without_params(url, names.__contains__) if names else url
