"""What a run's verdict does to its items: changes become true or are held, and files take their place."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain, islice

from crawler.changes.compare import is_news
from crawler.changes.files import Downloads
from crawler.changes.news import found_by
from crawler.changes.page_facts import facts_of
from crawler.changes.pending import awaits_verdict, drop_pending, take_proposed_source
from crawler.changes.writes import ItemWrites
from crawler.items import StoredItem, Values, digest, is_empty
from crawler.queue.results import files_in
from crawler.runs.plan import Plan
from crawler.runs.records import Missing, Run, Step, heartbeat
from crawler.store import Store
from crawler.store.base import BATCH


def finalize_items(store: Store, plan: Plan, run: Run) -> Iterator[Step]:
    yield from _settle_held_items(store, plan, run)
    for items in store.scan_items(run.site, pending=True):
        yield partial(_apply_pending, store, plan, [item.key for item in items])
    for items in store.scan_items(run.site, since=run.start_time) if run.suspects else ():
        yield partial(_hold_new, store, plan, [item.key for item in items if item.tracking.created_in == run.id])


def _suspect_fields(plan: Plan, run: Run, item: StoredItem) -> set[str]:
    owners = facts_of(plan, item.page).owners
    suspects = [each for each in run.suspects if each.holds(item.key)]
    if any(each.is_of_whole_item and each.page == item.page for each in suspects):
        return {*item.values, *(item.pending or ())}
    return {each.field for each in suspects if each.page == owners.get(each.field, item.page)}


def _settle_held_items(store: Store, plan: Plan, run: Run) -> Iterator[Step]:
    """New items that an earlier run held, and that this one did not find again.

    One is dropped if the run found it with other values in the held fields, or found the real page where it had stood
    in. Otherwise it has left, and stays held.
    """

    def rest_of(item: StoredItem, names: Collection[str]) -> str:
        return digest(
            item.page, {name: value for name, value in plan.lasting_values(item).items() if name not in names}
        )

    missing: dict[frozenset[str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    stand_ins: dict[str, list[str]] = defaultdict(list)  # by task
    for items in store.scan_items(run.site, held=True):
        for item in items:
            if item.gone_time is None and item.seen.get(run.scope_id, run.id) != run.id:
                names = frozenset(item.pending or ())
                missing[names][rest_of(item, names)].append(item.key)
                if item.tracking.is_from_unusual_page and facts_of(plan, item.page).is_open_ended:
                    stand_ins[item.task].append(item.key)
        yield heartbeat
    for items in found_by(store, run) if missing else ():
        found = (rests.pop(rest_of(item, names), ()) for item in items for names, rests in missing.items())
        new = (item for item in items if item.tracking.created_in == run.id)
        replaced = (stand_ins.pop(item.task, ()) for item in new if not item.tracking.is_from_unusual_page)
        yield partial(_drop_held, store, list(chain(*found, *replaced)))
    left = (key for rests in missing.values() for keys in rests.values() for key in keys)
    is_sure = run.is_full and run.missing == Missing.GONE and not (run.failed_lists or run.capped_lists)
    while is_sure and (keys := list(islice(left, BATCH))):
        yield partial(_mark_left, store, keys)


def _drop_held(store: Store, keys: Sequence[str], run: Run) -> None:
    writes = ItemWrites(store, run.site, run.id, run.time(store.now()))
    for item in store.get_items(run.site, keys).values():
        writes.delete(item)
    writes.write()


def _mark_left(store: Store, keys: Sequence[str], run: Run) -> None:
    writes = ItemWrites(store, run.site, run.id, run.time(store.now()))
    for item in store.get_items(run.site, keys).values():
        item.gone_time = writes.now
        writes.put(item)
    writes.write()


def _apply_pending(store: Store, plan: Plan, keys: Sequence[str], run: Run) -> None:
    items = list(store.get_items(run.site, keys).values())
    downloads = Downloads(store, plan, run, items)
    writes = ItemWrites(store, run.site, run.id, run.time(store.now()))
    for item in items:
        was_changed = item.tracking.changed_in == run.id
        _apply_to(item, plan, run, downloads, writes)
        if not was_changed and item.tracking.changed_in == run.id:
            run.add_count("changed")
            run.add_count("unchanged", -(item.seen.get(run.scope_id) == run.id))
    writes.write()


def _apply_to(item: StoredItem, plan: Plan, run: Run, downloads: Downloads, writes: ItemWrites) -> None:
    is_ours, is_new = awaits_verdict(item, run), item.tracking.created_in == run.id
    suspect = _suspect_fields(plan, run, item) if is_ours else set()
    held = suspect & (item.pending or {}).keys()
    if is_ours and not held:
        take_proposed_source(item)
    waiting: Values = {}
    for name, value in (item.pending or {}).items():
        old = item.values.get(name)
        if name in plan.file_fields and any(files_in(value)):
            settled, is_final = downloads.fill_in(value, old, is_ours)
            waiting |= {} if is_final else {name: value}
            if not any(files_in(settled)) and not any(files_in(old)) and not is_new and is_news(old, settled):
                writes.change(item, name, settled)
            elif not any(files_in(settled)) or any(files_in(old)):
                item.values[name] = settled
            writes.put(item)
        elif not is_ours or name in held:
            waiting[name] = value
        elif is_new:
            item.values[name] = value
        else:
            writes.change(item, name, value)
    if held and not item.tracking.is_judged and not is_new:
        _count_held(run, item, held)
    if is_ours:
        item.tracking.proposed_in, item.tracking.is_judged = run.id, True
        writes.put(item)
    item.pending = waiting
    drop_pending(item, ())


def _hold_new(store: Store, plan: Plan, keys: Sequence[str], run: Run) -> None:
    """A new item is stored without its suspect values, or not at all if they make its key or are all it has."""
    writes = ItemWrites(store, run.site, run.id, run.time(store.now()))
    for item in store.get_items(run.site, keys).values():
        facts, suspect = facts_of(plan, item.page), _suspect_fields(plan, run, item)
        values = {name: item.values[name] for name in suspect - plan.file_fields if item.values.get(name) is not None}
        if item.is_held or not suspect:
            continue
        has_more = any(not is_empty(item.values[name]) for name in facts.content_of(item.values.keys() - suspect))
        is_whole = suspect >= item.values.keys() and any(each.is_of_whole_item for each in run.suspects)
        if is_whole or any(map(facts.is_keyed_by, suspect)) or (facts.is_open_ended and values and not has_more):
            item.is_held = True
            item.pending = (item.pending or {}) | {name: item.values.get(name) for name in suspect - plan.file_fields}
            run.add_count("new", -1)
        elif values:
            item.pending = (item.pending or {}) | values
            item.values |= dict.fromkeys(values)
        else:
            continue
        item.tracking.proposed_in, item.tracking.is_judged = run.id, True
        _count_held(run, item, suspect if item.is_held else values)
        writes.put(item)
    writes.write()


def _count_held(run: Run, item: StoredItem, names: Collection[str]) -> None:
    run.add_count("held")
    for suspect in run.suspects:
        suspect.held += suspect.field in names and suspect.holds(item.key)
