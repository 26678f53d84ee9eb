"""`detail`, `follow` and `next`: fields whose values become requests."""

from typing import Any

from crawler import urls
from crawler.config import pages as config
from crawler.config.template import MissingValueError, as_text, fill
from crawler.documents import forms
from crawler.documents.page import Page
from crawler.items import Values
from crawler.loaders.fields import CompiledField, RowLoader, wanted_from_element
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope
from crawler.loaders.selection import Want
from crawler.tasks import Kind, Link, Task


class LinkReader:
    def __init__(self, link: config.Link, kind: Kind, page_name: str, setting: Setting) -> None:
        self.link, self.kind = link, kind
        self.target = link.page or page_name
        posts = link.form is not None or link.json_body is not None
        # A value that only goes into a body, such as a cursor, is no address: the request goes to this page.
        self._value_is_address = not link.submit and not (
            posts and "{}" in str((link.form, link.json_body)) and not link.format
        )
        want: Want = wanted_from_element(link) if self._value_is_address else "presence" if link.submit else "text"
        # `format` and the URL come last, in `_request`, so that `{}` in a body is still the bare value.
        bare = link.model_copy(update={"type": "text", "format": None, "many": link.join is None})
        self.field = CompiledField(bare, setting, want)
        self.is_plain = not (posts or link.headers or link.submit)

    def values(self, scope: Scope, names: Values) -> list[Any]:
        loader = RowLoader(scope.page, names).add_value(self.field, self.field.selection.find(scope, names))
        found = loader.get_output_value(self.field)
        found = self.link.default if found is None else found
        return found if isinstance(found, list) else [] if found is None else [found]

    def read(self, scope: Scope, names: Values, *, first: bool = False) -> list[Link]:
        links = []
        for value in self.values(scope, names):
            if link := self.to_link(scope.page, names, value):
                links.append(link)
                if first:
                    break
        return links

    def to_link(self, page: Page, names: Values, value: Any) -> Link | None:
        try:
            if (request := self._request(page, names, value)) is None:
                return None
            own = {name: " ".join(fill(text, names, value).split()) for name, text in (self.link.headers or {}).items()}
        except MissingValueError:
            return None
        headers = {**(request.headers or {}), **own} if own else request.headers
        return Link(request.url, self.target, self.kind, request.body, headers)

    def _request(self, page: Page, names: Values, value: Any) -> forms.Submission | None:
        link = self.link
        if link.submit:
            found = forms.find_forms(page, link.submit)
            return forms.submit(page, found[0], forms.fill_form(link.form or {}, names, value)) if found else None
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


class NextReader(LinkReader):
    link: config.Next

    def candidates(self, scope: Scope, names: Values, task: Task | None) -> list[Link]:
        page, link = scope.page, self.link
        position = task.position.number if task and task.position else 1
        if link.max is not None and position >= link.max:
            return []
        number = link.first + (position - 1) * link.step
        names = {**names, "page": number}
        if link.auto:
            from crawler.documents.pager import find_next

            return [Link(url, self.target, self.kind)] if (url := find_next(page)) else []
        if not link.counts:
            return self.read(scope, names)
        if (counted := self.to_link(page, names, number)) is None:
            return []
        if link.param and counted.body is None and task:  # the same request but for the parameter
            counted.body, counted.headers = task.body, counted.headers or task.headers
        return [counted]

    def _address(self, page: Page, names: Values, value: Any) -> str | None:
        link = self.link
        if not link.counts:
            url = super()._address(page, names, value)
            # `href="#"` is how pagers switch a link off.
            return None if link.format is None and as_text(value).startswith("#") else url
        if link.template is not None:
            return page.resolve(fill(link.template, names, url_encoding=page.query_encoding))
        return urls.with_param(page.url, link.param, str(value)) if link.param else page.url
