"""`next`: the request for a list's following page."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crawler.config import pages as config
from crawler.config.template import as_text, fill
from crawler.documents.envelope import Envelope, counts_rows, is_address, is_counter, words_of
from crawler.documents.page import Page
from crawler.documents.parameters import Request, whole_number
from crawler.items import Values
from crawler.loaders.conditions import Condition
from crawler.loaders.links import LinkReader
from crawler.loaders.queries import Scope
from crawler.tasks import Link


@dataclass(slots=True)
class ListPage:
    """One page of a list, as far as paging goes."""

    scope: Scope
    names: Values
    request: Request
    headers: dict[str, str] | None
    envelope: Envelope
    number: int
    """Its place in this walk, from 1."""
    rows: int
    rows_before: int
    has_more: bool | None = None
    """What it states of further pages."""


class NextReader(LinkReader):
    link: config.Next

    @cached_property
    def until(self) -> Condition | None:
        return Condition(self.link.until) if self.link.until else None

    def candidates(self, here: ListPage) -> list[Link]:
        """Best first."""
        if self.link.auto:
            return self._found_by_itself(here)
        counter = self._counter(here)
        names = {**here.names, "page": counter}
        if not self.link.param and not self.link.counts:
            return self.read(here.scope, names)
        if not self.link.counts:
            values = [value for value in self.values(here.scope, names) if value not in ("", False)]
        else:
            values = [] if here.has_more is False else [counter]
        return [link for value in values[:1] if (link := self._with_value(here, names, value))]

    def _counter(self, here: ListPage) -> int:
        link = self.link
        if link.step != "rows":
            return link.first + (here.number - 1) * link.step
        asked = whole_number(here.request.get(link.param)) if link.param else None
        return (here.rows_before if asked is None else asked) + here.rows

    def _with_value(self, here: ListPage, names: Values, value: Any) -> Link | None:
        link = self.to_link(here.scope.page, names, value)
        if link is None or not self.link.param:
            return link
        if link.body is None:
            link.body = here.request.body
            link.headers = {**(here.headers or {}), **(link.headers or {})} or None
        is_page_number = self.link.counts and self.link.step != "rows"
        value = value if self.link.format is None else fill(self.link.format, names, value)
        request = Request(link.url, link.body).with_parameter(self.link.param, value, prefers_body=not is_page_number)
        link.url = request.url
        link.body = request.body
        return link

    def _found_by_itself(self, here: ListPage) -> list[Link]:
        from crawler.documents.pager import find_next

        if url := find_next(here.scope.page):
            return [Link(url, self.target, self.kind)]
        may_go_on = here.has_more or (here.has_more is None and (here.envelope.cursors or here.envelope.places))
        if may_go_on and (request := _following_request(here)):
            return [Link(request.url, self.target, self.kind, request.body, here.headers)]
        return []

    def _address(self, page: Page, names: Values, value: Any) -> str | None:
        link = self.link
        if link.template is not None:
            return page.resolve(fill(link.template, names, url_encoding=page.query_encoding))
        if link.counts or link.param:
            return page.url
        # `href="#"` is how pagers switch a link off.
        is_off = link.format is None and as_text(value).startswith("#")
        return None if is_off else super()._address(page, names, value)


def _following_request(here: ListPage) -> Request | None:
    """For an answer that goes on and has no link. A wrong guess brings the same page again, which is reported."""
    from crawler.documents.pager import counted_on

    request = here.request
    envelope = here.envelope
    for name, cursor in envelope.cursors.items():
        is_link = is_address(cursor) and not words_of(name) & {"cursor", "token"}  # base64 may begin with a slash
        if is_link and (url := here.scope.page.resolve(str(cursor))):
            return Request(url)
    asked = request.parameters()
    counters = {name: number for name, value in asked.items() if (number := whole_number(value)) is not None}
    counters = {name: number for name, number in counters.items() if is_counter(name.rpartition(".")[2])}
    if not counters and (url := counted_on(request.url)):
        return Request(url, request.body)
    for name, cursor in () if counters else (envelope.cursors or envelope.places).items():
        if parameter := re.sub(r"(?i)^(?:x-)?next[_-]?(.?)", lambda found: found[1].lower(), name):
            return request.with_parameter(parameter, cursor, prefers_body=True)
    is_arcgis = asked.get("f") in ("json", "pjson", "geojson")
    for name, number in (counters or envelope.counters or ({"resultOffset": 0} if is_arcgis else {})).items():
        step = here.rows if counts_rows(name.rpartition(".")[2]) else 1
        return request.with_parameter(name, number + step, prefers_body=True)
    return None
