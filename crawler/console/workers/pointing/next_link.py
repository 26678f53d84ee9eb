"""Makes a list's `next` of what the user typed, or of the link that they clicked."""

import re
from urllib.parse import parse_qsl, urlsplit

from crawler.authoring.inference.dom import Element
from crawler.authoring.inference.paths import literal
from crawler.authoring.inference.specs import Spec
from crawler.authoring.learn.examples import locate
from crawler.authoring.learn.from_examples import draft_one_item
from crawler.authoring.learn.from_json import JsonValue
from crawler.config.document import parse
from crawler.documents.page import Page
from crawler.errors import InputError
from crawler.loaders.processors import Setting


def typed_next(text: str) -> Spec | str:
    value: Spec | str | None = parse(f"next: {text}", "paging").value["next"]
    return value or ""


def clicked_next(part: Element | JsonValue, page: Page, setting: Setting) -> Spec | str:
    if isinstance(part, JsonValue):
        is_address = part.startswith(("http://", "https://", "/", "?"))
        return {"jmes": part.path} if is_address else {"jmes": part.path, "param": "cursor"}
    link = part.closest("a[href]") or part.select_one("a[href]")
    if link is None or not (url := page.resolve(link.attr("href") or "")):
        raise InputError("that is no link to another page")
    words = " ".join(link.text.split())
    if words.isdecimal():
        return _counter(url, words)
    # By its words, since its place among the page numbers moves from page to page.
    targets = {one.attr("href") for one in page.select("a") if " ".join(one.text.split()) == words}
    if words and len(targets) == 1:
        return {"xpath": f"//a[normalize-space()={literal(_as_xpath_sees(link))}]"}
    spec = draft_one_item([page], locate({"url": [link]}, page, setting)).fields.get("url")
    if spec is None:
        raise InputError("no selector was found for that link")
    return {key: value for key, value in spec.items() if key != "type"}


def _as_xpath_sees(element: Element) -> str:
    """It collapses no other white space than ASCII's."""
    return re.sub(r"[ \t\r\n]+", " ", element.text).strip(" ")


def _counter(url: str, number: str) -> Spec:
    """For the link to the page of that number."""
    address = urlsplit(url)
    first = {} if number == "2" else {"first": int(number)}
    for name, value in parse_qsl(address.query):
        if value == number:
            return {"param": name} | first
    places = list(re.finditer(rf"(?<!\d){number}(?!\d)", address.path))
    if not places:
        raise InputError(f"that link's address has no {number} to count on from; click a link such as Next")
    path = address.path[: places[-1].start()] + "{page}" + address.path[places[-1].end() :]
    return {"template": f"{path}?{address.query}" if address.query else path} | first
