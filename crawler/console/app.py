"""Every address of the console."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from crawler.console import api, masking, metrics, openapi
from crawler.console.addresses import set_home
from crawler.console.context import Console
from crawler.console.guards import Guards, Hosts
from crawler.console.pages import editor, items, mending, overview, pointing, runs, site
from crawler.console.rendering import STATIC, endpoint, render
from crawler.errors import InputError, PageError, StoreError
from crawler.logs import printable
from crawler.program import as_typed

_ROUTES = {
    "GET /": overview.show,
    "GET /timetable": overview.timetable,
    "GET /sites/{site}": site.show,
    "POST /sites/{site}/accept": site.accept,
    "POST /sites/{site}/accept-earlier": site.accept_earlier,
    "POST /sites/{site}/undo": site.undo,
    "POST /sites/{site}/pause": site.pause,
    "POST /sites/{site}/resume": site.resume,
    "POST /sites/{site}/deliver": site.deliver,
    "GET /sites/{site}/failures": site.failures,
    "GET /sites/{site}/heading": runs.heading,
    "GET /sites/{site}/runs": runs.show,
    "POST /sites/{site}/runs": runs.start,
    "POST /sites/{site}/stop": runs.stop,
    "GET /sites/{site}/runs/{id}": runs.show_one,
    "GET /sites/{site}/items": items.listing,
    "GET /sites/{site}/download": items.download,
    "GET /sites/{site}/items/{key}": items.show,
    "GET /sites/{site}/kept/{page}": items.kept_page,
    "GET /sites/{site}/repair": mending.proposal,
    "POST /sites/{site}/repair": mending.propose,
    "POST /sites/{site}/apply": mending.apply,
    "GET /sites/{site}/replay": mending.preview_replay,
    "POST /sites/{site}/replay": mending.store_replay,
    "GET /sites/{site}/file": editor.show,
    "POST /sites/{site}/file": editor.act,
    "GET /new": pointing.ask_for_url,
    "POST /new": pointing.begin,
    "GET /new/file": editor.show,
    "POST /new/file": editor.act,
    "GET /new/{session}": pointing.show,
    "POST /new/{session}": pointing.act,
    "GET /new/{session}/pages/{side}": pointing.frame,
    "GET /api/sites": api.sites,
    "GET /api/sites/{site}": api.site,
    "GET /api/sites/{site}/items": api.items,
    "GET /api/sites/{site}/events": api.events,
    "POST /api/sites/{site}/runs": api.start,
    "POST /api/sites/{site}/stop": api.stop,
    "GET /api/runs/{id}": api.run,
    "GET /api/openapi.json": openapi.show,
    "GET /metrics": metrics.show,
}
_STATUSES = {InputError: 400, PageError: 502, StoreError: 503}
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def make_app(console: Console, token: str, hosts: Hosts) -> ASGIApp:
    routes = [Route(key.split()[1], endpoint(handle), methods=key.split()[:1]) for key, handle in _ROUTES.items()]
    app = Starlette(
        routes=[*routes, Route("/static/{name}", _static)],
        exception_handlers=dict.fromkeys((HTTPException, Exception, *_STATUSES), _explain),
    )
    app.state.console = console
    public = {f"/static/{name}" for name in STATIC}
    guards = Guards(app, token, hosts, public, _sign_in_page)
    set_home(guards.home)
    masking.set_key(token)
    return guards


def _sign_in_page(target: str, is_wrong: bool) -> Response:
    return render("sign_in.jinja", 401, target=target, is_wrong=is_wrong)


async def _static(request: Request) -> Response:
    if (name := request.path_params["name"]) not in STATIC:
        raise HTTPException(404)
    headers = {"Cache-Control": "max-age=31536000, immutable"}  # its address changes with it
    return Response(STATIC[name], headers=headers, media_type=_MEDIA_TYPES[name.rpartition(".")[2]])


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status = error.status_code
        text = error.detail
    else:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
        text = str(error) if status != 500 else "This is a fault in Sitewright. The console's output has the traceback."
    text = as_typed(printable(text))
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"error": text}, status)
    return render("error.jinja", status, status=status, text=text, site=request.path_params.get("site"))
