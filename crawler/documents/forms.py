"""Request bodies, and HTML forms filled in as a browser would."""

import json
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlencode

from crawler.config.pages import Posting
from crawler.config.template import as_text, fill_json
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.items import Values, digest

FORM = "application/x-www-form-urlencoded"
_NAME_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})


@dataclass(frozen=True)
class Submission:
    url: str
    body: str | None
    headers: dict[str, str] | None


def posting(url: str, post: Posting, names: Values, value: Any = None, encoding: str = "utf-8") -> Submission:
    """A POST where `form` or `json` is given, else a GET."""
    if post.form is not None:
        return Submission(url, _encoded(fill_form(post.form, names, value), encoding), {"Content-Type": FORM})
    if post.json_body is not None:
        body = json.dumps(fill_json(post.json_body, names, value), separators=(",", ":"))
        return Submission(url, body, {"Content-Type": "application/json"})
    return Submission(url, None, None)


def fill_form(form: Mapping[str, Any], names: Values, value: Any) -> list[tuple[str, str]]:
    filled = fill_json(dict(form), names, value)
    return [
        (name, as_text(one)) for name, many in filled.items() for one in (many if isinstance(many, list) else [many])
    ]


def _encoded(pairs: list[tuple[str, str]], encoding: str) -> str:
    return urlencode(pairs, encoding=encoding, errors="xmlcharrefreplace")


def find_forms(page: Page, css: str = "form") -> list[Any]:
    """The forms that the selector matches, or that hold its matches."""
    return [form.root for form in page.derive(_form_document).css(css).xpath("ancestor-or-self::form[1]")]


def _form_document(page: Page) -> Any:
    from parsel import Selector

    return Selector(text=page.source, type="html", base_url=page.url)


def submit(page: Page, form: Any, overrides: list[tuple[str, str]]) -> Submission:
    """The form's own inputs, but for the overrides, sent to its action in the page's encoding."""
    from form2request import form2request

    url = page.resolve(action) if (action := form.get("action", "").strip()) else page.url
    if url is None:
        raise PageError(f"the form's action '{action}' is not an http or https URL")
    # Every form is read as a plain POST, which gives its inputs; the address and encoding are settled here.
    plain = form2request(_without_disabled(form), overrides, method="POST", enctype=FORM)
    pairs = parse_qsl(plain.body.decode(), keep_blank_values=True)
    encoding = "utf-8" if "utf" in form.get("accept-charset", "").lower() else page.query_encoding
    url = url.partition("#")[0]
    if form.get("method", "").strip().lower() != "post":
        return Submission(f"{url.partition('?')[0]}?{_encoded(pairs, encoding)}", None, None)
    if form.get("enctype", "").strip().lower() == "multipart/form-data":
        return _multipart(url, pairs)
    return Submission(url, _encoded(pairs, encoding), {"Content-Type": FORM})


def _without_disabled(form: Any) -> Any:
    """A browser does not send disabled inputs. A button stays: a script enables it once the form is filled in."""
    form = deepcopy(form)
    for control in form.xpath(".//*[@name][ancestor-or-self::*/@disabled][not(self::button or @type='submit')]"):
        del control.attrib["name"]
    return form


def _multipart(url: str, pairs: list[tuple[str, str]]) -> Submission:
    boundary = digest(pairs)  # the same inputs must make the same task
    parts = [
        f'--{boundary}\r\nContent-Disposition: form-data; name="{name.translate(_NAME_ESCAPES)}"\r\n\r\n{value}\r\n'
        for name, value in pairs
    ]
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    return Submission(url, "".join(parts) + f"--{boundary}--\r\n", headers)
