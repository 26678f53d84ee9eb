"""Adding a site by clicking on its values."""

import re
import secrets
from collections import OrderedDict
from dataclasses import dataclass
from functools import partial
from threading import Lock

from starlette.exceptions import HTTPException
from starlette.responses import Response

from crawler import urls
from crawler.authoring.inference.names import unused
from crawler.authoring.inference.specs import inline
from crawler.authoring.learn.draft import bare_site_file
from crawler.config.catalog import SiteFile
from crawler.console import site_texts
from crawler.console.addresses import page_url, site_url
from crawler.console.drafts import Drafts
from crawler.console.masking import MaskedFile
from crawler.console.pages import editor
from crawler.console.pages.frames import show_in_frame
from crawler.console.rendering import Visit, redirect, render
from crawler.console.sandbox.markup import framed
from crawler.console.workers import site_work
from crawler.console.workers.pointing import process
from crawler.console.workers.pointing.choices import TYPES
from crawler.console.workers.pointing.messages import Action, Screen, Source
from crawler.console.workers.showing import show_live
from crawler.errors import InputError, PageError
from crawler.supervisor.calls import Call

MOST_SESSIONS = 4
_SECONDS = 180
_OPTIONS = {"render": ("pages.list.render", "true"), "as_browser": ("http.user_agent", "browser")}


@dataclass
class Session:
    url: str
    file: SiteFile
    overrides: dict[str, str]
    worker: Call

    def screen(self) -> Screen:
        screen: Screen = self.worker.ask(Action("look"), _SECONDS)
        return screen


_sessions: OrderedDict[str, Session] = OrderedDict()
_lock = Lock()


def ask_for_url(visit: Visit, error: str = "") -> Response:
    chosen = {name: bool(visit.text(name)) for name in _OPTIONS}
    return visit.page("new.jinja", 422 if error else 200, url=visit.text("url"), error=error, **chosen)


def begin(visit: Visit) -> Response:
    try:
        url = site_work.web_address(visit.text("url")).replace("{", "%7B").replace("}", "%7D")
        file = bare_site_file([url])
        overrides = dict(pair for name, pair in _OPTIONS.items() if visit.text(name))
        worker = visit.console.workers.start(process.main, file, overrides)
        worker.ask(seconds=_SECONDS)
    except (InputError, PageError) as error:
        return ask_for_url(visit, MaskedFile(str(error)).text)
    with _lock:
        _sessions[key := secrets.token_hex(6)] = Session(url, file, overrides, worker)
        while len(_sessions) > MOST_SESSIONS:
            _sessions.popitem(last=False)[1].worker.stop()
    Drafts(visit.console.folder).remove_old()
    return redirect(page_url(f"/new/{key}"))


def show(visit: Visit) -> Response:
    if not _open_session(visit) and (text := Drafts(visit.console.folder).get(visit.part("session"))):
        problem = editor.Problem(None, "This draft's page is no longer open. Here is its site file, as you left it.")
        return editor.page(visit, text, editor.Results(problems=[problem]), code=410)
    session = _session(visit)
    return _page(visit, session, session.screen())


def act(visit: Visit) -> Response:
    """`do` is an action's kind, or `save` or `edit`, with its target after a colon."""
    if not (session := _open_session(visit)):
        return show(visit)
    kind, _, target = visit.text("do").partition(":")
    try:
        if kind in ("save", "edit"):
            return _finish(visit, session.screen(), kind)
        action = Action("look" if kind == "source" else kind, target, visit.text("value"), visit.text("side"))
        return _page(visit, session, session.worker.ask(action, _SECONDS))
    except (InputError, PageError) as error:
        return _page(visit, session, _session(visit).screen(), str(error))


def frame(visit: Visit) -> Response:
    session = _session(visit)
    source: Source = session.worker.ask(Action("source", side=visit.part("side")), _SECONDS)
    if source.document:
        return framed(source.document)
    page = (session.url, source.url, source.body)
    start = partial(visit.console.workers.start, show_live, session.file, session.overrides, *page)
    return show_in_frame(visit, (visit.part("session"), source.url), start)


def _finish(visit: Visit, screen: Screen, kind: str) -> Response:
    if not screen.text:
        raise InputError("click at least one value first")
    name = visit.text("name").strip()
    schedule = visit.text("schedule").strip()
    text = (
        screen.text.replace("\npages:\n", f"\nschedule: {inline(schedule)}\npages:\n", 1) if schedule else screen.text
    )
    if kind == "edit":
        return editor.page(visit, text=text)
    site_texts.check_new_name(visit, name)
    file = site_texts.new_file(visit, name, text)
    visit.console.workers.run(site_work.check, file)
    site_texts.create(visit, file)
    Drafts(visit.console.folder).remove(visit.part("session"))
    with _lock:
        if session := _sessions.pop(visit.part("session"), None):
            session.worker.stop()
    return redirect(site_url(name), f"Saved {file.label}.")


def _open_session(visit: Visit) -> Session | None:
    session = _sessions.get(visit.part("session"))
    return session if session and session.worker.is_alive else None


def _session(visit: Visit) -> Session:
    if not (session := _open_session(visit)):
        raise HTTPException(410, "This draft is no longer open. Choose Add a site to begin again.")
    return session


def _page(visit: Visit, session: Session, screen: Screen, error: str = "") -> Response:
    text = MaskedFile(screen.text).text
    Drafts(visit.console.folder).put(visit.part("session"), text)
    return render(
        "pointing.jinja",
        screen=screen,
        types=TYPES,
        text=text,
        address=page_url(f"/new/{visit.part('session')}"),
        name=visit.text("name") or _suggested_name(visit, session.url),
        schedule=visit.text("schedule"),
        error=error,
    )


def _suggested_name(visit: Visit, url: str) -> str:
    host = urls.host(url).removeprefix("www.")
    statuses = visit.console.board.snapshot(visit.store).statuses
    name = host.partition(".")[0] if re.search(r"\.[a-z]+$", host) else "shop"
    return unused(name, {status.site for status in statuses})
