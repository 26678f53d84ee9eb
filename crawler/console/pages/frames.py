"""Scraped pages in their sandbox. The script asks for `more` of one until its pictures are all there."""

from collections.abc import Callable, Hashable
from contextlib import suppress

from starlette.responses import Response

from crawler.console.rendering import Recent, Visit
from crawler.console.sandbox.markup import framed
from crawler.console.workers.showing import Shown
from crawler.supervisor.calls import Call, CallError

_SECONDS = 60
_FRAMES = Recent[tuple[Call, Shown]](8)


def show_in_frame(visit: Visit, name: Hashable, start: Callable[[], Call]) -> Response:
    """`start` starts one of the processes of `workers.showing`."""
    worker, shown = _FRAMES.get(name) or (None, None)
    if worker and shown and not shown.is_whole:
        before = shown
        shown = None
        with suppress(CallError):  # nobody looked for a while, and it ended
            shown = worker.ask("more", _SECONDS)
        if not shown and visit.text("more"):
            return framed(before.document)
    if not (worker and shown):
        worker = start()
        shown = worker.ask(seconds=_SECONDS)
    _FRAMES.put(name, (worker, shown))
    response = framed(shown.document)
    response.headers["Sitewright-More"] = str(not shown.is_whole).lower()
    return response
