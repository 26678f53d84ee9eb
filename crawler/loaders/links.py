"""Links: fields whose values become requests."""

from collections.abc import Iterable
from typing import Any

from itemloaders.processors import MapCompose

from crawler.config import pages as config
from crawler.config.each import combinations, today_in
from crawler.config.template import MissingValueError, as_text, fill, placeholders
from crawler.documents import forms
from crawler.documents.markup import Element
from crawler.documents.page import Page
from crawler.items import Values
from crawler.loaders.fields import CompiledField, wanted_from_element
from crawler.loaders.processors import Setting, run
from crawler.loaders.queries import Scope
from crawler.loaders.selection import Want
from crawler.tasks import Kind, Link


class LinkReader:
    def __init__(self, link: config.Link, kind: Kind, page_name: str, setting: Setting) -> None:
        self.link = link
        self.kind = kind
        self._setting = setting
        self.target = link.page or page_name
        posts = link.form is not None or link.json_body is not None
        # A value that only goes into a body, such as a cursor, is no address: the request goes to this page.
        self._has_value = link.selects or not link.each
        fills_body = any(not name for name, _ in placeholders([link.form, link.json_body]))
        is_cursor = (fills_body and not link.format) or getattr(link, "param", None)
        self._value_is_address = self._has_value and not link.submit and not is_cursor
        want: Want = wanted_from_element(link) if self._value_is_address else "presence" if link.submit else "text"
        # `format` and the URL come last, in `_request`, so that `{}` in a body is still the bare value.
        bare = link.model_copy(update={"type": "text", "format": None, "many": link.join is None})
        self.field = CompiledField(bare, setting, want)
        self.is_plain = not (posts or link.headers or link.submit or link.each or link.format is not None)

    def values(self, scope: Scope, names: Values) -> list[Any]:
        found = self.field.all_values(scope, names)
        default = self.link.default
        if found and self.link.join is not None:
            return [self.field.output_processor(found)]
        return found or (default if isinstance(default, list) else [] if default is None else [default])

    def read(self, scope: Scope, names: Values, *, first: bool = False) -> list[Link]:
        """With `first`, only the first link; of a link with `each`, the first for each combination."""
        links = []
        for data in self._combinations(scope.page, names):
            known = names | data if data else names
            for clicked, value in self._values_with_elements(scope, known):
                if link := self.to_link(scope.page, known, value, clicked):
                    link.data = data or None
                    links.append(link)
                    if first:
                        break
        return links

    def _combinations(self, page: Page, names: Values) -> Iterable[Values]:
        if not self.link.each:
            return ({},)
        today = today_in(self._setting.site.timezone, page.fetched_at)
        return combinations(self.link.each, names, self._setting.hooks, today)

    def _values_with_elements(self, scope: Scope, names: Values) -> list[tuple[Element | None, Any]]:
        """A form's submission depends on the element that was matched, which may be one of its buttons."""
        link = self.link
        field = self.field
        page = scope.page
        if not self._has_value:
            return [(None, "")]
        is_simple = link.join is None and link.default is None and not (link.source or link.column or field.in_page)
        if not (link.submit and field.selection.query and is_simple):
            return [(None, value) for value in self.values(scope, names)]
        process = MapCompose(*(stage for _, stage in field.stages))
        matches = field.selection.with_holders(scope)
        return [(holder, value) for holder, match in matches for value in run(process, [match], page, names)]

    def to_link(self, page: Page, names: Values, value: Any, clicked: Element | None = None) -> Link | None:
        try:
            if (request := self._request(page, names, value, clicked)) is None:
                return None
            own = {name: " ".join(fill(text, names, value).split()) for name, text in (self.link.headers or {}).items()}
        except MissingValueError:
            return None
        headers = {**(request.headers or {}), **own} if own else request.headers
        return Link(request.url, self.target, self.kind, request.body, headers, key_body=request.key_body)

    def _request(self, page: Page, names: Values, value: Any, clicked: Element | None) -> forms.Submission | None:
        link = self.link
        if link.submit:
            found = forms.find_forms(page, link.submit, clicked=clicked)
            overrides = forms.fill_form(link.form or {}, names, value)
            return forms.submit(page, found[0], overrides, clicked=clicked) if found else None
        url = self._address(page, names, value)
        return None if url is None else forms.posting(url, link, names, value, page.query_encoding)

    def _address(self, page: Page, names: Values, value: Any) -> str | None:
        if value is False:
            return None
        if self.link.format is not None:
            return page.resolve(fill(self.link.format, names, value, page.query_encoding))
        if not self._value_is_address:
            return page.url
        return None if isinstance(value, dict | list | bool) else page.resolve(as_text(value))
