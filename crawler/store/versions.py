"""The store's format, and what must hold before an older one is migrated."""

from collections.abc import Iterable

import orjson

from crawler.errors import StoreError
from crawler.store import presence

FORMAT_VERSION = 3
_SILENCE = 30_000
"""Milliseconds after which an older worker is dead to the others."""


def check_format(address: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"the store at {address} has format {version}, and this Sitewright reads format "
            f"{FORMAT_VERSION}; upgrade Sitewright"
        )


def check_no_older_worker(address: str, runs: Iterable[str], now: int) -> None:
    """`runs` are the JSON of the run records."""
    busy = {
        run["site"]
        for run in map(orjson.loads, runs)
        if run.get("end_time") is None
        for worker, heard in run.get("coordination", run).get("workers", {}).items()
        if now - heard < _SILENCE and not presence.is_dead(worker.partition("/")[0])
    }
    if busy:
        raise older_worker_error(address, busy)


def older_worker_error(address: str, sites: Iterable[str]) -> StoreError:
    return StoreError(
        f"the store at {address} must be migrated to format {FORMAT_VERSION}, but an older Sitewright is crawling "
        f"{', '.join(sorted(sites))}; let it finish or stop it, and try again"
    )
