"""Writes and reads a site's log for tests."""

from itertools import chain

from crawler.changes import journal
from crawler.changes.news import news_between
from crawler.changes.writes import ItemWrites
from crawler.items import StoredItem
from crawler.store.events import Event


def write_items(store, site, items=(), deleted=(), action="run", time=1000):
    """With their events."""
    writes = ItemWrites(store, site, action, time)
    for item in items:
        writes.put(item)
    for item in store.items_in_order(site, deleted):
        writes.delete(item)
    store.atomically(site, writes.write)


def add_history(store, site, changes):
    """Touches no item."""
    events = []
    for change in changes:
        item = StoredItem(change.key, change.page, change.url, {change.field: change.new}, 0, 0, 0)
        event = Event(change.time, change.run, item=item, item_key=change.key)
        events.append(event.replace(old={change.field: change.old}, history={change.field: change.id}))
    store.add_to_log(site, events)


def events_of(store, site="shop", **wanted):
    return list(chain.from_iterable(store.scan_events(site, **wanted)))


def news_of(store, run, accepted=False):
    """Of a site's last run and its accept, or of the accept alone."""
    ends = journal.action_ends(store, run.site)
    after = next((end.seq for end in ends if accepted or end.action != run.id), 0)
    return list(news_between(store, run.site, after, store.last_seq(run.site)))
