"""Sends one text to one Apprise URL: as plain text, and no longer than the service takes."""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from crawler.runs.messages import Kind

_URL = re.compile(r"(https?://[^\s<>]+)")
_LIVE_IN_CHAT = re.compile(r"@(?=\S)|\](?=\()|<(?=\S)")
"""What begins a mention, a link under another name, or a service's own tag."""
_ZERO_WIDTH_SPACE = "\u200b"
_MARKDOWN = re.compile(r"[\\*_~`|\[\]]")
_DRAW_TEXT_AS_MARKDOWN = frozenset({"discord", "guilded", "mmost", "mmosts", "mattermost"})
"""Apprise hands these plain text as it is."""
_SHOW_TEXT_AS_IT_IS = re.compile(r"(mailto|json|xml|form)s?")
"""Mail, and the webhooks that a program reads."""
_NOTIFY_TYPES = {Kind.TROUBLE: "failure", Kind.RECOVERY: "success", Kind.NEWS: "info"}


class DeliveryError(Exception):
    """Its text holds no part of the address."""


@dataclass(frozen=True)
class Text:
    title: str
    kind: Kind
    bodies: Callable[[], Iterable[str]]
    """Ever shorter ways to say it."""


def send(address: str, text: Text) -> None:
    import apprise

    # Its log, and that of the libraries under it, would show the tokens in these URLs.
    for name in ("apprise", "urllib3", "requests_oauthlib", "oauthlib"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    services = apprise.Apprise()
    try:
        if not services.add(address):
            raise DeliveryError("Apprise does not understand the URL")
        body = fitted(text, services[0], address.partition("://")[0].lower())
        kind = apprise.NotifyType(_NOTIFY_TYPES[text.kind])
        if not services.notify(title=text.title, body=body, notify_type=kind, body_format=apprise.NotifyFormat.TEXT):
            raise DeliveryError("the service did not take it")
    except DeliveryError:
        raise
    except Exception as error:  # any of a hundred plug-ins may raise anything
        raise DeliveryError(type(error).__name__) from None


def fitted(text: Text, service: Any, scheme: str) -> str:
    """The longest body that the service takes. Its limit counts the text as Apprise converts it."""
    from apprise import NotifyFormat
    from apprise.conversion import convert_between

    size = _size_in_bytes if scheme.startswith("ntfy") else len
    shares_room = service.title_maxlen <= 0 or service.overflow_amalgamate_title
    room = service.body_maxlen - (size(text.title) + 12 if shares_room else 0)
    form = service.resolve_format(NotifyFormat.TEXT)
    most_lines = service.body_max_line_count
    body = ""
    for body in text.bodies():
        if not _SHOW_TEXT_AS_IT_IS.fullmatch(scheme):
            body = inert(body, escapes=scheme in _DRAW_TEXT_AS_MARKDOWN)
        if size(convert_between(NotifyFormat.TEXT, form, body)) <= room and not 0 < most_lines <= body.count("\n"):
            return body
    body = body[: max(room, 1)]
    while len(body) > 1 and size(body) > room:
        body = body[: len(body) * 9 // 10]
    return body


def _size_in_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def inert(text: str, *, escapes: bool = False) -> str:
    """The text as it reads, but with nothing that a chat service would act on. Its URLs still work."""

    def words(part: str) -> str:
        part = _LIVE_IN_CHAT.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", part)
        return _MARKDOWN.sub(r"\\\g<0>", part) if escapes else part

    def url(part: str) -> str:
        return re.sub(r"[@`|*]|\](?=\()", lambda found: f"%{ord(found[0]):02X}", part)

    text = re.sub(r"<(?=https?://)", f"<{_ZERO_WIDTH_SPACE}", text)
    return "".join(url(part) if index % 2 else words(part) for index, part in enumerate(_URL.split(text)))
