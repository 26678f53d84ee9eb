"""Settles a page's encoding when its bytes, its header and its meta tag disagree."""

import re
from functools import cache

from frostwork.encoding import autodetect_encoding, bom_encoding, codec_name, declared_encoding, decode, resolve_label

_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([^\s"';,]+)""", re.I)
_HTML_START = re.compile(rb"\s*<(?!\?xml)")
_QUOTED_LABEL = re.compile(rb"(; ?charset=)'([\w-]+)'")
_ASCII = bytes(range(128))
_REPLACEMENT = "\ufffd"
_PRESCAN_BYTES = 256 * 1024
_LATIN_1 = "windows-1252"


def choose_encoding(body: bytes, content_type: str = "", url: str | None = None) -> str:
    """A lower-case WHATWG encoding name."""
    if bom := bom_encoding(body):
        return bom[0].lower()
    is_ascii = body.isascii()
    if not is_ascii and _is_utf8(body):
        return "utf-8"
    header = _CHARSET.search(content_type)
    named = [resolve_label(header[1]) if header else None]
    if is_ascii and named[0] == "UTF-8":
        return "utf-8"
    named.append(_declared(body))
    # Latin-1 is many servers' default, and decodes anything, so it is believed last.
    labels = sorted((label.lower() for label in named if label and _can_be(label, body)), key=_LATIN_1.__eq__)
    for label in labels:
        if is_ascii or _fits(body, label, url):
            return label
    if is_ascii and "html" in content_type and _HTML_START.match(body):
        return _LATIN_1  # the text is the same either way, but this is what a browser sends its queries and forms in
    return autodetect_encoding(body, url=url).lower()


@cache
def query_codec(encoding: str) -> str:
    """The Python codec in which a browser would send a query or form from a page in this encoding."""
    return "utf-8" if encoding.startswith("utf-") else codec_name(encoding) or "utf-8"


def _declared(body: bytes) -> str | None:
    head = body[: body.rfind(b">", 0, _PRESCAN_BYTES) + 1]  # frostwork panics on a body that ends in "<meta"
    if (label := declared_encoding(head)) or b"charset='" not in head:
        return label
    return declared_encoding(_QUOTED_LABEL.sub(rb"\1\2", head))  # and misses content="text/html; charset='gbk'"


def _can_be(label: str, body: bytes) -> bool:
    return b"\0" in body[:200] if label.startswith("UTF-16") else label != "replacement"


def _is_utf8(body: bytes) -> bool:
    """Whether the non-ASCII bytes are UTF-8, but for a stray one."""
    try:
        body.decode()
    except UnicodeDecodeError:
        text = body.decode(errors="replace")
        stray = text.count(_REPLACEMENT) - body.count(_REPLACEMENT.encode())
        sound = len(text) - (len(body) - len(body.translate(None, _ASCII))) - stray
        return sound >= (1 if stray == 1 else 10 * stray)
    return True


def _fits(body: bytes, label: str, url: str | None) -> bool:
    """Whether it decodes cleanly, or does but for a few bytes, without which the detector agrees."""
    text = decode(body, label)
    if label == "utf-8":
        return _REPLACEMENT not in text
    # The last character does not count: a truncated page may end inside one.
    if not (faults := text.count(_REPLACEMENT, 0, -1)):
        return True
    if faults > 1 + (len(text) - len(text.encode("ascii", "ignore"))) // 50:
        return False
    codec = query_codec(label)
    detected = autodetect_encoding(text.replace(_REPLACEMENT, "").encode(codec, "ignore"), url=url)
    return codec_name(detected) == codec.replace("gb18030", "gbk")
