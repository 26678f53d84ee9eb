"""What a page's own past says for it, where it is unlike the other pages of its type and its values have changed."""

from crawler.errors import PageError
from crawler.health.baseline import TIME_TO_BELIEVE
from crawler.health.layout import Layout, features_of
from crawler.health.signs import Signs
from crawler.snapshots.reading import KeptBodies
from crawler.store import Store
from crawler.store.pages import FetchedPage
from crawler.tasks import Task


def is_built_as_before(store: Store, site: str, page: FetchedPage | None, kept_id: str) -> bool:
    """A page such as the deal of the day has a layout of its own, and other values every day."""
    if not (page and (before := store.get_pages(site, [kept_id]).get(kept_id))):
        return False
    try:
        features = features_of(KeptBodies(store, site).read(before))
    except PageError:  # pruned meanwhile
        return False
    return bool(features) and not Layout(shares=dict.fromkeys(features, 1.0)).is_odd(page.body)


def has_lasted(task: Task, signs: Signs, now: int) -> bool:
    """A small difference is weak evidence, so it waits no longer than a lone value. The task notes how long."""
    if signs.is_unlike or not (last := task.last_read):
        return False
    last.odd_since = last.odd_since or now
    return now - last.odd_since >= TIME_TO_BELIEVE
