"""Tells of destinations that keep failing. One that is back within the hour is nobody's trouble."""

from crawler.alerts.state import Topic, load_state
from crawler.items import HOUR
from crawler.runs.deliveries import Cursor, delivery_statuses
from crawler.runs.messages import Kind, Message, save_message
from crawler.store import Store


def report_deliveries(store: Store, site: str) -> None:
    failing = [delivery for delivery in delivery_statuses(store, site) if delivery.problem]
    lasting = [delivery for delivery in failing if _has_lasted(delivery.cursor)]

    def report() -> None:
        state, _ = load_state(store, site)
        if lasting:
            problems = [delivery.problem for delivery in lasting]
            ids = [delivery.cursor.id for delivery in lasting]
            state.alert(store, Topic.DELIVERY, "is not being delivered", problems, ids)
        elif not failing and (over := state.troubles.pop(Topic.DELIVERY, None)):
            name = f"delivered-{over.since}"
            save_message(store, Message(name, site, Kind.RECOVERY, store.now(), "is delivered again"))
        state.save(store)

    if lasting or Topic.DELIVERY in load_state(store, site)[0].troubles:
        store.atomically(site, report)


def _has_lasted(cursor: Cursor) -> bool:
    """By its last attempt and not by the clock, since the next one may well succeed."""
    return not cursor.holder and cursor.lease_time - (cursor.error_time or cursor.lease_time) >= HOUR
