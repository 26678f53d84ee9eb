"""What a run needs to know of its site, worked out once."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from crawler import link_noise, urls
from crawler.config import credentials
from crawler.config.site import Site
from crawler.config.variables import fields_sent_as_credentials
from crawler.items import Item, StoredItem, Values, digest, is_empty
from crawler.queue import paging
from crawler.queue.scope import ScopeRules
from crawler.queue.starts import Start
from crawler.runs.dependencies import identity, page_version, reading_id
from crawler.tasks import Kind, Link, Task


def _history_id(site: Site, scope_id: str) -> str:
    """A call with another `start` has a history of its own. With another `scope` it begins as a copy of the site's."""
    if site.overridden & {"start", "name"}:
        return scope_id
    return f"own/{scope_id}" if "scope" in site.overridden else "own"


class Plan:
    is_complete = True
    """Whether the crawl sets out to visit the whole site."""
    has_fixed_fields = True
    checks: Sequence[Callable[..., Any]] = ()
    """The functions of `CRAWLER_CHECKS`."""
    read_lastmods: Callable[[Collection[str]], Future[dict[str, str]]] | None = None
    """Begins to look up these URLs in the site's sitemaps. The spider sets it, since it can fetch them."""
    read_since: int | None = None
    """In a retry, pages that have been read since then are skipped, as an incremental run skips them."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.secrets = site.secrets
        self.scope = ScopeRules(site.scope)
        self.scope_id = identity(self.secrets.variables, site.start, site.scope)
        self.history_id = _history_id(site, self.scope_id)
        self.config_id = identity(self.secrets.variables, self.scope_id, list(site.pages.items()))
        self.versions = {name: page_version(site, name) for name in site.pages} | {"": "file"}
        """By page type, what changes with anything that its readings depend on."""
        self.reading_id = reading_id(site)
        """Changes with what else decides the values that pages give."""
        self.fields = {name: page.stored_fields for name, page in site.pages.items()}
        self.open_ended = {link.page or name for name, page in site.pages.items() for link in page.follow if link.all}
        """The page types that `follow: all` leads to."""
        self.file_fields = site.file_fields
        self.volatile_fields = site.volatile_fields
        self.uses_depth = site.uses_depth
        self._needs_exact_depth = site.scope.max_depth is not None or self.uses_depth
        self._token_fields = fields_sent_as_credentials(site)
        self._watch = site.incremental.watch if site.incremental else ()

    def start_task(self, start: Start) -> Task:
        url = self.scope.clean(start.link.url, Kind.START)
        task = self._task(replace(start.link, url=url), start.data or None, None, None)
        task.match = start.match
        return self._placed(task, url, self.scope.root_of(url), 0)

    def child_task(self, link: Link, parent: Task, referer: str, depth: int, row: Item | None = None) -> Task:
        """`parent` has its secrets revealed, and the child has them hidden."""
        data = None if link.kind == Kind.FILE else {**(parent.data or {}), **link.data} if link.data else parent.data
        task = self._task(link, data, row, referer)
        task.found_on = paging.head_of(parent)
        task.match = parent.match if link.kind == Kind.SITEMAP else None
        return self._placed(task, parent.root, parent.scope_root, depth)

    def file_task(self, url: str, item: Item, parent: Task) -> Task:
        """A file may be replaced under its old URL, so it is asked for again when its item is said to have changed."""
        task = self.child_task(Link(url, "", Kind.FILE), parent, item.url, parent.depth)
        task.lastmod = parent.lastmod
        if watched := [item.values[name] for name in self._watch if name in item.values.keys() - self.file_fields]:
            task.watch_hash = digest(self._masked(watched))
        return task

    def task_id(
        self, page: str, url: str, body: str | None = None, data: Values | None = None, row_key: str = ""
    ) -> str:
        """Of a request with its secrets revealed. It is also the key of the item that such a page is."""
        url = link_noise.without_session_id(url) if page else link_noise.stable(url)
        return digest(page, *self._masked([url, body, data]), row_key)

    def file_task_id(self, stored_url: str) -> str:
        return self.task_id("", self.secrets.reveal_all(stored_url))

    def unmasked(self, task: Task) -> Task:
        """A copy for making the request and reading its page, which is never stored."""
        if not task.secrets:
            return task
        names = ("url", "body", "headers", "data", "helpers", "referer", "root", "scope_root")
        reveal = self.secrets.reveal_in
        unmasked = task.replace(**{name: reveal(getattr(task, name), task.secrets) for name in names})
        if task.row:
            url, values = reveal([task.row.url, task.row.values], task.secrets)
            unmasked.row = task.row.replace(url=url, values=values)
        return unmasked

    def lasting_values(self, row: Item | StoredItem) -> Values:
        """A row without what differs from one visit to the next."""
        return {
            name: link_noise.stable_in(value)
            for name, value in row.values.items()
            if name[:1] != "_" and name not in self.volatile_fields and not is_empty(value)
        }

    def _masked(self, value: Any) -> Any:
        return self.secrets.variables.hide_in(value, set())

    def _task(self, link: Link, data: Values | None, row: Item | None, referer: str | None) -> Task:
        url = link.url
        body = link.body
        headers = link.headers
        helpers = link.helpers
        marks = set[str]()
        secrets = self.secrets
        task_id = self.task_id(
            link.page,
            url,
            link.key_body or body,
            data,
            "sitemap" if link.kind == Kind.SITEMAP else row.key if row else "",
        )
        watched = self._masked([row.values.get(name) for name in self._watch]) if row and self._watch else None
        self._note_tokens(link)
        if secrets:
            url, body, headers, data, referer, helpers = secrets.hide_in(
                [url, body, headers, data, referer, helpers], marks
            )
            row = row and row.replace(url=secrets.hide(row.url, marks), values=secrets.hide_in(row.values, marks))
        task = Task(task_id, url, link.page, link.kind, secrets.hide(urls.host(link.url)))
        task.body = body
        task.headers = headers
        task.data = data
        task.row = row
        task.referer = referer
        task.helpers = helpers
        task.secrets = sorted(marks) or None
        if row:
            version = self.versions[link.page]
            task.watch_hash = digest(version, watched) if watched else version
        return task

    def _note_tokens(self, link: Link) -> None:
        """What a link sends as a credential is a secret, though a page gave it. A file's signed URL is data."""
        for name in self._token_fields:
            if isinstance(value := (link.helpers or {}).get(name), str):
                self.secrets.add_token(name.lstrip("_"), value)
        if link.kind != Kind.FILE and (link.headers or link.body or "=" in link.url):
            helpers = list((link.helpers or {}).values())
            for name, value, _ in credentials.in_request(link.url, link.headers or {}, link.body or "", helpers):
                self.secrets.add_token(name, value)

    def _placed(self, task: Task, root: str, scope_root: str, depth: int) -> Task:
        task.root = root
        task.scope_root = scope_root
        task.depth = depth
        if self.secrets:
            marks = set(task.secrets or ())
            task.root, task.scope_root = self.secrets.hide_in([root, scope_root], marks)
            task.secrets = sorted(marks) or None
        if task.kind not in (Kind.FILE, Kind.SITEMAP):
            task.depth_group = task.scope_root if self._needs_exact_depth else ""
            task.page_limit_key = digest(*self._masked([root, task.data])) if self.site.scope.max_pages else ""
        return task

    def is_skippable(self, task: Task) -> bool:
        """Whether an incremental run may leave it alone once it is done. Lists are where news appears, so never."""
        if task.kind == Kind.FILE:
            return True
        page = self.site.pages.get(task.page)
        if page is None or task.kind not in (Kind.DETAIL, Kind.FOLLOW):
            return False
        if not page.leads_on:
            return task.kind == Kind.DETAIL or not page.rows
        is_one_item = not page.rows and self.site.stores(task.page) and not any(link.all for link in page.follow)
        return task.kind == Kind.DETAIL and is_one_item
