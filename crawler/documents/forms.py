"""Request bodies, and HTML forms filled in as a browser would."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlencode

from turbohtml import Element

from crawler.config.pages import Posting
from crawler.config.template import as_text, fill_json
from crawler.documents.encoding import query_codec, resolve_label
from crawler.documents.form_controls import Entry, Form, button_entries, forms_of, is_disabled
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.items import Values, digest

FORM = "application/x-www-form-urlencoded"
_NAME_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})
_LINE_END = re.compile(r"\r\n?|\n")
_POSTBACK = re.compile(r"""(?:__doPostBack|WebForm_PostBackOptions)\(\s*\\?["'](.*?)\\?["'],\s*\\?["'](.*?)\\?["']""")
_SUBMITS_BY_SCRIPT = re.compile(r"\.submit\(|jsfcljs\(")


@dataclass(frozen=True)
class Submission:
    url: str
    body: str | None
    headers: dict[str, str] | None
    key_body: str | None = None
    """See `Link.key_body`."""


def posting(url: str, post: Posting, names: Values, value: Any = None, encoding: str = "utf-8") -> Submission:
    """A POST where `form` or `json` is given, else a GET."""
    if post.form is not None:
        return Submission(url, _encoded(fill_form(post.form, names, value), encoding), {"Content-Type": FORM})
    if post.json_body is not None:
        body = json.dumps(fill_json(post.json_body, names, value), separators=(",", ":"))
        return Submission(url, body, {"Content-Type": "application/json"})
    return Submission(url, None, None)


def body_bytes(body: str | None, headers: Mapping[str, str] | None) -> bytes:
    """A request's body as it is sent: in the charset that its Content-Type names, and else in UTF-8."""
    if not body:
        return b""
    label = re.search(r"charset=([\w-]+)", (headers or {}).get("Content-Type", ""))
    charset = resolve_label(label[1]) if label else None
    return body.encode(query_codec(charset or "utf-8"), "xmlcharrefreplace")


def fill_form(form: Mapping[str, Any], names: Values, value: Any) -> list[tuple[str, str]]:
    filled = fill_json(dict(form), names, value)
    return [
        (name, as_text(one)) for name, many in filled.items() for one in (many if isinstance(many, list) else [many])
    ]


def _encoded(pairs: list[tuple[str, str]], encoding: str) -> str:
    return urlencode(pairs, encoding=encoding, errors="xmlcharrefreplace")


def find_forms(page: Page, css: str = "form", *, clicked: Element | None = None) -> list[Form]:
    """The forms that the selector matches, or that hold its matches. That of the clicked element comes first."""
    forms: dict[Element, Form] = page.derive(forms_of)
    owners = page.derive(_owners)

    def holder(element: Element) -> Element | None:
        return owners.get(element) or element.closest("form")

    found = dict.fromkeys(holder(match) for match in page.select(css) if isinstance(match, Element))
    first = holder(clicked) if clicked else None
    return [forms[form] for form in sorted(filter(None, found), key=lambda form: form != first) if form in forms]


def _owners(page: Page) -> dict[Element, Element]:
    return {control: element for element, form in page.derive(forms_of).items() for control in form.controls}


def submit(page: Page, form: Form, overrides: list[tuple[str, str]], *, clicked: Element | None = None) -> Submission:
    """What a browser sends once the overrides are filled in. `clicked` is the element that a link matched."""
    script = unquote(" ".join(clicked.attr(name) or "" for name in ("href", "onclick"))) if clicked else ""
    if postback := _POSTBACK.search(script):
        implied = zip(("__EVENTTARGET", "__EVENTARGUMENT"), postback.groups(), strict=True)
        overrides = overrides + [pair for pair in implied if pair[0] not in dict(overrides)]
    given = dict(overrides)
    button = _button(form, given, clicked, is_scripted=bool(_SUBMITS_BY_SCRIPT.search(script)))

    def setting(name: str) -> str:
        own = button.attr(f"form{name}") if button else None
        return ((form.element.attr(name) if own is None else own) or "").strip()

    url = page.resolve(action) if (action := setting("action")) else page.url
    if url is None:
        raise PageError(f"the form's action '{action}' is not an http or https URL")
    url = url.partition("#")[0]
    is_post = setting("method").lower() == "post"
    enctype = setting("enctype").lower()
    charset = _charset(page, form)
    entries = [entry for entry in form.entries(_as_chromium_names(charset)) if entry.name not in given]
    entries += form.filled_in(overrides, button)
    if button:
        entries += [entry for entry in button_entries(button, form.controls.index(button)) if entry.name not in given]
    entries = [one._replace(name=_with_crlf(one.name), value=_with_crlf(one.value)) for one in entries]
    # Stored keys are made from the request in this order: own inputs, overrides, button.
    if not is_post:
        query = _encoded([entry[:2] for entry in entries], query_codec(charset))
        return Submission(f"{url.partition('?')[0]}?{query}", None, None)
    body, content_type = _body(sorted(entries, key=lambda entry: entry.place), enctype, charset)
    return Submission(url, body, {"Content-Type": content_type}, _body(entries, enctype, charset)[0])


def _with_crlf(text: str) -> str:
    return _LINE_END.sub("\r\n", text)


def _button(form: Form, given: dict[str, str], clicked: Element | None, *, is_scripted: bool) -> Element | None:
    """The one that the overrides name or the link matched, none where a script submits, and else the first."""
    buttons = form.buttons
    others = {control.attr("name") for control in set(form.controls) - set(buttons)}
    named = [one for one in buttons if given.keys() & {one.attr("name"), *(name for name, *_ in button_entries(one))}]
    if exact := [one for one in named if given.get(one.attr("name") or "", "") == one.attr("value")]:
        return exact[0]
    pressed = clicked.closest("button, input") if clicked else None
    if pressed in buttons:
        return pressed
    if named := [one for one in named if one.attr("name") not in others]:
        return named[0]
    if is_scripted or given.get("__EVENTTARGET"):
        return None
    return min(buttons, key=is_disabled, default=None)  # a script may enable it once the form is filled in


def _charset(page: Page, form: Form) -> str:
    labels = (form.element.attr("accept-charset") or "").replace(",", " ").split()
    charset = next(filter(None, map(resolve_label, labels)), page.encoding).lower()
    return "utf-8" if query_codec(charset) == "utf-8" else charset


def _as_chromium_names(charset: str) -> str:
    if charset.startswith(("windows-", "gb18030", "mac", "x-")):
        return charset
    return {"shift_jis": "Shift_JIS", "big5": "Big5"}.get(charset, charset.upper())


def _body(entries: list[Entry], enctype: str, charset: str) -> tuple[str, str]:
    """With its Content-Type."""
    pairs = [entry[:2] for entry in entries]
    is_plain = charset == "utf-8" or all((name + value).isascii() for name, value in pairs)
    label = "" if is_plain else f"; charset={charset}"  # a task's body is text, which `body_bytes` encodes by this
    if enctype == "text/plain":
        return "".join(f"{name}={value}\r\n" for name, value in pairs), enctype + label
    if enctype != "multipart/form-data":
        return _encoded(pairs, query_codec(charset)), FORM
    boundary = digest(pairs)  # the same inputs must make the same task
    parts = []
    for name, value, is_file, _ in entries:
        no_file = '; filename=""\r\nContent-Type: application/octet-stream' if is_file else ""
        disposition = f'Content-Disposition: form-data; name="{name.translate(_NAME_ESCAPES)}"{no_file}'
        parts.append(f"--{boundary}\r\n{disposition}\r\n\r\n{value}\r\n")
    return "".join(parts) + f"--{boundary}--\r\n", f"{enctype}{label}; boundary={boundary}"
