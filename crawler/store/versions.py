"""The store's format, and what must hold before an older one is migrated."""

from collections.abc import Iterable

from crawler.errors import StoreError
from crawler.items import Values
from crawler.store import presence

FORMAT_VERSION = 2
_FORMAT_1_SILENCE = 30_000
"""Milliseconds after which a worker of format 1 is dead to the others."""


def check_format(address: str, version: int) -> None:
    if version != FORMAT_VERSION:
        raise StoreError(
            f"the store at {address} has format {version}, and this Sitewright reads format "
            f"{FORMAT_VERSION}; upgrade Sitewright"
        )


def check_no_older_worker(address: str, runs: Iterable[Values], now: int) -> None:
    """`runs` are the run records of format 1."""
    busy = {
        run["site"]
        for run in runs
        if run.get("end_time") is None
        for worker, heard in run.get("workers", {}).items()
        if now - heard < _FORMAT_1_SILENCE and not presence.is_dead(worker.partition("/")[0])
    }
    if busy:
        raise older_worker_error(address, busy)


def older_worker_error(address: str, sites: Iterable[str]) -> StoreError:
    return StoreError(
        f"the store at {address} must be migrated to format {FORMAT_VERSION}, but an older Sitewright is crawling "
        f"{', '.join(sorted(sites))}; let it finish or stop it, and try again"
    )
