"""What a response's headers say."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz

from scrapy.http import Headers, Response

_RESET_HEADER = re.compile(rb"((?:X-)?Rate-?Limit-(?:\w+-)?)Reset(?:-After|(-\w+))?", re.I)
_IS_ZERO = re.compile(r"(?:0(?:\.\d*)?|-\d+)(?![\d.])").match
_EARLIEST_UNIX_TIME = 1e9


def header(headers: Headers, name: bytes) -> str:
    """Its last value as text; empty if there is none."""
    value = headers.get(name)
    return value.decode(errors="replace") if value else ""


def media_type(headers: Headers) -> str:
    return header(headers, b"Content-Type").partition(";")[0].strip().lower()


def announced_size(headers: Headers) -> int | None:
    length = headers.get(b"Content-Length")
    return int(length) if length and length.isdigit() and len(length) < 20 else None


def retry_after(response: Response) -> float:
    """The seconds that the answer asks us to wait: by Retry-After on an error, or since a rate limit is used up."""
    headers = response.headers
    if response.status >= 400 and (text := header(headers, b"Retry-After").strip()):
        return _seconds_until(text, headers)
    if not any(b"limit" in name.lower() for name in headers):
        return 0
    waits = [
        _seconds_until(reset, headers)
        for remaining, reset in _rate_limits(headers)
        if _IS_ZERO(remaining) or (response.status == 429 and not remaining)
    ]
    return max(waits, default=0)


def _rate_limits(headers: Headers) -> Iterator[tuple[str, str]]:
    """What remains of each limit, and when it is reset. Either is empty where the server does not say."""
    for name in headers:
        if found := _RESET_HEADER.fullmatch(name):
            family, window = found.groups(b"")
            yield header(headers, family + b"Remaining" + window).strip(), header(headers, name).strip()
    # The IETF's drafts: `limit=100, remaining=0, reset=30`, and later a list of `"policy";r=0;t=30`.
    text = b",".join(headers.getlist(b"RateLimit")).decode(errors="replace")
    for policy in [text] if "remaining" in text else text.split(","):
        values = dict(re.findall(r"(\w+)=([\d.]+)", policy))
        yield values.get("remaining") or values.get("r", ""), values.get("reset") or values.get("t", "")


def _seconds_until(text: str, headers: Headers) -> float:
    """Of seconds, a Unix time in seconds or milliseconds, or a date. A moment is measured by the server's clock."""
    moment = None
    if re.fullmatch(r"[0-9]{1,15}(\.[0-9]*)?s?", text):
        number = float(text.removesuffix("s"))
        if number < _EARLIEST_UNIX_TIME:
            return number
        moment = number if number < 1000 * _EARLIEST_UNIX_TIME else number / 1000
    elif text and not (moment := http_time(text)):
        with suppress(ValueError):
            parsed = datetime.fromisoformat(text)
            moment = parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    return max(0, moment - (http_time(header(headers, b"Date")) or time.time())) if moment else 0


def http_time(text: str) -> float | None:
    """A date without a zone is in GMT."""
    try:
        parts = parsedate_tz(text)
        return parts and mktime_tz((*parts[:9], parts[9] or 0))
    except (ValueError, OverflowError):
        return None
