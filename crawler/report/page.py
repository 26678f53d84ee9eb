"""One self-contained HTML page on all sites. It reads a few batches of each, however many items there are."""

from collections import defaultdict
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from crawler.config.catalog import Catalog
from crawler.export.preview import bare_address, brief, field_names
from crawler.items import Change, StoredItem, to_datetime
from crawler.report.charts import BAR_PARTS, fill_lines, items_chart
from crawler.runs.records import Outcome, Run, runs_of
from crawler.runs.site_files import stored_name
from crawler.runs.status import SiteStatus, site_status
from crawler.store import Store

RUNS_SHOWN = 30
FAILURES_SHOWN = 20
CHANGES_SHOWN = 8
SAMPLES_SHOWN = 4
_RUNS_SEARCHED_FOR_CHANGES = 3
_WORST_FIRST = (Outcome.FAILED, Outcome.DEGRADED, Outcome.INTERRUPTED, Outcome.RUNNING, Outcome.OK)


@dataclass(frozen=True)
class SiteReport:
    name: str
    status: SiteStatus
    runs: list[Run]
    """The last of them is the one that the status is about."""
    changes: list[Change]
    samples: dict[str, list[StoredItem]]


def render_report(store: Store, catalog: Catalog) -> str:
    runs: defaultdict[str, list[Run]] = defaultdict(list)
    for run in runs_of(store):
        runs[run.site].append(run)
    sites = [_site_report(store, name, some) for name, some in runs.items()]
    sites.sort(key=lambda site: (not site.status.needs_attention, _WORST_FIRST.index(site.status.outcome), site.name))
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(
        brief=brief, number="{:,}".format, time=_time, duration=_duration, percent=_percent, short_url=_short_url
    )
    environment.tests["web_url"] = _is_web_url
    return environment.from_string(_package_text("report.jinja")).render(
        style=_package_text("report.css"),
        now=store.now(),
        sites=sites,
        never_run=_never_run(store, catalog, set(runs)),
        bar_parts=BAR_PARTS,
        failures_shown=FAILURES_SHOWN,
        items_chart=items_chart,
        fill_lines=fill_lines,
        field_names=field_names,
    )


def _site_report(store: Store, name: str, runs: list[Run]) -> SiteReport:
    status = site_status(store, name)
    last = replace(status.run, outcome=str(status.outcome)) if status.run else runs[-1]
    runs = [*(run for run in runs if run.id != last.id), last][-RUNS_SHOWN:]
    return SiteReport(name, status, runs, _recent_changes(store, name, runs), _samples(store, name, runs))


def _never_run(store: Store, catalog: Catalog, run: set[str]) -> list[str]:
    names = [name for name in catalog.names() if name not in run]
    return [name for name in names if not catalog.is_bundled(name) and stored_name(name, catalog, store) not in run]


def _recent_changes(store: Store, site: str, runs: list[Run]) -> list[Change]:
    """Newest first. History is read oldest first and may be long, so each of the last runs gives one batch of it."""
    changing = [run for run in runs if run.counts.get("changed") or run is runs[-1]]
    found: dict[str, Change] = {}
    for run in reversed(changing[-_RUNS_SEARCHED_FOR_CHANGES:]):
        found |= {change.id: change for change in next(store.scan_changes(site, since=run.start_time), [])}
        if len(found) >= CHANGES_SHOWN:
            break
    return sorted(found.values(), key=lambda change: -change.time)[:CHANGES_SHOWN]


def _samples(store: Store, site: str, runs: list[Run]) -> dict[str, list[StoredItem]]:
    """For each page type, a few of its first items, those seen lately before the others."""
    samples = {}
    for page in {page: None for run in reversed(runs) for page, names in run.fields.items() if names}:
        if items := next(store.scan_items(site, page=page), []):
            samples[page] = sorted(items, key=lambda item: item.update_time < runs[-1].start_time)[:SAMPLES_SHOWN]
    return samples


def _package_text(name: str) -> str:
    return (files("crawler.report") / name).read_text(encoding="utf-8")


def _is_web_url(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://")) and len(value.split()) == 1


def _short_url(url: str) -> str:
    return brief(bare_address(url), 80)


def _time(time: int, form: str = "%Y-%m-%d %H:%M") -> str:
    return to_datetime(time).strftime(form)


def _duration(run: Run) -> str:
    seconds = ((run.end_time or run.update_time) - run.start_time) / 1000
    if seconds < 60:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def _percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{share if share in (0, 1) else min(max(share, 0.01), 0.99):.0%}"
