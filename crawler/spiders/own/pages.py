"""A spider's response, and the items that came of it, as a finished task."""

from collections import Counter
from collections.abc import Callable

from scrapy import Request

from crawler import urls
from crawler.items import TIME_FIELDS, Item, Values, digest, is_empty
from crawler.pipelines import PendingPage
from crawler.runs.queue.results import ResultBuilder, TaskResult
from crawler.spiders.own.plan import PAGE, SpiderPlan
from crawler.tasks import Kind, Status, Task


def task_of(request: Request | None, plan: SpiderPlan, part: int = 0) -> Task:
    """Without `request`, for items that `start` gave. A callback that gives very many has them in several parts."""
    url = request.meta.get("redirect_urls", [request.url])[0] if request else ""
    if "@" in url:
        plan.secrets.add_password_in(url)
    url, is_start = plan.secrets.hide(url), request is None or request.meta.get("is_start_request")
    identity = digest(PAGE, url, request.body.hex() if request else "", part)
    return Task(identity, url, PAGE, Kind.START if is_start else Kind.FOLLOW, urls.host(url) if url else "")


class SpiderPage(PendingPage):
    def __init__(self, task: Task, plan: SpiderPlan, commit: Callable[[TaskResult], None]) -> None:
        super().__init__()
        self._task, self._plan, self._commit = task, plan, commit

    def to_item(self, values: Values, key: str) -> Item:
        values = self._plan.secrets.hide_in({_free_name(name): value for name, value in values.items()})
        return Item(PAGE, self._plan.key_of(values), self._task.url, values)

    def commit(self, items: list[Item], error: BaseException | None) -> None:
        self._task.status = Status.DONE
        result = TaskResult(self._task, items, counts=Counter(starts_read=error is None or bool(items)))
        if error:
            ResultBuilder(self._plan).failed(self._task, f"{type(error).__name__}: {error}")
        self._commit(result)


def _free_name(name: str) -> str:
    """Names with an underscore in front, and those of the four times, are the store's."""
    return f"own_{name.lstrip('_')}" if name[:1] == "_" or name in TIME_FIELDS else name


class FillCounter:
    """Counts the items that lack each field, as a site file's reader does, though fields are learnt on the way."""

    def __init__(self, plan: SpiderPlan) -> None:
        self._plan, self._rows = plan, 0

    def count(self, result: TaskResult) -> None:
        for item in result.items:
            fields = self._plan.fields[PAGE]
            if new := [name for name in item.values if name not in fields]:
                fields = [*fields, *new]
                self._plan.fields = {PAGE: fields}  # a new one, since the store's thread reads it
                result.counts.update({f"unfilled/{PAGE}/{name}": self._rows for name in new})
            for name in fields:
                if is_empty(item.values.get(name)):
                    result.counts[key := f"unfilled/{PAGE}/{name}"] += 1
                    result.samples[key] = item.url
            result.counts[f"rows/{PAGE}"] += 1
            self._rows += 1
