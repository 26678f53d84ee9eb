"""The API's description of itself, in OpenAPI 3.1. A test holds it to the routes and to real answers."""

from starlette.responses import JSONResponse, Response

from crawler.console.rendering import Visit
from crawler.items import Values
from crawler.runs.records import Outcome
from crawler.runs.status import State

_TEXT = {"type": "string"}
_TEXT_OR_NULL = {"type": ["string", "null"]}
_COUNT = {"type": "integer", "minimum": 0}
_SWITCH = {"type": "boolean"}
_ROWS = {"type": "array", "items": {"type": "object"}}
_OUTCOME = {"enum": [*Outcome, None]}


def _object(**properties: Values) -> Values:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _reference(name: str) -> Values:
    return {"$ref": f"#/components/schemas/{name}"}


def _answer(description: str, schema: Values) -> Values:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _operation(name: str, summary: str, schema: Values, status: str = "200", **query: Values) -> Values:
    return {
        "operationId": name,
        "summary": summary,
        "parameters": [{"name": key, "in": "query", "schema": value} for key, value in query.items()],
        "responses": {status: _answer(summary, schema), "default": _answer("An error.", _reference("Error"))},
    }


def _path(parameter: str, **operations: Values) -> Values:
    return {"parameters": [{"name": parameter, "in": "path", "required": True, "schema": _TEXT}], **operations}


_SCHEMAS = {
    "Error": _object(error=_TEXT),
    "Status": _object(
        site=_TEXT,
        state={"enum": list(State)},
        needs_attention=_SWITCH,
        outcome=_OUTCOME,
        problems={"type": "array", "items": _TEXT},
        findings=_ROWS,
        items=_COUNT,
        start_time=_TEXT_OR_NULL,
        end_time=_TEXT_OR_NULL,
        schedule=_TEXT_OR_NULL,
        next_run=_TEXT_OR_NULL,
    ),
    "Run": _object(
        id=_TEXT,
        site=_TEXT,
        state={"enum": ["waiting", "running", "ended"]},
        outcome=_OUTCOME,
        target=_TEXT_OR_NULL,
    ),
}
_ITEM_OPTIONS: dict[str, Values] = {
    **dict.fromkeys(("limit", "offset"), _COUNT),
    **dict.fromkeys(("q", "show", "run", "page", "since", "as_of", "fields"), _TEXT),
    **dict.fromkeys(("live", "gone", "changes"), _SWITCH),
}
_STATUS = _reference("Status")
_RUN = _reference("Run")
_PATHS = {
    "/api/sites": {"get": _operation("listSites", "How every site stands.", {"type": "array", "items": _STATUS})},
    "/api/sites/{site}": _path("site", get=_operation("getSite", "How a site stands.", _STATUS)),
    "/api/sites/{site}/items": _path(
        "site",
        get=_operation("listItems", "Items, as exported.", _object(items=_ROWS, total=_COUNT), "200", **_ITEM_OPTIONS),
    ),
    "/api/sites/{site}/events": _path(
        "site",
        get=_operation("listEvents", "Events, in order.", _object(events=_ROWS), after=_COUNT, limit=_COUNT),
    ),
    "/api/sites/{site}/runs": _path("site", post=_operation("startRun", "Runs a site, unless it is.", _RUN, "202")),
    "/api/sites/{site}/stop": _path("site", post=_operation("stopRun", "Stops a site's run.", _RUN, "202")),
    "/api/runs/{id}": _path("id", get=_operation("getRun", "How a run that was started stands.", _RUN)),
    "/api/openapi.json": {"get": _operation("describe", "This description.", {"type": "object"})},
}
DESCRIPTION = {
    "openapi": "3.1.0",
    "info": {"title": "Sitewright", "version": "1"},
    "security": [{"token": []}],
    "paths": _PATHS,
    "components": {"schemas": _SCHEMAS, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
}


def show(visit: Visit) -> Response:
    return JSONResponse(DESCRIPTION)
