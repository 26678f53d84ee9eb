"""Turns a plain function of a `Visit` into an endpoint, and templates into answers."""

import secrets
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from importlib.resources import files
from threading import Lock
from typing import Any, Generic, TypeVar

from markupsafe import Markup
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from crawler.api import Project
from crawler.console.activity import Activity, activity_of
from crawler.console.addresses import page_url, site_url
from crawler.console.context import Console
from crawler.console.guards import MAX_BODY_BYTES
from crawler.console.wording import in_plain_words, next_run_in_words
from crawler.errors import InputError
from crawler.items import digest
from crawler.report.templates import environment, stylesheet
from crawler.runs.known_sites import KnownSite
from crawler.runs.status import SiteStatus, last_run
from crawler.store import Store

T = TypeVar("T")
STATIC = {
    name: (files("crawler.console.static") / name).read_text(encoding="utf-8")
    for name in ("console.css", "console.js", "editor.js", "pointing.css", "pointing.js", "icon.svg")
}
STATIC["console.css"] = stylesheet() + STATIC["console.css"]
_STATIC_VERSION = digest(STATIC)[:8]


TEMPLATES = environment("crawler.console.templates")
TEMPLATES.filters.update(as_problem=in_plain_words)
TEMPLATES.globals.update(next_run_in_words=next_run_in_words)
TEMPLATES.globals.update(page_url=page_url, site_url=site_url, static=lambda name: f"/static/{name}?{_STATIC_VERSION}")


class Recent(Generic[T]):
    """The last values that were put in."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._lock = Lock()
        self._values: OrderedDict[Hashable, T] = OrderedDict()

    def get(self, key: Hashable) -> T | None:
        return self._values.get(key)

    def pop(self, key: Hashable) -> T | None:
        with self._lock:
            return self._values.pop(key, None)

    def put(self, key: Hashable, value: T) -> T:
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > self._most:
                self._values.popitem(last=False)
        return value


@dataclass(frozen=True)
class Notice:
    text: str
    tone: str = "ok"


_NOTICES = Recent[Notice](100)
_FRAGMENTS = Recent[tuple[object, Markup]](2000)


def macro(template: str, name: str) -> Callable[..., Markup]:
    found: Callable[..., Markup] = getattr(TEMPLATES.get_template(template).module, name)
    return found


def fragment(name: Hashable, source: object, draw: Callable[[], Markup]) -> Markup:
    """Draws a part of a page anew only when `source`, which must determine it, has changed."""
    kept = _FRAGMENTS.get(name)
    return (kept if kept and kept[0] == source else _FRAGMENTS.put(name, (source, draw())))[1]


def render(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    text = TEMPLATES.get_template(template).render({"notice": None, **values})
    return HTMLResponse(text.encode(errors="replace"), status)


def redirect(url: str, text: str = "", tone: str = "ok") -> RedirectResponse:
    """The notice stays on the server, so that no link can put words into a page."""
    if text:
        _NOTICES.put(key := secrets.token_hex(4), Notice(text, tone))
        url += f"{'&' if '?' in url else '?'}notice={key}"
    return RedirectResponse(url, 303)


@dataclass(frozen=True)
class Visit:
    """One request, with its form read and a store open."""

    console: Console
    request: Request
    form: FormData
    store: Store

    @property
    def project(self) -> Project:
        return self.console.project

    def text(self, name: str) -> str:
        """From the form, or else the query."""
        return str(self.form.get(name, self.request.query_params.get(name, "")))

    def number(self, name: str, default: int, least: int = 0, most: int = 10**9) -> int:
        if not (text := self.text(name)):
            return default
        if not (text.isascii() and text.isdecimal() and len(text) < 12 and least <= int(text) <= most):
            raise InputError(f"{name}: expected a whole number from {least:,} to {most:,}")
        return int(text)

    def part(self, name: str) -> str:
        return str(self.request.path_params[name])

    def site(self) -> tuple[str, KnownSite | None]:
        """The stored name of the site in the path. A retired one is not known."""
        name = self.part("site")
        known = self.console.board.site(self.store, name)
        if known is None and not (last_run(self.store, name) or self.store.item_totals(name)):
            raise HTTPException(404, f"There is no site '{name}'.")
        return known.name if known else name, known

    def known_site(self) -> KnownSite:
        name, known = self.site()
        if known is None:
            raise InputError(f"{name} is retired: it has no site file or spider")
        return known

    def reference(self) -> str:
        """What `Project` calls the site in the path."""
        name, known = self.site()
        return known.reference if known else name

    def status(self) -> SiteStatus:
        """How it stands this instant, as `status` says it."""
        return self.project.status(self.reference())

    def activity(self, status: SiteStatus) -> Activity | None:
        return activity_of(status, self.console.jobs.active(status.site))

    def site_page(self, template: str, status: SiteStatus, code: int = 200, /, **values: Any) -> HTMLResponse:
        """A page under a site's heading and tabs."""
        return self.page(template, code, status=status, activity=self.activity(status), **values)

    def page(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        return render(
            template, status, **{"notice": _NOTICES.pop(self.text("notice")), "is_posted": bool(self.form)} | values
        )


def endpoint(handle: Callable[[Visit], Response]) -> Callable[[Request], Awaitable[Response]]:
    def in_thread(request: Request, form: FormData) -> Response:
        console: Console = request.app.state.console
        with console.store() as store:
            return handle(Visit(console, request, form, store))

    async def answer(request: Request) -> Response:
        is_posted = request.method == "POST"
        form = await request.form(max_files=0, max_part_size=MAX_BODY_BYTES) if is_posted else FormData()
        return await run_in_threadpool(in_thread, request, form)

    return answer
