"""`next`: the link to a list's following page."""

from functools import cached_property
from typing import Any

from crawler import urls
from crawler.config import pages as config
from crawler.config.template import as_text, fill
from crawler.documents import list_end
from crawler.documents.page import Page
from crawler.items import Values
from crawler.loaders.conditions import Condition
from crawler.loaders.links import LinkReader
from crawler.loaders.queries import Scope
from crawler.tasks import Link, Task


class NextReader(LinkReader):
    link: config.Next

    @cached_property
    def until(self) -> Condition | None:
        return Condition(self.link.until) if self.link.until else None

    def candidates(self, scope: Scope, names: Values, task: Task | None) -> list[Link]:
        page, link, position = scope.page, self.link, _position(task)
        if link.max is not None and position >= link.max:
            return []
        number = link.first + (position - 1) * link.step
        names = {**names, "page": number}
        if link.auto:
            return self._found_by_itself(page, task)
        if not link.counts:
            return self.read(scope, names)
        here = max(position, number - 1) if link.step == 1 else position  # a list may be entered at a later page
        if list_end.is_last(page, here) or (counted := self.to_link(page, names, number)) is None:
            return []
        if link.param and counted.body is None and task:  # the same request but for the parameter
            counted.body, counted.headers = task.body, counted.headers or task.headers
        return [counted]

    def sign_of_more(self, page: Page, task: Task | None, rows: int) -> str | None:
        """Where `auto` found no link, what shows that the list goes on all the same."""
        position = _position(task)
        if not self.link.auto or (self.link.max is not None and position >= self.link.max):
            return None
        from crawler.documents.pager import scripted_next

        # On a later page, a next button that leads nowhere is how the list ends.
        label = scripted_next(page) if position == 1 and not page.is_data else None
        return (
            f"it has a button '{label}' that only a script follows"
            if label
            else list_end.sign_of_more(page, position, rows)
        )

    def _found_by_itself(self, page: Page, task: Task | None) -> list[Link]:
        from crawler.documents.pager import counted_on, find_next

        if url := find_next(page):
            return [Link(url, self.target, self.kind)]
        if (counted := counted_on(page.url)) and list_end.sign_of_more(page, max(_position(task), counted[0]), 0):
            return [
                Link(counted[1], self.target, self.kind, task.body if task else None, task.headers if task else None)
            ]
        return []

    def _address(self, page: Page, names: Values, value: Any) -> str | None:
        link = self.link
        if not link.counts:
            url = super()._address(page, names, value)
            # `href="#"` is how pagers switch a link off.
            return None if link.format is None and as_text(value).startswith("#") else url
        if link.template is not None:
            return page.resolve(fill(link.template, names, url_encoding=page.query_encoding))
        return urls.with_param(page.url, link.param, str(value)) if link.param else page.url


def _position(task: Task | None) -> int:
    return task.position.number if task and task.position else 1
