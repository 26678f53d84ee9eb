"""Ends a run, or keeps it live, from outside its workers."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from scrapy.settings import BaseSettings

from crawler.errors import StoreError
from crawler.queue.joining import is_live
from crawler.runs.findings import Code
from crawler.runs.records import Outcome, Run, load_run, save_run
from crawler.store import Store, open_store

_PATIENCE = 10.0


def stall_reason(seconds: float) -> str:
    return f"limits.stall: the run made no progress for {_in_words(seconds)}"


def time_reason(seconds: float) -> str:
    return f"limits.time: the run took more than {_in_words(seconds)}"


def stop_run(store: Store, site: str, run_id: str) -> None:
    """Its workers, on whatever machine, leave it within seconds. It can be resumed."""

    def stop() -> None:
        run = load_run(store, site, run_id)
        if run and run.outcome == Outcome.RUNNING:
            run.outcome = Outcome.INTERRUPTED
            save_run(store, run)

    store.atomically(site, stop)


def excuse_run(settings: BaseSettings, site: str, run_id: str) -> None:
    """For a run whose process died with others in it. That is no news, unless it dies again when it is alone."""
    with suppress(StoreError), open_store(settings["CRAWLER_STORE"], patience=_PATIENCE) as store:
        run = load_run(store, site, run_id)
        if run and not is_live(run, store.now()):
            stop_run(store, site, run_id)


def fail_run(settings: BaseSettings, site: str, run_id: str, reason: str, code: Code = Code.LIMIT) -> None:
    """For a run whose process cannot say so. It can be resumed."""

    def fail() -> None:
        run = load_run(store, site, run_id)
        if run and run.outcome == Outcome.RUNNING:
            run.fail(code, reason)
            run.update_time = store.now()
            save_run(store, run)

    with suppress(StoreError), open_store(settings["CRAWLER_STORE"], patience=_PATIENCE) as store:
        store.atomically(site, fail)


def keep_live(settings: BaseSettings, workers: Iterable[tuple[Run, str]]) -> None:
    """For workers, by run and name, that are too busy to say that they live. One with others is left to be replaced."""

    def note(run_was: Run, worker: str) -> None:
        run = load_run(store, run_was.site, run_was.id)
        if run and list(run.coordination.workers) == [worker]:
            run.coordination.workers[worker] = store.now()
            save_run(store, run)

    with suppress(StoreError), open_store(settings["CRAWLER_STORE"], patience=_PATIENCE) as store:
        for run, worker in workers:
            store.atomically(run.site, partial(note, run, worker))


def _in_words(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds:.3g} s"
