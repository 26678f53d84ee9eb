"""Rows that differ and lead to one detail URL each get a task, and so an item, of their own.

The first such row has the URL's task, which lists the others. With no `key`, a row that differs from yesterday's may
be that row changed, or another one. It is undecided until the lists have been read and yesterday's has, or has not,
turned up.
"""

import re
from collections.abc import Sequence

from crawler.items import Values, digest
from crawler.queue.batch import TaskBatch, row_values
from crawler.queue.incremental import is_in_run
from crawler.runs.records import Run
from crawler.tasks import Kind, Sighting, Task

_WORD = re.compile(r"[^\W\d_]+")
_ALIKE = 0.5
_MOST_COMPARED = 50
_DECIDED_AT_ONCE = 250


def undecided_run(run: Run) -> str:
    return f"{run.id}/undecided"


def admit_links(batch: TaskBatch, links: Sequence[Task], is_reread: bool) -> list[tuple[str, Sighting]]:
    """Adds one page's links to the run. Gives the task of each, and whether it is news."""
    firsts = [batch.get(link.id) if _has_no_key(link) else None for link in links]
    is_same = [not first or _is_same_row(batch, first, link) for link, first in zip(links, firsts, strict=True)]
    taken = {link.id for link, first, same in zip(links, firsts, is_same, strict=True) if first and same}
    sightings = []
    for link in links:
        first = batch.get(link.id) if _has_no_key(link) else None
        if first is None or _is_same_row(batch, first, link):
            sightings.append((link.id, batch.admit(link)))
        else:
            sightings.append(_admit_other_row(batch, first, link, link.id in taken, is_reread))
    return sightings


def decide_rows(batch: TaskBatch) -> bool:
    """Decides some undecided rows, and says whether there were any."""
    rows = batch.store.find_tasks(batch.run.queue, _DECIDED_AT_ONCE, run=undecided_run(batch.run))
    batch.load(task_id for row in rows for task_id in (row.shares_with, row.found_on))
    for row in rows:
        if first := batch.get(row.shares_with):
            _decide(batch, first, row.replace(id=first.id, shares_with=""))
    if rows:
        batch.write()
        batch.store.delete_tasks(batch.run.queue, [row.id for row in rows])
    return bool(rows)


def _admit_other_row(
    batch: TaskBatch, first: Task, link: Task, is_taken: bool, is_reread: bool
) -> tuple[str, Sighting]:
    row_hash = digest(_comparable(batch, link))
    if own_id := (first.sharers or {}).get(row_hash):
        return own_id, batch.admit(_as_task(link, first, own_id))
    is_taken = is_taken or _is_met(batch, first)
    is_alike = _likeness(first, link) >= _ALIKE
    if is_taken and is_reread and (is_alike or first.sharers):  # a counter has moved since the first reading
        return first.id, Sighting.KNOWN
    if is_taken and (first.create_time >= batch.run.start_time or not first.sharers):
        return _add_sharer(batch, first, link), Sighting.NEW
    is_changed_row = is_alike and not (is_taken or first.sharers)
    if is_changed_row and not (first.watch_hash == link.watch_hash and batch.freshness.may_skip(link, first)):
        return first.id, batch.admit(link)
    undecided = link.replace(id=digest("undecided", first.id, row_hash), shares_with=first.id)
    undecided.run = undecided_run(batch.run)
    batch.save(undecided)
    return (first.id, Sighting.KNOWN) if is_changed_row else (digest(first.id, row_hash), Sighting.NEW)


def _decide(batch: TaskBatch, first: Task, link: Task) -> None:
    sharers = first.sharers or {}
    row_hash = digest(_comparable(batch, link))
    if row_hash in sharers or _is_same_row(batch, first, link):
        return  # it was decided before a crash
    head = batch.get(link.found_on)
    # A list stops early only if its length has shown that no known row has left it.
    is_first_listed = bool(head and head.completed_walk and not batch.freshness.was_read_whole(head))
    if not (sharers or _is_met(batch, first)):
        if _likeness(first, link) >= _ALIKE:
            batch.admit(link)
        elif is_first_listed:
            _add_sharer(batch, first, link)
        else:
            batch.open(link)
        return
    batch.load(sharers.values())
    tasks = [] if is_first_listed else [first, *filter(None, map(batch.get, sharers.values()))]
    absent = [task for task in tasks if not _is_met(batch, task)][:_MOST_COMPARED]
    best = max(absent, key=lambda task: _likeness(task, link), default=None)
    if best is None or _likeness(best, link) < _ALIKE:
        _add_sharer(batch, first, link)
    elif best is first:
        batch.open(link)
    else:
        first.sharers = {old: task_id for old, task_id in sharers.items() if task_id != best.id} | {row_hash: best.id}
        batch.save(first)
        batch.open(_as_task(link, first, best.id))


def _add_sharer(batch: TaskBatch, first: Task, link: Task) -> str:
    sharers = first.sharers or {}
    row_hash = digest(_comparable(batch, link))
    own_id = digest(first.id, row_hash)
    if first.create_time < batch.run.start_time and own_id in sharers.values():  # a row that has changed since
        own_id = digest(own_id, batch.run.id)
    sharers[row_hash] = own_id
    first.sharers = sharers
    batch.save(first)
    batch.admit(_as_task(link, first, own_id))
    return own_id


def _as_task(link: Task, first: Task, own_id: str) -> Task:
    assert link.row
    return link.replace(id=own_id, shares_with=first.id, row=link.row.replace(key=own_id))


def _has_no_key(link: Task) -> bool:
    return link.kind == Kind.DETAIL and link.row is not None and not link.row.key


def _is_met(batch: TaskBatch, task: Task) -> bool:
    return is_in_run(task, batch.run) and not task.requeued


def _is_same_row(batch: TaskBatch, first: Task, link: Task) -> bool:
    if first.row is None or row_values(first) == row_values(link):
        return True
    return _comparable(batch, first) == _comparable(batch, link)


def _comparable(batch: TaskBatch, task: Task) -> Values:
    return batch.plan.lasting_values(task.row) if task.row else {}


def _likeness(one: Task, other: Task) -> float:
    """The share of words that two rows have in common. Numbers say nothing, as they are what usually changes."""
    values = [row_values(one), row_values(other)]
    names = [name for name in values[0].keys() & values[1].keys() if name[:1] != "_"]
    words = [_words([str(row[name]) for name in names if row[name] is not None]) for row in values]
    return len(words[0] & words[1]) / len(words[0] | words[1]) if words[0] or words[1] else 1


def _words(texts: Sequence[str]) -> set[str]:
    return {word for text in texts if not text.startswith(("http://", "https://")) for word in _WORD.findall(text)}
