"""Each site's state and age, in Prometheus's text format."""

from collections.abc import Callable, Iterator, Sequence

from starlette.responses import Response

from crawler.console.rendering import Visit
from crawler.runs.status import SiteStatus, State

_MEDIA_TYPE = "text/plain; version=0.0.4"
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})

Gauge = Callable[[SiteStatus, int], float | None]
"""Of a site's status and the time. None leaves the site out."""
_GAUGES: dict[str, tuple[str, Gauge]] = {
    "needs_attention": ("1 if the site needs its owner.", lambda status, now: int(status.needs_attention)),
    "items": ("Items stored.", lambda status, now: status.items),
    "last_run_age_seconds": (
        "Time since its last run ended, or last wrote.",
        lambda status, now: (now - status.run.update_time) / 1000 if status.run else None,
    ),
    "last_run_duration_seconds": (
        "How long its last run took, or has taken so far.",
        lambda status, now: max(0, status.run.update_time - status.run.start_time) / 1000 if status.run else None,
    ),
    "last_run_failed_pages": (
        "Pages that failed in its last run.",
        lambda status, now: status.run.tasks.get("failed", 0) if status.run else None,
    ),
    "next_run_timestamp_seconds": (
        "When the timetable next starts it.",
        lambda status, now: status.next_run / 1000 if status.next_run else None,
    ),
}


def show(visit: Visit) -> Response:
    """Each site's state and age, for Prometheus."""
    statuses = visit.console.board.snapshot(visit.store).statuses
    return Response("".join(f"{line}\n" for line in lines(statuses, visit.store.now())), media_type=_MEDIA_TYPE)


def lines(statuses: Sequence[SiteStatus], now: int) -> Iterator[str]:
    yield from _header("state", "1 for the state that the site is in.")
    for status in statuses:
        for state in State:
            yield f'sitewright_site_state{{{_label(status)},state="{state}"}} {int(status.state == state)}'
    for name, (description, gauge) in _GAUGES.items():
        yield from _header(name, description)
        for status in statuses:
            if (value := gauge(status, now)) is not None:
                yield f"sitewright_site_{name}{{{_label(status)}}} {value}"


def _header(name: str, description: str) -> Iterator[str]:
    yield f"# HELP sitewright_site_{name} {description}"
    yield f"# TYPE sitewright_site_{name} gauge"


def _label(status: SiteStatus) -> str:
    return f'site="{status.site.translate(_ESCAPES)}"'
