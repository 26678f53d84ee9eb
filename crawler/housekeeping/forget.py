"""Deletes what is stored of a site, or of one of its fields."""

from collections.abc import Sequence
from functools import partial

from crawler.changes import journal
from crawler.changes.pending import drop_pending
from crawler.errors import InputError
from crawler.housekeeping import marks
from crawler.runs.records import runs_of, save_run
from crawler.runs.site_files import SITE_FILE
from crawler.store import Store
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
    """From items, history, carried rows and run records. The journal goes whole, or `undo` would bring it back."""
    marks.mark(store, site, _command(site, name))
    while store.atomically(site, partial(journal.drop_some, store, site)):
        pass
    for held in (False, True):
        for items in store.scan_items(site, held=held):
            items = [item for item in items if name in item.values or name in (item.pending or ())]
            for item in items:
                item.values.pop(name, None)
                drop_pending(item, [name])
            store.atomically(site, partial(store.put_items, site, items))
    for changes in store.scan_changes(site):
        store.atomically(site, partial(store.delete_changes, site, [one.id for one in changes if one.field == name]))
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
