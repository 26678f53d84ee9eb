"""What follows a page of a list: its next page, a jump to its last, or the note on its first that the walk is over."""

from crawler.queue import early_stop, paging, searches
from crawler.queue.batch import TaskBatch
from crawler.queue.early_stop import PageRows
from crawler.queue.incremental import is_in_run
from crawler.queue.results import TaskResult
from crawler.tasks import LastPage, Note, Progress, Status, Task, Walk


def page_on(batch: TaskBatch, task: Task, result: TaskResult, rows: PageRows) -> None:
    """`task` is the result's, and is closed by now."""
    last = paging.last_walk(result.task)
    candidates = [searches.in_own_session(batch, task, link) for link in result.next]
    incremental = batch.plan.site.incremental
    head = batch.get(paging.head_of(task))
    progress = early_stop.progress_after(task.replace(completed_walk=last), rows) if incremental else None
    following = next((link for link in candidates if not _is_in_this_pass(batch, link, task)), None)
    if following is None and any(_is_ahead(batch.get(link.id), task) for link in candidates):
        return  # this page was read twice, and the walk goes on from its first reading
    if following is None and result.sign_of_more and any(_is_of_list(batch.get(link.id), task) for link in candidates):
        task.is_unfinished = True
        batch.counts[name := f"unfinished/{task.page}"] += 1
        batch.samples.setdefault(name, f"{result.sign_of_more}, but leads back to an earlier page, at {task.url}")
    if progress and progress.is_checking_end:
        assert last
        _check_end(batch, task, last, progress, following, rows)
    elif following is None:
        walk = Walk(batch.plan.versions[task.page], batch.run.start_time)
        _complete(batch, task, head, early_stop.completed(walk, last, progress), last)
    elif not (
        incremental and last and rows.sightings and rows.are_all_known and batch.freshness.is_valid(last, task.page)
    ):
        _open(batch, following, task, progress)
    elif last.is_cut:  # the rest of the list is owed
        batch.counts["stopped_early"] += 1
        _complete(batch, task, head, last, last)
    else:
        end = progress and early_stop.page_to_check(task, last, progress, bool(incremental.watch))
        if not (end and progress and _jump(batch, task, following, end, progress)):
            _open(batch, following, task, progress)


def _open(batch: TaskBatch, following: Task, task: Task, progress: Progress | None) -> None:
    assert following.position
    following.position = following.position.replace(progress=progress)
    following.pass_number = task.pass_number
    if not searches.second_page_waits(batch, task, following):
        batch.open_next_page(following)


def _jump(batch: TaskBatch, task: Task, following: Task, end: LastPage, progress: Progress) -> bool:
    stored = batch.get(end.task)
    if not (stored and stored.position and following.position) or is_in_run(stored, batch.run):
        return False
    if stored.position.session:  # its address does not say which page it is
        return False
    tally = stored.position.tally.replace(is_from_start=False)
    position = following.position.replace(number=end.number, is_counted=stored.position.is_counted, tally=tally)
    page = stored.replace(status=Status.NEW, note=Note.NONE, reason="", requeued=False, position=position)
    _open(batch, page, task, progress.replace(rows=end.rows_before, is_checking_end=True))
    return True


def _check_end(
    batch: TaskBatch, task: Task, last: Walk, progress: Progress, following: Task | None, rows: PageRows
) -> None:
    head = batch.get(paging.head_of(task))
    if task.status != Status.DONE:  # its address is from an earlier run, so this says nothing of the site
        task.status = Status.DONE
        task.note = Note.LEFT_OUT
        task.reason = "it is no longer the list's last page"
    elif rows.are_all_known and following:
        return _open(batch, following, task, progress)
    elif rows.are_all_known and early_stop.is_end_explained(last, progress):
        batch.counts["stopped_early"] += 1
        return _complete(batch, task, head, early_stop.completed(last, last, progress), last)
    if head and head.status > Status.RUNNING:
        head.completed_walk = early_stop.completed(last, last, progress)
        batch.read_again(head)
    return None


def _complete(batch: TaskBatch, task: Task, head: Task | None, walk: Walk, last: Walk | None) -> None:
    if task.status == Status.DONE and head:
        # During a long stop, or between the parts of a walk, rows may have moved up to pages that it had passed.
        is_unbroken = head.update_time >= batch.run.resume_time and not (last and last.is_cut)
        head.completed_walk = walk if is_unbroken else None
        batch.save_last(head)


def _is_in_this_pass(batch: TaskBatch, link: Task, task: Task) -> bool:
    old = batch.get(link.id)
    return old is not None and is_in_run(old, batch.run) and old.pass_number >= task.pass_number


def _is_ahead(other: Task | None, task: Task) -> bool:
    return other is not None and _is_of_list(other, task) and paging.position_of(other) > paging.position_of(task)


def _is_of_list(other: Task | None, task: Task) -> bool:
    return other is not None and paging.head_of(other) == paging.head_of(task)
