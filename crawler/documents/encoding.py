"""Settles a page's encoding when its bytes, its header and its meta tag disagree."""

import codecs
import re
from functools import cache, lru_cache

import turbohtml
from turbohtml.detect import Detection, detect
from w3lib.encoding import read_bom

from crawler import urls
from crawler.documents.formats import unfolded

_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([^\s"';,]+)""", re.I)
_MARKUP_START = re.compile(rb"\s*<(?!\?xml)")
_XML_LABEL = re.compile(rb"""\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_PYTHON_CODECS = {
    "big5": "big5hkscs", "shift_jis": "cp932", "euc-kr": "cp949", "windows-874": "cp874", "iso-8859-8-i": "iso8859-8",
    "x-mac-cyrillic": "mac-cyrillic", "x-user-defined": "cp1252", "replacement": "utf-8",
}  # fmt: skip
"""Where Python's codec of the same name is narrower than the web's, or missing."""
_ASCII = bytes(range(128))
_REPLACEMENT = "\ufffd"
_PRESCAN_BYTES = 256 * 1024
_LATIN_1 = "windows-1252"


def choose_encoding(body: bytes, content_type: str = "", url: str | None = None) -> str:
    """A lower-case WHATWG encoding name."""
    if marked := read_bom(body)[0]:
        return "utf-8" if marked == "utf-8" else "utf-16le" if marked.endswith("le") else "utf-16be"
    body = unfolded(body)
    is_ascii = body.isascii()
    if not is_ascii and _is_utf8(body):
        return "utf-8"
    header = _CHARSET.search(content_type)
    named = [resolve_label(header[1]) if header else None]
    if is_ascii and named[0] == "utf-8":
        return "utf-8"
    named.append(_declared(body))
    # Latin-1 is many servers' default, and decodes anything, so it is believed last.
    labels = sorted((label for label in named if label and _can_be(label, body)), key=_LATIN_1.__eq__)
    for label in labels:
        if is_ascii or _fits(body, label, url):
            return label
    if is_ascii and "html" in content_type and _MARKUP_START.match(body):
        return _LATIN_1  # the text is the same either way, but this is what a browser sends its queries and forms in
    return "utf-8" if is_ascii and b"\x1b$" not in body else _detected(body, url)


@lru_cache(maxsize=256)
def resolve_label(label: str) -> str | None:
    """The lower-case WHATWG name of the encoding that a label such as `latin1` stands for."""
    try:
        return (turbohtml.parse(b"", encoding=label).encoding or "").lower() or None
    except (LookupError, ValueError):
        return None


def decode(body: bytes, encoding: str) -> str:
    """As a browser decodes it, by the codecs that turbohtml registers."""
    return body.decode(f"whatwg-{resolve_label(encoding) or 'utf-8'}")


@cache
def query_codec(encoding: str) -> str:
    """The Python codec in which a browser would send a query or form from a page in this encoding."""
    return "utf-8" if encoding.startswith("utf-") else codecs.lookup(_PYTHON_CODECS.get(encoding, encoding)).name


def _declared(body: bytes) -> str | None:
    """By the first meta tag that names an encoding, however late, or else by an XML declaration."""
    if b"charset" in body[:1024] or b"charset" in body[:_PRESCAN_BYTES].lower():
        tokenizer = turbohtml.Tokenizer()
        for start in range(0, min(len(body), _PRESCAN_BYTES), 512):
            for token in tokenizer.feed(body[start : start + 512].decode("latin-1")):
                if token.tag == "meta" and (label := _meta_label(dict(reversed(token.attrs or ())))):
                    return _LATIN_1 if label == "x-user-defined" else "utf-8" if label.startswith("utf-") else label
    in_xml = _XML_LABEL.match(body)
    return resolve_label(in_xml[1].decode()) if in_xml else None


def _meta_label(attributes: dict[str, str | None]) -> str | None:
    label = attributes.get("charset")
    if label is None and (attributes.get("http-equiv") or "").lower() == "content-type":
        found = _CHARSET.search(attributes.get("content") or "")
        label = found[1] if found else None
    return resolve_label(label) if label else None


def _detected(body: bytes, url: str | None) -> str:
    """By its bytes and its country alone: the detector would believe a meta tag that was just found wrong."""
    suffix = urls.host(url).rpartition(".")[2] if url else ""
    options = Detection(tld=suffix if re.fullmatch("[a-z][a-z0-9-]*", suffix) else None)
    return (detect(body.replace(b"<", b" "), options).encoding or "utf-8").lower()


def _can_be(label: str, body: bytes) -> bool:
    return b"\0" in body[:200] if label.startswith("utf-16") else label != "replacement"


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
    detected = _detected(text.replace(_REPLACEMENT, "").encode(codec, "ignore"), url)
    return query_codec(detected) == codec.replace("gb18030", "gbk")
