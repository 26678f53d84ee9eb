"""Deletes what is stored of a site, or of one of its fields."""

from collections.abc import Sequence
from functools import partial

from crawler.changes import journal
from crawler.changes.pending import drop_pending
from crawler.changes.writes import ItemWrites
from crawler.errors import InputError
from crawler.housekeeping import marks
from crawler.items import StoredItem
from crawler.runs.records import runs_of, save_run
from crawler.runs.site_files import SITE_FILE
from crawler.store import Store
from crawler.store.events import ALL_KINDS, Event, Undo
from crawler.tasks import Task


def forget_site(store: Store, site: str) -> None:
    """Its site file stays, pushed or not, and so do downloaded files."""
    marks.mark(store, site, f"sites forget {site}")
    while store.atomically(site, partial(store.delete_some, site)):
        pass
    for record in store.records_of(site):
        if record.kind not in (marks.MARK, SITE_FILE):
            store.atomically(site, partial(store.delete_record, record.kind, site, record.key))
    marks.unmark(store, site)


def check_field(store: Store, site: str, name: str) -> None:
    if marks.is_marked(store, site, _command(site, name)):
        return
    known = {field for run in runs_of(store, site) for fields in run.fields.values() for field in fields}
    for items in store.scan_items(site):
        known.update(*(item.values for item in items))
        if name in known:
            return
    if name not in known:
        raise InputError(f"{site} has no field '{name}'; it has: {', '.join(sorted(known)) or 'none'}")


def forget_field(store: Store, site: str, name: str) -> None:
    """From items, events, carried rows and run records. Nothing earlier can be undone, which would bring it back."""
    marks.mark(store, site, _command(site, name))
    store.atomically(site, lambda: journal.set_undo_limit(store, site, store.last_seq(site)))
    action = journal.new_action("forget")
    for held in (False, True):
        for items in store.scan_items(site, held=held):
            store.atomically(site, partial(_drop_from_items, store, site, action, items, name))
    for events in store.scan_events(site, kinds=ALL_KINDS):
        store.atomically(site, partial(_drop_from_events, store, site, events, name))
    for queue in store.queues(site):
        for tasks in store.scan_tasks(queue):
            store.atomically(site, partial(store.put_tasks, queue, [task for task in tasks if _drop(task, name)]))
    for pages in store.scan_pages(site):
        store.atomically(site, partial(store.put_pages, site, [page for page in pages if _drop(page.task, name)]))
    for run in runs_of(store, site):
        run.fields = {page: _without(fields, name) for page, fields in run.fields.items()}
        run.suspects = [suspect for suspect in run.suspects if suspect.field != name]
        run.samples = {about: sample for about, sample in run.samples.items() if not about.endswith(f"/{name}")}
        store.atomically(site, partial(save_run, store, run))
    marks.unmark(store, site)


def _drop_from_items(store: Store, site: str, action: str, items: Sequence[StoredItem], name: str) -> None:
    writes = ItemWrites(store, site, action, store.now(), Undo.NEVER)
    for item in items:
        _drop_from_item(item, name)
        writes.put(item)
    writes.write()


def _drop_from_item(item: StoredItem, name: str) -> None:
    item.values.pop(name, None)
    if name in (item.pending or ()):
        drop_pending(item, [name])


def _drop_from_events(store: Store, site: str, events: Sequence[Event], name: str) -> None:
    for event in events:
        event.old.pop(name, None)
        event.history.pop(name, None)
        event.added = _without(event.added, name)
        event.record = None
        for item in filter(None, (event.item, event.before)):
            _drop_from_item(item, name)
    store.put_events(site, events)


def _command(site: str, name: str) -> str:
    return f"sites forget {site} --field {name}"


def _without(names: Sequence[str], name: str) -> list[str]:
    return [other for other in names if other != name]


def _drop(task: Task, name: str) -> bool:
    """Takes the field from a task's row, and drops what it remembers of its page. Says whether either was there."""
    remembers = bool(task.fetched and task.fetched.reading)
    if remembers:
        task.fetched = None
    if task.row and name in task.row.values:
        del task.row.values[name]
        return True
    return remembers
