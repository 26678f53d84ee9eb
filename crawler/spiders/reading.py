"""What a site file makes of one fetched page. It needs no engine, so simulations call it as the spider does."""

from crawler.config.load import LoadedSite
from crawler.documents.page import Page
from crawler.health.inspector import Inspector
from crawler.loaders.reader import compile_site
from crawler.loaders.sitemaps import read_sitemap
from crawler.queue.results import ResultBuilder, TaskResult
from crawler.queue.unsafe_links import marked_targets
from crawler.runs.plan import Plan
from crawler.snapshots.keeping import capture
from crawler.tasks import Kind, Task


class SiteReader:
    def __init__(self, loaded: LoadedSite, plan: Plan) -> None:
        self._site = loaded.site
        self._readers = compile_site(loaded)
        self.results = ResultBuilder(plan)
        self.inspector: Inspector | None = None
        """Without one, as outside a run, no page is doubted."""

    def read(self, page: Page, task: Task, unmasked: Task, served: bytes, set_cookie: str = "") -> TaskResult:
        """`unmasked` is the task with its secrets revealed, and `served` the body in its own encoding."""
        if task.kind == Kind.SITEMAP:
            found = read_sitemap(page, task.page, task.match)
        else:
            found = self._readers[task.page].read(page, unmasked)
        if found.follow and self.results.unsafe_links.applies:
            found.unsafe = marked_targets(page)
        signs = self.inspector.inspect(page, task, unmasked.url, found) if self.inspector else None
        page.drop_tree()
        result = self.results.read(task, unmasked, page.url, found, set_cookie, signs)
        if task.kind != Kind.SITEMAP:
            result.kept = capture(self._site, result.task, page, served)
        return result
