"""The one migration, from formats 1 and 2 to format 3. Nothing outside the store knows the older ones.

Each backend first changes its own tables and indexes. Then every site goes through `migrate_site`.
"""

from collections.abc import Callable

from crawler.store import Store
from crawler.store.migration import health, log, records

STEPS: list[Callable[[Store, str], None]] = [records.migrate, health.migrate]
"""Each rewrites something of one site, with the site's lock held. After a kill it is called again."""


def migrate_site(store: Store, site: str, old: log.OldAccounts) -> None:
    log.migrate(store, site, old)
    for step in STEPS:
        step(store, site)
