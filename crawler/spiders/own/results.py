"""A spider's responses, and the items that came of them, as finished tasks."""

from collections import Counter
from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.http import Response, TextResponse

from crawler import urls
from crawler.downloader.responses import page_of
from crawler.health.inspector import Inspector
from crawler.health.signs import Signs
from crawler.health.wording import Notice
from crawler.items import TIME_FIELDS, Item, Values, digest, is_empty
from crawler.pipelines import PendingPage
from crawler.queue.results import ResultBuilder, TaskResult, doubted
from crawler.queue.worker import Worker
from crawler.spiders.own.plan import PAGE, SpiderPlan
from crawler.tasks import Kind, PageResult, Status, Task


class _Visits:
    """Tells apart requests for one URL, as with a cookie jar for each shop, so that a good one hides no failed one."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._known: WeakKeyDictionary[Request, tuple[str, int]] = WeakKeyDictionary()
        self._failed: dict[int | None, tuple[str, int]] = {}

    def number(self, request: Request, page_id: str) -> int:
        """From 0. A request by which the errback of a failed one tries again takes its place."""
        if request not in self._known:
            failed_page, number = self._failed.get(request.parent_id, ("", 0))
            if failed_page != page_id:
                number = self._counts[page_id]
                self._counts[page_id] += 1
            self._known[request] = page_id, number
        return self._known[request][1]

    def note_failure(self, request: Request) -> None:
        self._failed[request.id] = self._known[request]


class SpiderResults:
    """It reads the store once, when it is made, for what each page showed the last time."""

    def __init__(self, worker: Worker, plan: SpiderPlan, commit: Callable[[TaskResult], None]) -> None:
        self.plan = plan
        self._run_id = worker.run.id
        self._commit = commit
        self.has_read_a_page = False
        self._builder = ResultBuilder(plan)
        self._inspector = Inspector(worker.store, plan, worker.run)
        self._last_reads = {
            task.id: task.last_read
            for tasks in worker.store.scan_tasks(worker.run.queue)
            for task in tasks
            if task.last_read
        }
        self._rows = 0
        self._visits = _Visits()

    def task_of(self, request: Request | None, part: int = 0) -> Task:
        """Without `request`, for items that `start` gave. A callback that gives very many has them in parts."""
        url = _first_url(request) if request else ""
        url = self.plan.secrets.hide(url)
        is_start = request is None or request.meta.get("is_start_request")
        task_id = digest(PAGE, url, request.body.hex() if request else "", part)
        if request and not part and (number := self._visits.number(request, task_id)):
            task_id = digest(task_id, number)
        kind = Kind.START if is_start else Kind.FOLLOW
        host = urls.host(url) if url else ""
        return Task(task_id, url, PAGE, kind, host, run=self._run_id, last_read=self._last_reads.get(task_id))

    def failed(self, request: Request | None, reason: str, http_status: int = 0) -> None:
        self._commit(self._builder.failed(self.task_of(request), reason, http_status))
        if request:
            self._visits.note_failure(request)

    def left_out(self, request: Request, reason: str) -> None:
        task = self.task_of(request)
        self._commit(self._builder.left_out(task, task, reason))

    def read(self, page: "SpiderPage", items: list[Item], error: BaseException | None) -> None:
        task = page.task
        signs = None if error else self._inspect(page, items)
        self.has_read_a_page |= error is None or bool(items)
        if signs and signs.doubt:
            result = doubted(task, signs.doubt)
        else:
            task.status = Status.DONE
            result = TaskResult(task, items, counts=self._learn_fields(items) + self._fill_counts(items), signs=signs)
            result.samples = {name: task.url for name in result.counts if name.startswith("unfilled/")}
        if error:
            self._builder.failed(task, f"{type(error).__name__}: {error}")
        # A spider that resumes from its JOBDIR asks for no start page, so any page shows that the site is there.
        result.counts["starts_read"] = error is None or bool(items)
        self._commit(result)

    def _inspect(self, page: "SpiderPage", items: list[Item]) -> Signs | None:
        response = page.response
        if not isinstance(response, TextResponse) or response.request is None:
            return None
        found = PageResult(items, counts=self._fill_counts(items), matched=page.has_output)
        signs = self._inspector.inspect(page_of(response), page.task, _first_url(response.request), found)
        if signs.notice is Notice.ERROR and signs.lost:  # pages are of many kinds, but all had these fields
            signs.is_one_of_a_kind = False
        return signs

    def _learn_fields(self, items: Sequence[Item]) -> Counter[str]:
        """Gives the counts for new fields, which all earlier items lacked."""
        known = self.plan.fields[PAGE]
        rows_before = self._rows
        self._rows += len(items)
        if new := [name for name in {name: None for item in items for name in item.values} if name not in known]:
            self.plan.fields = {PAGE: [*known, *new]}  # a new dict, since the store's thread reads it
        return Counter({f"unfilled/{PAGE}/{name}": rows_before for name in new})

    def _fill_counts(self, items: Sequence[Item]) -> Counter[str]:
        fields = self.plan.fields[PAGE]
        counts = Counter(
            f"unfilled/{PAGE}/{name}" for item in items for name in fields if is_empty(item.values.get(name))
        )
        counts[f"rows/{PAGE}"] = len(items)
        return counts


class SpiderPage(PendingPage):
    def __init__(self, results: SpiderResults, task: Task, response: Response | None = None) -> None:
        """With `response`, it is looked at for signs of a stand-in."""
        super().__init__()
        self._results = results
        self.task = task
        self.response = response
        self.has_output = False

    def to_item(self, values: Values, key: str) -> Item:
        plan = self._results.plan
        values = plan.secrets.hide_in({_free_name(name): value for name, value in values.items()})
        return Item(PAGE, plan.key_of(values), self.task.url, values)

    def commit(self, items: list[Item], error: BaseException | None) -> None:
        self._results.read(self, items, error)
        self.response = None  # while it lives, it counts toward RESPONSE_MAX_ACTIVE_SIZE


def _first_url(request: Request) -> str:
    url: str = request.meta.get("redirect_urls", [request.url])[0]
    return url


def _free_name(name: str) -> str:
    """Names with an underscore in front, and those of the four times, are the store's."""
    return f"own_{name.lstrip('_')}" if name[:1] == "_" or name in TIME_FIELDS else name
