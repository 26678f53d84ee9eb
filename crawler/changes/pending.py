"""An item's pending values: those that a run read, and that are not yet true."""

from collections.abc import Collection

from crawler.items import StoredItem
from crawler.runs.records import Run


def awaits_verdict(item: StoredItem, run: Run) -> bool:
    """Also true of what an abandoned run left, whose pages an incremental run would not read again."""
    tracking = item.tracking
    is_adopted = tracking.proposed_in in run.adopts and not tracking.is_judged and run.scope_id in item.seen
    return item.pending is not None and (tracking.proposed_in == run.id or is_adopted)


def drop_pending(item: StoredItem, names: Collection[str] | None = None) -> None:
    """Forgets the pending values of those fields, or all of them."""
    kept = {} if names is None else {name: value for name, value in (item.pending or {}).items() if name not in names}
    item.pending = kept or None
    if not kept:
        tracking = item.tracking
        tracking.proposed_in = tracking.proposed_url = tracking.proposed_page = ""
        tracking.unreadable = None
        tracking.is_judged = tracking.is_from_unusual_page = False


def take_proposed_source(item: StoredItem) -> None:
    """Makes the page that the pending values were read from the item's own."""
    item.url = item.tracking.proposed_url or item.url
    item.kept_page = item.tracking.proposed_page or item.kept_page
