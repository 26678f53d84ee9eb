"""Searches that a site keeps in its session are walked one after the other, each from its own request.

A page whose way on does not repeat its search may be one. Its list waits until all first pages are read. If several
lists then lead on by one and the same request, only the session can tell them apart.
"""

import re
from collections import Counter

from crawler.items import digest
from crawler.queue import paging
from crawler.queue.batch import TaskBatch
from crawler.queue.incremental import is_in_run
from crawler.queue.results import TaskResult
from crawler.runs.records import Run
from crawler.tasks import Kind, Note, Status, Task

_WORD = re.compile(r"[^\W_]+")
_FIRST_PAGES = {"0", "1"}
_RELEASED_AT_ONCE = 250


def waiting_run(run: Run) -> str:
    """The `Task.run` of the pages that wait."""
    return f"{run.id}/waiting"


def unless_from_another_search(batch: TaskBatch, result: TaskResult) -> TaskResult:
    """Empties a result that may show another search than its own. That search is made again, by itself."""
    task = result.task
    if task.is_move_check or not (_lost_its_session(batch, task) or _was_redirected_to_session(batch, result)):
        return result
    if not result.is_part:
        head = paging.head_of(task)
        _wait(batch, task.replace(position=None), digest("again", head), head)
    closed = task.replace(status=Status.DONE, note=Note.LEFT_OUT, reason="its search is made again", fetched=None)
    starts = Counter(starts_read=result.counts["starts_read"])
    return TaskResult(closed, counts=starts, is_part=result.is_part, is_put_off=True)


def second_page_waits(batch: TaskBatch, head: Task, second: Task) -> bool:
    """Whether it has been put aside, as its list may be a search in a session."""
    if head.position or head.is_own_search or _is_only_list(batch, head) or not _forgotten(head, second):
        return False
    assert second.position
    place = digest("waiting", second.page, second.url, second.body)
    other = batch.get(place)
    if other and other.position and is_in_run(other, batch.run) and other.found_on != head.id:
        # Two addresses of one list have the same first page.
        if other.position.signatures != second.position.signatures:
            batch.counts[f"searches_in_session/{second.page}"] += 1
        place = digest(place, head.id)
    _wait(batch, second, place, head.id)
    return True


def in_own_session(batch: TaskBatch, task: Task, following: Task) -> Task:
    """Ties the following page of a search to the worker that has the session, and to its own list."""
    assert following.position
    asks_again = following.position.tally.asks_again
    if not (task.is_own_search or paging.session_of(task) or asks_again):
        return following
    task_id = following.id
    if asks_again:
        task_id = digest(task_id, paging.head_of(task), following.position.number)
    elif batch.run.counts.get(f"searches_in_session/{following.page}"):
        task_id = digest(task_id, paging.head_of(task))
    return following.replace(id=task_id, position=following.position.replace(session=batch.worker))


def go_on(batch: TaskBatch) -> bool:
    """With nothing else under way: begins one search again, or lets lists go on. Says whether any was waiting."""
    waiting = batch.store.find_tasks(batch.run.queue, _RELEASED_AT_ONCE, run=waiting_run(batch.run))
    if not waiting:
        return False
    batch.load(task_id for page in waiting for task_id in (page.found_on, page.shares_with))
    plain = [page for page in waiting if not _needs_own_search(batch, page, is_alone=len(waiting) == 1)]
    for page in plain:
        old = batch.get(page.shares_with)
        if not (old and is_in_run(old, batch.run) and old.pass_number >= page.pass_number):
            batch.open_next_page(page.replace(id=page.shares_with, shares_with=""))
    if not plain:
        _search_again(batch, waiting[0])
    batch.write()
    batch.store.delete_tasks(batch.run.queue, [page.id for page in plain or waiting[:1]])
    return True


def _needs_own_search(batch: TaskBatch, page: Task, *, is_alone: bool) -> bool:
    if page.position is None or batch.run.counts.get(f"searches_in_session/{page.page}"):
        return True
    # The one search with several pages has none to be compared with, and the others have run since.
    head = batch.get(page.found_on)
    return is_alone and head is not None and _is_search(head)


def _search_again(batch: TaskBatch, page: Task) -> None:
    if head := batch.get(page.found_on):
        batch.read_again(head.replace(is_own_search=True))
        again = batch.get(head.id)
        assert again
        again.is_reread = head.note != Note.LEFT_OUT


def _wait(batch: TaskBatch, page: Task, place: str, head: str) -> None:
    waiting = page.replace(id=place, shares_with=page.id, found_on=head, kind=Kind.NEXT, run=waiting_run(batch.run))
    batch.save(waiting.replace(status=Status.NEW, note=Note.NONE, owner=""))


def _lost_its_session(batch: TaskBatch, task: Task) -> bool:
    """Cookies are a worker's own, so they do not outlast a stop."""
    return paging.session_of(task) not in ("", batch.worker)


def _was_redirected_to_session(batch: TaskBatch, result: TaskResult) -> bool:
    """Another search may have come between a search and the page of results that it redirects to."""
    task = result.task
    page = batch.plan.site.pages.get(task.page)
    if not (result.redirected_to and page and (page.rows or page.next) and _is_search(task)):
        return False
    if task.position or task.is_own_search or _is_only_list(batch, task):
        return False
    target = task.replace(url=result.redirected_to, body=None)
    has_own_id = any(not word.isalpha() for word in _forgotten(target, task))
    return bool(_forgotten(task, target)) and not has_own_id


def _is_only_list(batch: TaskBatch, head: Task) -> bool:
    starts = batch.plan.site.start
    return head.kind == Kind.START and len(starts) == 1 and not (starts[0].each or starts[0].file)


def _is_search(task: Task) -> bool:
    return task.body is not None or "?" in task.url


def _forgotten(first: Task, later: Task) -> set[str]:
    """The words of one request that a later one lacks."""
    return _words_of(first) - _words_of(later) - _FIRST_PAGES


def _words_of(task: Task) -> set[str]:
    return set(_WORD.findall(f"{task.url.partition('://')[2]} {task.body or ''}".lower()))
