"""What a downloaded file is called."""

import mimetypes
import re
from email.message import Message
from email.utils import collapse_rfc2231_value
from urllib.parse import unquote

from scrapy.http import Headers

from crawler import urls
from crawler.downloader.headers import header, media_type
from crawler.secrets import Secrets

_ENDING = re.compile(r"(?:\.tar)?\.(?=\d*[a-z])[a-z0-9]{1,8}$", re.I)
_SCRIPT_ENDINGS = (".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi", ".do", ".action", ".cfm")


def _given_name(disposition: str) -> str:
    """By the mail parser, which like a browser takes a name that lacks its quotes."""
    message = Message()
    message["Content-Disposition"] = disposition
    names = [value for key, value in message.get_params([], "Content-Disposition") if key == "filename"]
    return unquote(collapse_rfc2231_value(names[-1])) if names else ""  # `filename*` comes last


def name_of(url: str, headers: Headers, secrets: Secrets) -> tuple[str, str]:
    """A name that is safe on any system, and its ending."""
    given = _given_name(header(headers, b"Content-Disposition")) or unquote(urls.path(url))
    name = re.split(r"[/\\]", secrets.hide(given).rstrip("/"))[-1]
    found = _ENDING.search(name)
    ending = found[0].lower() if found and found[0].lower() not in _SCRIPT_ENDINGS else ""
    stem = re.sub(r"[^\w-]+", "_", name[: found.start()] if found else name).strip("_-")
    stem = stem.encode(errors="ignore")[:80].decode(errors="ignore")
    return stem or "file", ending or mimetypes.guess_extension(media_type(headers)) or ".bin"
