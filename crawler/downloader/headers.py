"""What a response's headers say."""

import time
from email.utils import mktime_tz, parsedate_tz

from scrapy.http import Headers, Response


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
    """The seconds that the answer asks for. A date is measured against the server's own clock."""
    text = header(response.headers, b"Retry-After").strip()
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    until = http_time(text) if text else None
    return max(0, until - (http_time(header(response.headers, b"Date")) or time.time())) if until else 0


def http_time(text: str) -> float | None:
    """A date without a zone is in GMT."""
    try:
        parts = parsedate_tz(text)
        return parts and mktime_tz((*parts[:9], parts[9] or 0))
    except (ValueError, OverflowError):
        return None
