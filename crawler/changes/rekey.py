"""Gives stored items their new keys after `key` was edited, with their times and history.

A new key cannot always be worked out from stored values: it may need a helper, a new field, or the value as it was
before a pipeline. So each item is moved to an *alias*, a digest of the best values that it has, and a run that reads
an unknown item looks for its alias. Where the new key is made of stored values, the alias is that key.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, pairwise

import msgspec

from crawler import link_noise
from crawler.changes import journal
from crawler.changes.compare import is_news
from crawler.changes.page_facts import facts_of
from crawler.changes.writes import ItemWrites, move_items
from crawler.items import Item, Record, StoredItem, digest, is_empty
from crawler.runs.plan import Plan
from crawler.runs.records import Run, Step, heartbeat, runs_of
from crawler.store import Store
from crawler.store.base import BATCH
from crawler.store.codec import from_values
from crawler.store.events import Event, Undo

KEYS = "keys"


class KeyRule(Record):
    """What a page type's stored items are keyed by."""

    site: str
    page: str
    key_page: str = ""
    key: list[str] = msgspec.field(default_factory=list)
    fields: list[str] = msgspec.field(default_factory=list)
    """The fields that its items have."""
    alias: list[str] | None = None
    """The fields that an alias is made of, or none of them for the item's URL. None if `key` was never edited."""


def _rules(store: Store, site: str) -> dict[str, KeyRule]:
    return {record["page"]: from_values(record, KeyRule) for record in store.records(KEYS, site)}


def _alias(plan: Plan, rule: KeyRule, item: Item | StoredItem) -> str:
    parts = [item.values.get(name) for name in rule.alias] if rule.alias else [item.url]
    if all(map(is_empty, parts)):
        return ""
    parts = link_noise.stable_in(plan.secrets.variables.hide_in(parts))
    return digest(rule.key_page, parts) if rule.key and rule.alias == rule.key else digest("alias", rule.page, parts)


class Aliases:
    def __init__(self, store: Store, plan: Plan, run: Run) -> None:
        self._store, self._plan, self._run = store, plan, run

    def claim(self, unknown: Sequence[Item]) -> dict[str, StoredItem]:
        """Moves the stored items that these are to their keys, and gives them."""
        store, run = self._store, self._run
        rules = _rules(store, run.site) if unknown else {}
        aliased = [(rules[item.page], item) for item in unknown if item.page in rules]
        wanted = {
            _alias(self._plan, rule, item): item.key for rule, item in reversed(aliased) if rule.alias is not None
        }
        found = store.get_items(run.site, wanted) if wanted else {}
        moves = {wanted[alias]: alias for alias, item in found.items() if item.seen.get(run.scope_id) != run.id}
        if moves:
            move_items(store, run.site, run.id, {alias: key for key, alias in moves.items()})
        return store.get_items(run.site, moves) if moves else {}


def rekey_items(store: Store, plan: Plan, run: Run) -> Iterator[Step]:
    """A rule is saved after its items have moved, so a run that is killed half way goes on when it is resumed."""
    rules = _rules(store, run.site)
    for page in plan.site.pages:
        facts = facts_of(plan, page)
        old = rules.get(page) or _rule_before_records(store, plan, run, page)
        new = KeyRule(run.site, page, facts.key_page, list(facts.key), list(facts.owners), old.alias if old else None)
        if old and (old.key_page, old.key) != (new.key_page, new.key):
            new.alias = _alias_fields(store, old, new, facts.is_keyed_by_values)
            yield from _move_to_aliases(store, plan, new, were_versions=not old.key)
        if new != rules.get(page):
            yield partial(_save, store, new)
        if new.alias is not None:
            yield _note_aliases


def _rule_before_records(store: Store, plan: Plan, run: Run, page: str) -> KeyRule | None:
    """Where no rule is on record and the site file was edited since its last run, `key` may have been."""
    earlier = [other for other in runs_of(store, run.site) if other.id != run.id]
    if earlier and earlier[-1].config_id != run.config_id and facts_of(plan, page).key:
        return KeyRule(run.site, page)
    return None


def _alias_fields(store: Store, old: KeyRule, new: KeyRule, is_keyed_by_values: bool) -> list[str]:
    items = next(store.scan_items(new.site, page=new.page), [])
    stored = {name for item in items for name in item.values}
    for names in (new.key, old.key):
        if names and stored.issuperset(names):
            return names
    shares_urls = len({item.url for item in items}) < len(items)
    return sorted(stored.intersection(new.fields or stored)) if shares_urls or is_keyed_by_values else []


def _move_to_aliases(store: Store, plan: Plan, rule: KeyRule, were_versions: bool) -> Iterator[Step]:
    groups: dict[str, list[str]] = defaultdict(list)
    for items in store.scan_items(rule.site, page=rule.page):
        for item in items:
            if (alias := _alias(plan, rule, item)) and alias != item.key:
                groups[alias].append(item.key)
        yield heartbeat
    remaining = iter(groups.items())
    while batch := dict(islice(remaining, BATCH)):
        yield partial(_move, store, batch, were_versions)


def _move(store: Store, groups: Mapping[str, Sequence[str]], were_versions: bool, run: Run) -> None:
    """Of several items with one new key, the first live one gets it. The others keep theirs, or become its history."""
    stored = store.get_items(run.site, {key for alias, keys in groups.items() for key in (alias, *keys)})
    moves: dict[str, str] = {}
    for alias, keys in groups.items():
        in_order = [stored[key] for key in (alias, *keys) if key in stored]
        items = sorted(in_order, key=lambda item: item.update_time)
        if len(items) > 1 and were_versions and all(a.update_time < b.create_time for a, b in pairwise(items)):
            _fold(store, run, items)
            moves |= {item.key: alias for item in items if item.key != alias and items[-1].key != alias}
        elif items and alias not in stored:
            moves[next((item for item in in_order if item.gone_time is None), items[-1]).key] = alias
    # A detail task's id holds its row's old key, and a refresh of it would bring that key back.
    tasks = store.get_tasks(run.queue, {stored[key].task for key in moves})
    outdated = [task.id for task in tasks.values() if task.row and not task.run.startswith(run.id)]
    if outdated:
        store.delete_tasks(run.queue, outdated)
    move_items(store, run.site, run.id, moves)


def _fold(store: Store, run: Run, versions: Sequence[StoredItem]) -> None:
    """Rows with no key were each a new item when a value changed. The newest takes the others as its history."""
    newest = versions[-1]
    notes = []
    for old, new in pairwise(versions):
        changed = {name: was for name, value in new.values.items() if is_news(was := old.values.get(name), value)}
        history = {name: digest(old.key, new.key, name) for name in changed}
        note = Event(new.create_time, run.id, item=new, old=changed, history=history, item_key=newest.key)
        notes.append(note.replace(undo=Undo.POSSIBLE))
    noted = {change.id for changes in store.scan_changes(run.site, key=newest.key) for change in changes}
    store.add_to_log(run.site, [note for note in notes if not noted.issuperset(note.history.values())])
    _write(store, run, newest.replace(create_time=versions[0].create_time))


def _write(store: Store, run: Run, item: StoredItem) -> None:
    writes = ItemWrites(store, run.site, run.id, run.time(store.now()))
    writes.put(item)
    writes.write()


def move_all(store: Store, moves: Sequence[tuple[str, str]], run: Run) -> None:
    """Joins each page that has moved with the new item that this run made of it, which is then neither new nor gone."""
    for old_key, new_key in moves:
        _join(store, run, old_key, new_key)


def _join(store: Store, run: Run, old_key: str, new_key: str) -> None:
    stored = store.get_items(run.site, [old_key, new_key])
    if len(stored) < 2 or stored[new_key].tracking.created_in != run.id:
        return
    item, read = stored[old_key], stored[new_key]
    differing = {name: value for name, value in read.values.items() if is_news(item.values.get(name), value)}
    item.pending = (differing | (read.pending or {})) or None
    item.tracking.proposed_in, item.tracking.is_judged = run.id if item.pending else "", False
    item.url, item.task, item.start, item.kept_page = read.url, read.task, read.start, read.kept_page
    item.tracking.listed_on = read.tracking.listed_on
    item.seen, item.update_time, item.gone_time = item.seen | read.seen, read.update_time, None
    _write(store, run, item)
    move_items(store, run.site, run.id, {old_key: new_key})
    for name, count in (("new", -1), (f"new/{read.page}", -1), ("unchanged", 1), (f"known/{read.page}", 1)):
        run.add_count(name, count)


def _save(store: Store, rule: KeyRule, run: Run) -> None:
    if rule.alias is not None:
        journal.remember_record(store, run.site, run.id, KEYS, rule.page)
    store.put_record(KEYS, run.site, rule.page, rule)


def _note_aliases(run: Run) -> None:
    run.has_aliases = True
