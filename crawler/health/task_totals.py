"""A run's tasks in figures, and the first of those that went wrong."""

from crawler.items import Values
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Note, Status

KEPT_FAILURES = 20


def note_tasks(store: Store, run: Run) -> None:
    """Copies the queue's present state into the run, since the next run will take the queue over."""
    run.tasks = {status.name.lower(): 0 for status in Status}
    tally = store.count_tasks(run.queue, ["status", "note"], run=run.id)
    for (status, note), count in tally.items():
        run.tasks[Status(status).name.lower()] += 0 if note == Note.LEFT_OUT else count
    run.counts["doubted"] = tally[Status.FAILED, Note.DOUBTED]
    run.failures = failures(store, run, KEPT_FAILURES) if run.tasks["failed"] or run.tasks["no_match"] else []


def failures(store: Store, run: Run, most: int) -> list[Values]:
    bad = (Status.FAILED, Status.NO_MATCH)
    tasks = [task for status in bad for task in store.find_tasks(run.queue, most, run=run.id, status=status)]
    return [
        {"url": task.url, "status": Status(task.status).name.lower(), "reason": task.reason} for task in tasks[:most]
    ]
