"""Rewrites the records and tasks that format 2 left as format 1 had written them."""

from crawler.items import Values
from crawler.store import Store

_COORDINATION = ("workers", "turns", "inherits", "stage", "leader", "has_crashed", "reading_id")


def migrate(store: Store, site: str) -> None:
    for run in store.records("run", site):
        if "coordination" not in run:
            store.put_record("run", site, run["id"], _run(run))


def _run(run: Values) -> Values:
    run["coordination"] = {name: run.pop(name) for name in _COORDINATION if name in run}
    if run.get("end_time") is None and run.get("counts", {}).get("skipped"):
        run["counts"]["skipped_unmarked"] = 1  # it left no mark on those tasks, so their items would seem gone
    return run
