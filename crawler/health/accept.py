"""`status SITE --accept`: the user vouches for the site's last run, or for one field of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from crawler.changes import gone, journal
from crawler.changes.journal import accept_action
from crawler.changes.pending import drop_pending, take_proposed_source
from crawler.changes.writes import ItemWrites
from crawler.errors import InputError
from crawler.health.losses import believe_size
from crawler.health.profile import Profile
from crawler.health.run_checks import LOST_PAGERS
from crawler.health.waiting import held_earlier, held_values, mended_fields, waiting_items
from crawler.items import StoredItem, Values
from crawler.queue import paging
from crawler.runs.findings import Finding
from crawler.runs.records import RUN, Missing, Outcome, Run, load_run, runs_of, save_run
from crawler.store import Store
from crawler.tasks import LastRead, Note, Status

_Edit = Callable[[StoredItem, ItemWrites], None]


@dataclass
class Accepted:
    run: Run
    field: str | None = None
    applied: int = 0
    """The items whose held values are now stored."""
    gone: int = 0
    pages: int = 0
    """The doubted pages that the next run will believe."""
    is_needless: bool = False
    """Whether all that the run held has been mended since, so that nothing was done."""


def accept(store: Store, site: str, field: str | None = None) -> Accepted:
    """Stores what waits, and makes it the new normal. After a kill, doing it again finishes it.

    Raises:
        InputError: The site's last run did not finish, was undone, or found nothing about that field.
    """
    run = _finished_run(store, site)
    if run.is_undone:
        raise InputError(f"{site}: its last run was undone, so there is nothing to accept; crawl it again")
    if field is not None and all(finding.field != field for finding in run.findings):
        raise InputError(f"{site}: its last run holds nothing of a field '{field}'; see: scrapy status {site}")
    mended = mended_fields(store, run)
    findings = [one for one in run.findings if field in (None, one.field) and one.field not in mended]
    accepted = Accepted(run, field, is_needless=bool(mended) and not findings)
    if accepted.is_needless:
        return accepted
    store.atomically(site, partial(_make_normal, store, run, findings, field))
    accepted.applied = _edit(store, run, accept_action(run), waiting_items(store, site), partial(_apply, run, field))
    if field is None:
        accepted.pages = _accept_pages(store, run)
    if run.is_full and _ends_the_wait(store, run, field):
        replaced = {key for suspect in run.suspects for key in suspect.replaces}
        unseen = gone.unseen_items(store, run)
        accepted.gone = _edit(store, run, accept_action(run), unseen, partial(_mark_gone, replaced))
    accepted.run = store.atomically(site, partial(_note_accepted, store, run, field, mended))
    return accepted


def accept_earlier(store: Store, site: str, field: str) -> int:
    """Applies what earlier runs held of one field, and counts the items. `accept` leaves those: many are a bad day's.

    Raises:
        InputError: The site's last run did not finish, or nothing of that field is held.
    """

    def apply(item: StoredItem, writes: ItemWrites) -> None:
        if field in (held := held_earlier(item, run)):
            _store_values(item, {field: held[field]}, writes, action, is_new=item.is_held)

    run = _finished_run(store, site)
    action = journal.new_action("accept")
    if not (applied := _edit(store, run, action, waiting_items(store, site), apply)):
        raise InputError(f"{site}: no value of '{field}' is held from an earlier run; see: scrapy status {site}")
    return applied


def _finished_run(store: Store, site: str) -> Run:
    run = max(runs_of(store, site), key=lambda run: max(run.start_time, run.update_time), default=None)
    if run is None or run.outcome not in (Outcome.OK, Outcome.DEGRADED):
        state = f"the last one is {run.outcome}" if run else "there is none"
        raise InputError(f"{site}: only a run that finished can be accepted, and {state}")
    return run


def _make_normal(store: Store, run: Run, findings: Sequence[Finding], field: str | None) -> None:
    profile = Profile.load(store, run)
    for finding in findings:
        if known := profile.findings.get(finding.subject):
            known.accepted_size = finding.size
        if history := profile.fields.get(f"{finding.page}/{finding.field}"):
            for trait in list(history.holds):
                history.believe(trait, run.start_time)
    if field is None:
        profile.bad_pages = run.counts.get("bad_pages", 0)
        profile.dead_links = run.counts.get("dead_links", 0)
        if run.missing != Missing.GONE and "listed" in run.counts:
            believe_size(profile.size, run.counts["listed"], run)
    profile.save(store, run.site, accept_action(run))


def _edit(store: Store, run: Run, action: str, batches: Iterable[list[StoredItem]], edit: _Edit) -> int:
    """Edits each batch in a transaction, and counts the items that were written."""

    def edit_batch(keys: Sequence[str]) -> int:
        writes = ItemWrites(store, run.site, action, run.time(store.now()))
        for item in store.get_items(run.site, keys).values():
            edit(item, writes)
        writes.write()
        return len(writes.items)

    return sum(store.atomically(run.site, partial(edit_batch, [item.key for item in items])) for items in batches)


def _apply(run: Run, field: str | None, item: StoredItem, writes: ItemWrites) -> None:
    held = {name: value for name, value in held_values(item).items() if field in (None, name)}
    if item.tracking.proposed_in == run.id and (held or (item.is_held and field is None)):
        _store_values(item, held, writes, accept_action(run), is_new=item.tracking.created_in == run.id)


def _store_values(item: StoredItem, values: Values, writes: ItemWrites, action: str, is_new: bool) -> None:
    if is_last := held_values(item).keys() <= values.keys():
        take_proposed_source(item)
    for name, value in values.items():
        if is_new:
            item.values[name] = value
        else:
            writes.change(item, name, value)
    item.change_time = writes.now
    drop_pending(item, values)
    if item.is_held and is_last:
        item.is_held = False
        item.tracking.created_in = action
    writes.put(item)


def _ends_the_wait(store: Store, run: Run, field: str | None) -> bool:
    """Accepting one field does so where missing items waited only for the new ones that were held in their place."""
    if field is None:
        return True
    is_for_new_items = "listed" not in run.counts or run.missing == Missing.GONE
    held = (item for items in store.scan_items(run.site, held=True) for item in items)
    return is_for_new_items and not any(item.tracking.proposed_in == run.id for item in held)


def _mark_gone(replaced: set[str], item: StoredItem, writes: ItemWrites) -> None:
    if gone.missing_since(item) or item.key in replaced:
        item.gone_time = writes.now
        writes.put(item)


def _accept_pages(store: Store, run: Run) -> int:
    """Has the next run believe the pages that were doubted, and the lists that seemed cut short."""
    if not run.queue:
        return 0
    doubted = 0
    # Someone who accepts held changes has said nothing of the few stand-ins beside them.
    if not run.suspects or any(finding.page is None for finding in run.alarms):
        for tasks in store.scan_tasks(run.queue, run=run.id, status=(Status.FAILED, Status.NO_MATCH)):
            doubted += store.atomically(run.site, partial(_believe, store, run, [task.id for task in tasks]))
    if any(name.startswith(LOST_PAGERS) for name in run.counts):
        for tasks in store.scan_tasks(run.queue, status=Status.DONE):
            store.atomically(run.site, partial(_forget_next_links, store, run, [task.id for task in tasks]))
    return doubted


def _believe(store: Store, run: Run, ids: Sequence[str]) -> int:
    tasks = [task for task in store.get_tasks(run.queue, ids).values() if task.run == run.id]
    doubted = [task for task in tasks if task.note == Note.DOUBTED]
    unmatched = [task for task in tasks if task.status == Status.NO_MATCH]
    store.put_tasks(run.queue, [task.replace(last_read=LastRead(is_accepted=True)) for task in doubted + unmatched])
    return len(doubted)


def _forget_next_links(store: Store, run: Run, ids: Sequence[str]) -> None:
    paged = []
    for task in store.get_tasks(run.queue, ids).values():
        if task.is_move_check or (task.run != run.id and paging.position_of(task) == 2):  # it would be asked for
            paged.append(task.replace(last_read=None))
        elif task.last_read and task.last_read.next_link:
            paged.append(task.replace(last_read=task.last_read.replace(next_link="")))
    store.put_tasks(run.queue, paged)


def _note_accepted(store: Store, run: Run, field: str | None, mended: set[str]) -> Run:
    run = load_run(store, run.site, run.id) or run
    journal.remember_record(store, run.site, accept_action(run), RUN, run.id)
    run.settle_findings(lambda finding: field in (None, finding.field))
    run.accepted = field is None or all(finding.field in mended for finding in run.alarms)
    if not run.accepted:
        run.suspects = [suspect for suspect in run.suspects if suspect.field != field]
    save_run(store, run)
    return run
