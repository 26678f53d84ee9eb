"""The pipeline that stores any spider's items, together with the page that gave them.

Scrapy runs a page's items through the pipelines in parallel, and does not say when all are through. So the outermost
spider middleware counts them in, `StorePipeline` counts them out, and the last one commits its page.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.items import Item, Values, storable


class PendingPage(ABC):
    """A page whose items are on their way through the pipelines."""

    def __init__(self) -> None:
        self._items: list[Item | None] = []
        """In the page's order. None for one that was dropped, or is still to come."""
        self._outstanding = 1
        """Items, and one more while the spider may give others."""
        self._error: BaseException | None = None

    def key_of(self, item: Any) -> str:
        """The key that the spider gave an item, before a pipeline can change it."""
        return ""

    @abstractmethod
    def to_item(self, values: Values, key: str) -> Item:
        """What to store for an item that has come through."""

    @abstractmethod
    def commit(self, items: list[Item], error: BaseException | None) -> None:
        """An item that a pipeline could not handle fails its page, so that it is read again rather than vanish."""

    def expect(self, item: Any) -> None:
        """Scrapy handles the next item in a task of its own, which takes a copy of this context."""
        _passing.set(_PassingItem(self, len(self._items), self.key_of(item)))
        self._items.append(None)
        self._outstanding += 1

    def settle(self, index: int | None = None, item: Item | None = None, error: BaseException | None = None) -> None:
        """One item has come to its end. Without `index`: the spider has no more."""
        if index is not None:
            self._items[index] = item
        self._error = self._error or error
        self._outstanding -= 1
        if not self._outstanding:
            items = self._items
            self._items = []
            self.commit([item for item in items if item], self._error)


@dataclass(slots=True)
class _PassingItem:
    page: PendingPage | None
    """None once it is settled."""
    index: int
    key: str

    def settle(self, item: Item | None = None, error: BaseException | None = None) -> None:
        page = self.page
        self.page = None
        if page:
            page.settle(self.index, item, error)


_passing: ContextVar[_PassingItem | None] = ContextVar("passing_item", default=None)
reading: ContextVar[PendingPage | None] = ContextVar("pending_page", default=None)
"""Set by a callback or errback for the items that it is about to give. An errback has no response to carry it."""


class StorePipeline:
    """The last pipeline. An item is upserted as it is here, in one commit with its page's links and status."""

    def __init__(self, crawler: Crawler) -> None:
        crawler.signals.connect(self._item_dropped, signals.item_dropped)
        crawler.signals.connect(self._item_error, signals.item_error)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_item(self, item: Any) -> Any:
        if (passing := _passing.get()) and passing.page:
            values = storable(item if type(item) is dict else ItemAdapter(item).asdict())
            passing.settle(passing.page.to_item(values, passing.key))
        return item

    def _item_dropped(self) -> None:
        if passing := _passing.get():
            passing.settle()

    def _item_error(self, failure: Failure) -> None:
        if passing := _passing.get():
            passing.settle(error=failure.value)


class PendingPageMiddleware:
    """The outermost spider middleware, which sees the very items that enter the pipelines."""

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        page = reading.get()
        reading.set(None)
        try:
            async for output in result:
                if page and is_item(output):
                    page.expect(output)
                yield output
        except Exception as error:
            if page and not isinstance(error, CloseSpider):  # else it stays in the queue, to be read whole
                page.settle(error=error)
            raise
        if page:
            page.settle()


def is_item(output: Any) -> bool:
    return output is not None and not isinstance(output, Request)
