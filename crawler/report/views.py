"""What a page shows of a site, as typed records. Each costs a few small queries, however many items there are."""

from dataclasses import dataclass

from crawler.export.preview import brief, is_web_url
from crawler.export.selection import owners_of
from crawler.items import Change, StoredItem, Values
from crawler.report.differences import Piece, differences
from crawler.runs.records import RUN, Run, decode_run
from crawler.runs.status import SiteStatus
from crawler.store import Store

RUNS_SHOWN = 30
CHANGES_SHOWN = 8
SAMPLES_SHOWN = 4
_LONGEST_URL = 2000


@dataclass(frozen=True)
class NamedChange:
    change: Change
    item: str
    """The item's name."""
    site: str
    differences: tuple[list[Piece], list[Piece]] | None
    """Of the whole values."""


@dataclass(frozen=True)
class SiteView:
    status: SiteStatus
    runs: list[Run]
    """Oldest first. The last is the one that the status is about."""
    changes: list[NamedChange]
    samples: dict[str, list[StoredItem]]
    """By page type."""


def site_view(store: Store, status: SiteStatus) -> SiteView:
    site = status.site
    return SiteView(status, recent_runs(store, status), recent_changes(store, site), sample_items(store, site))


def recent_runs(store: Store, status: SiteStatus, count: int = RUNS_SHOWN) -> list[Run]:
    if status.run is None:
        return []
    runs = sorted(map(decode_run, store.records(RUN, status.site, newest=count)), key=lambda run: run.start_time)
    return [*(run for run in runs if run.id != status.run.id), status.run.replace(outcome=str(status.outcome))]


def recent_changes(store: Store, site: str | None, count: int = CHANGES_SHOWN) -> list[NamedChange]:
    """Of one site or all. Newest first, with their values cut short."""
    changes = store.latest_changes(count, site)
    owners = {
        name: owners_of(store, name, [each for its_site, each in changes if its_site == name]) for name in dict(changes)
    }
    return [
        NamedChange(
            each.replace(old=_cut(each.old), new=_cut(each.new)),
            owners[name][each.key].name,
            name,
            differences(each.old, each.new),
        )
        for name, each in changes
    ]


def sample_items(store: Store, site: str, count: int = SAMPLES_SHOWN) -> dict[str, list[StoredItem]]:
    """For each page type, its first live items, with their values cut short."""
    pages = sorted(total.page for total in store.item_totals(site) if total.stored > total.gone)
    return {
        page: [
            item.replace(values=_cut_all(item.values))
            for item in store.find_items(site, limit=count, page=page, gone=False)
        ]
        for page in pages
    }


def _cut_all(values: Values) -> Values:
    return {name: _cut(value) for name, value in values.items()}


def _cut(value: object) -> object:
    return value if is_web_url(value) and len(str(value)) <= _LONGEST_URL else brief(value)
