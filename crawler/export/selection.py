"""Which of a site's items or changes an export holds, and their rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any

from crawler.errors import InputError
from crawler.export.preview import item_name
from crawler.export.search import mentions
from crawler.items import Change, StoredItem, Values, from_datetime
from crawler.runs.records import runs_of
from crawler.store import Store
from crawler.store.events import PUBLIC, Undo
from crawler.store.items import ItemFilter

ITEM_BOOKKEEPING = tuple(StoredItem("", "", "", {}, 0, 0, 0).exported(""))
CHANGE_COLUMNS = (*Change("", "", "", "", 0, "", None, None).exported(), "_item", "_site")
_BYTES_AT_ONCE = 8 * 1024**2


@dataclass(frozen=True)
class Selection:
    site: str
    page: str | None = None
    since: int | None = None
    changes: bool = False
    live: bool = False
    as_of: int | None = None
    fields: tuple[str, ...] = ()
    """The columns of items, or the fields whose changes are wanted."""
    gone: bool = False
    """Only items that are."""
    search: str = ""
    """See `search.mentions`."""
    event: str | None = None
    """Only items that had an event of this kind, after `since`."""
    run: str | None = None
    """Only items that had an event in this run."""

    @property
    def is_for_store(self) -> bool:
        """Whether `item_filter` says it all."""
        return not (self.search or self.event or self.run or self.changes) and self.as_of is None

    @property
    def item_filter(self) -> ItemFilter:
        gone = False if self.live else self.gone or None
        return ItemFilter(page=self.page, since=self.since, gone=gone)

    @property
    def chosen_columns(self) -> tuple[str, ...]:
        return () if self.changes else self.fields

    @property
    def last_columns(self) -> tuple[str, ...]:
        return self.chosen_columns or (CHANGE_COLUMNS if self.changes else ITEM_BOOKKEEPING)


@dataclass(frozen=True)
class Batch:
    rows: list[Values]
    ids: list[str]
    """What identifies each row within its site."""
    starts: list[str]
    """The start URL that led to each."""


def parse_time(text: str, now: int, option: str = "--since", *, ends_day: bool = False) -> int:
    """An ISO date or time, which is UTC unless it says otherwise, or an age such as `7d`."""
    text = text.strip()
    try:
        day = date.fromisoformat(text)
        return from_datetime(datetime.combine(day, time.max if ends_day else time.min, UTC))
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text)
        return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        pass
    from pydantic import TypeAdapter, ValidationError

    from crawler.config.types import Seconds

    try:
        if text[-1:].isalpha():  # a bare number could be a year
            return max(0, now - int(TypeAdapter(Seconds).validate_python(text) * 1000))
    except (ValidationError, OverflowError):
        pass
    raise InputError(
        f"{option} {text}: expected a date (2025-03-31), a time (2025-03-31T18:00) or an age (12h, 7d, 2w)"
    )


def parse_selection(
    site: str, now: int, since: str | None = None, as_of: str | None = None, fields: str | None = None, **rest: Any
) -> Selection:
    """From the texts that a user gives. `rest` are the other attributes."""
    names = tuple(dict.fromkeys(filter(None, map(str.strip, (fields or "").split(",")))))
    if fields is not None and not names:
        raise InputError("--fields: expected names, such as name,price")
    first = None if since is None else parse_time(since, now)
    last = None if as_of is None else parse_time(as_of, now, "--as-of", ends_day=True)
    return Selection(site, since=first, as_of=last, fields=names, **rest)


def read(store: Store, selection: Selection) -> Iterator[Batch]:
    return _change_rows(store, selection) if selection.changes else _item_rows(store, selection)


def selected_items(store: Store, selection: Selection) -> Iterator[list[StoredItem]]:
    if selection.as_of is None:
        batches = store.scan_items(selection.site, **selection.item_filter)
    else:
        batches = _past_items(store, selection, selection.as_of)
    if selection.event or selection.run:
        keys = _keys_with_events(store, selection)
        batches = ([item for item in items if item.key in keys] for items in batches)
    if search := selection.search:
        batches = ([item for item in items if mentions([item.url, *item.values.values()], search)] for items in batches)
    return batches


def _past_items(store: Store, selection: Selection, time: int) -> Iterator[list[StoredItem]]:
    from crawler.export.past import items_as_of

    since = selection.since
    for items in items_as_of(store, selection.site, selection.page, time):
        yield [
            item
            for item in items
            if not (selection.live and item.gone_time)
            and (item.gone_time or not selection.gone)
            and (since is None or max(item.change_time, item.gone_time or 0) >= since)
        ]


def _keys_with_events(store: Store, selection: Selection) -> set[str]:
    kinds = [selection.event] if selection.event else PUBLIC
    batches = store.scan_events(selection.site, kinds=kinds, since=selection.since, action=selection.run)
    return {event.item_key for events in batches for event in events if not event.is_minor and event.undo != Undo.DONE}


def item_row(item: StoredItem, selection: Selection) -> Values:
    row = item.exported(selection.site)
    return {name: row.get(name) for name in selection.fields} if selection.fields else row


def _item_rows(store: Store, selection: Selection) -> Iterator[Batch]:
    for items in selected_items(store, selection):
        rows = [item_row(item, selection) for item in items]
        yield Batch(rows, [item.key for item in items], [item.start for item in items])


def _change_rows(store: Store, selection: Selection) -> Iterator[Batch]:
    site = selection.site
    fields = selection.fields
    until = selection.as_of
    for changes in store.scan_changes(site, page=selection.page, since=selection.since):
        changes = [
            each for each in changes if (not fields or each.field in fields) and each.time <= (until or each.time)
        ]
        owners = owners_of(store, site, changes)
        changes = [
            each
            for each in changes
            if (owners[each.key].is_live or not selection.live)
            and not (owners[each.key].is_live and selection.gone)
            and mentions([each.url, owners[each.key].name, each.old, each.new], selection.search)
        ]
        rows = [each.exported() | {"_item": owners[each.key].name, "_site": site} for each in changes]
        yield Batch(rows, [each.id for each in changes], [owners[each.key].start for each in changes])


@dataclass(frozen=True)
class Owner:
    """The item that a change belongs to."""

    name: str = ""
    start: str = ""
    is_live: bool = False


def owners_of(store: Store, site: str, changes: list[Change]) -> dict[str, Owner]:
    """Reads few items at a time where they are large: short changes say nothing of their size."""
    owners: dict[str, Owner] = {}
    keys = list({change.key: None for change in changes})
    count = 4
    while keys:
        some, keys = keys[:count], keys[count:]
        items = store.get_items(site, some)
        owners |= dict.fromkeys(some, Owner())
        owners |= {key: Owner(item_name(it.values), it.start, it.gone_time is None) for key, it in items.items()}
        largest = max((store.size_of(item.values) for item in items.values()), default=1)
        count = max(1, min(count * 8, _BYTES_AT_ONCE // largest))
    return owners


def check_names(store: Store, selections: list[Selection]) -> None:
    """Refuses a page type or field that none of these sites has."""
    page = selections[0].page
    wanted = set(selections[0].fields) - set(ITEM_BOOKKEEPING)
    if page is None and not wanted:
        return
    from crawler.config.types import suggestion

    sites = [selection.site for selection in selections]
    layouts = [run.fields for site in sites for run in runs_of(store, site)]
    owner = f"{sites[0]} has no" if len(sites) == 1 else "no site has"
    pages = {name for layout in layouts for name in layout} | {t.page for s in sites for t in store.item_totals(s)}
    if page is not None and pages and page not in pages:
        raise InputError(f"--page {page}: {owner} such page type; {suggestion(page, sorted(pages))}")
    fields = {name for layout in layouts for names in layout.values() for name in names}
    batches = (items for site in sites for items in store.scan_items(site))
    while wanted - fields and (items := next(batches, None)):  # a hook's fields, and removed ones, are only there
        fields.update(*(item.values for item in items))
    if fields and (unknown := sorted(wanted - fields)):
        raise InputError(f"--fields {unknown[0]}: {owner} such field; {suggestion(unknown[0], sorted(fields))}")
