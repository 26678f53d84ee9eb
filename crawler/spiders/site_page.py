"""A site file's items between its spider and the store."""

from collections.abc import Callable
from typing import Any

from itemadapter import ItemAdapter

from crawler.items import TIME_FIELDS, Item, Values, digest
from crawler.pipelines import PendingPage
from crawler.queue.results import ResultBuilder, TaskResult
from crawler.tasks import Task


def as_scraped(item: Item) -> Values:
    """What pipelines see."""
    return {**item.values, "_page": item.page, "_url": item.url, "_key": item.key}


class SitePage(PendingPage):
    """Its result ends up with the items that reach `StorePipeline`, as they are then."""

    def __init__(
        self, builder: ResultBuilder, result: TaskResult, unmasked: Task, commit: Callable[[TaskResult], None]
    ) -> None:
        super().__init__()
        self._builder = builder
        self._result = result
        self._unmasked = unmasked
        self._commit = commit
        self._as_read = {item.key: item for item in reversed(result.items)}

    def key_of(self, item: Any) -> str:
        return str((item if type(item) is dict else ItemAdapter(item)).get("_key", ""))

    def to_item(self, values: Values, key: str) -> Item:
        values = {name: value for name, value in values.items() if name[:1] != "_" and name not in TIME_FIELDS}
        if (item := self._as_read.get(key)) is None:  # a spider middleware made it
            return Item(self._unmasked.page, digest(self._unmasked.page, values), self._unmasked.url, values)
        return item.replace(values=values)

    def commit(self, items: list[Item], error: BaseException | None) -> None:
        result = self._result
        secrets = self._builder.secrets
        result.items = items
        for item in items:
            self._builder.add_files(result, self._unmasked, item)
            if secrets:
                item.url, item.values = secrets.hide_in([item.url, item.values])
        if error:
            self._builder.failed(result.task, f"a pipeline or middleware raised {type(error).__name__}: {error}")
        self._commit(result)
