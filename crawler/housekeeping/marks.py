"""Keeps crawls and housekeeping off each other: a long job marks its site, and a marked site starts no run."""

from crawler.errors import InputError
from crawler.queue.joining import is_live
from crawler.runs.records import runs_of
from crawler.store import Store

MARK = "housekeeping"


def check_free(store: Store, site: str, command: str = "") -> None:
    """Refuses a site on which a job other than `command` is under way, or was cut short."""
    for mark in store.records(MARK, site, MARK):
        if mark["command"] != command:
            raise InputError(f"{site}: `scrapy {mark['command']}` has not finished; if it was stopped, run it again")


def check_not_running(store: Store, site: str) -> None:
    now = store.now()
    if any(is_live(run, now) for run in runs_of(store, site)):
        raise InputError(f"{site} is being crawled; wait for the run to end, or stop it")


def is_marked(store: Store, site: str, command: str) -> bool:
    return any(mark["command"] == command for mark in store.records(MARK, site, MARK))


def mark(store: Store, site: str, command: str) -> None:
    def put() -> None:
        check_free(store, site, command)
        check_not_running(store, site)
        store.put_record(MARK, site, MARK, {"command": command})

    store.atomically(site, put)


def unmark(store: Store, site: str) -> None:
    store.atomically(site, lambda: store.delete_record(MARK, site, MARK))
