"""Takes a page's items through the item pipelines, and hands the page to the ledger once all have come through."""

from collections.abc import AsyncIterator
from contextvars import ContextVar
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.downloader.engine import has_listeners
from crawler.items import TIME_FIELDS, Item, Values, digest, storable
from crawler.runs.queue.results import ResultBuilder, TaskResult
from crawler.tasks import Task

_current: ContextVar["PendingPage"] = ContextVar("delivery")


def as_scraped(item: Item) -> Values:
    """What pipelines see."""
    return {**item.values, "_page": item.page, "_url": item.url, "_key": item.key}


class PendingPage:
    """A visit whose items are on their way. It ends up with those that reach `StorePipeline`, as they are then."""

    def __init__(self, visits: ResultBuilder, visit: TaskResult, plain: Task) -> None:
        self._visits, self._visit, self._plain = visits, visit, plain
        self.drafts, visit.items = visit.items, []
        self._by_key = {draft.key: draft for draft in reversed(self.drafts)}
        self._passing: Item | None = None
        self._error: BaseException | None = None
        self._is_watched = True

    async def send(self, crawler: Crawler, item: Any, response: Response | None) -> None:
        _current.set(self)
        self._passing = self._by_key.get(item.get("_key", "")) if isinstance(item, dict) else None
        await crawler.engine.scraper.start_itemproc_async(item, response=response)

    def send_all_to(self, pipeline: "StorePipeline") -> None:
        """The short way, for a `lone_pipeline`."""
        _current.set(self)
        self._is_watched = False
        for draft in self.drafts:
            self._passing = draft
            pipeline.process_item(draft.values)

    def arrive(self, item: Any) -> None:
        values = item if type(item) is dict else ItemAdapter(item).asdict()
        if self._is_watched:
            values = storable({key: values[key] for key in values if str(key)[:1] != "_" and key not in TIME_FIELDS})
        draft = self._passing or Item(self._plain.page, digest(self._plain.page, values), self._plain.url, {})
        arrived = Item(draft.page, draft.key, draft.url, values, draft.defaulted)
        self._visits.add_files(self._visit, self._plain, arrived)
        if secrets := self._visits.secrets:
            arrived.url, arrived.values = secrets.hide_in([arrived.url, values])
        self._visit.items.append(arrived)

    def fail(self, error: BaseException) -> None:
        self._error = self._error or error

    def finish(self) -> TaskResult:
        """An item that a pipeline could not handle fails its page, to be read again, rather than vanish."""
        if self._error:
            self._visits.failed(
                self._visit.task, f"a pipeline or middleware raised {type(self._error).__name__}: {self._error}"
            )
        return self._visit


class StorePipeline:
    """The last pipeline. The scheduler upserts what arrives here, together with its page's links and status."""

    def __init__(self, crawler: Crawler) -> None:
        self._stats = crawler.stats
        crawler.signals.connect(self._item_error, signals.item_error)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_item(self, item: Any) -> Any:
        _current.get().arrive(item)
        self._stats.inc_value("item_scraped_count")
        return item

    def _item_error(self, failure: Failure) -> None:
        _current.get().fail(failure.value or Exception())


def lone_pipeline(crawler: Crawler) -> StorePipeline | None:
    """Ours, where nothing else would see an item. Scrapy's way to it then costs more than storing the item."""
    settings = crawler.settings
    is_watched = settings["ITEM_PIPELINES"] or settings["SPIDER_MIDDLEWARES"] or settings["LOG_LEVEL"] == "DEBUG"
    return (
        None if is_watched or has_listeners(crawler, signals.item_scraped) else crawler.get_item_pipeline(StorePipeline)
    )


class DeliveryMiddleware:
    """The outermost spider middleware. Scrapy would run a page's items in parallel, and not say when they are done."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        delivery: PendingPage | None = response.meta.pop("delivery", None) if response else None
        try:
            async for output in result:
                if delivery is None or isinstance(output, Request):
                    yield output
                elif output is not None:
                    await delivery.send(self._crawler, output, response)
        except Exception as error:
            if delivery is None or isinstance(error, CloseSpider):
                raise
            delivery.fail(error)
        if delivery:
            self._crawler.engine.scheduler.commit(delivery.finish())  # type: ignore[union-attr]
