"""A page's position in its list, which travels from task to task."""

from crawler.tasks import ListPosition, PageResult, Task, Walk

_RECENT_PAGES = 24


def following(task: Task, page: PageResult, counted: bool) -> ListPosition:
    here = task.position or ListPosition(1, task.id)
    # Recent pages, and those at powers of two: that finds a cycle of any length, in a few hundred bytes.
    signatures = [
        (at, known) for at, known in here.signatures if at > here.number - _RECENT_PAGES or at.bit_count() == 1
    ]
    signatures.append((here.number, page.signature))
    may_be_past_end = counted and not page.tally.has_more
    return ListPosition(
        here.number + 1, here.first_task, signatures, may_be_past_end, last_walk(task), tally=page.tally
    )


def head_of(task: Task) -> str:
    return task.position.first_task if task.position else task.id


def position_of(task: Task) -> int:
    return task.position.number if task.position else 1


def last_walk(task: Task) -> Walk | None:
    return task.position.last_walk if task.position else task.completed_walk


def is_where_a_walk_was_cut(task: Task) -> bool:
    return bool(task.position and task.position.is_cut)


def go_on_to_the_end(task: Task) -> None:
    """Makes a page the start of the rest of its list. The pages before it may have changed since."""
    assert task.position
    task.position = task.position.replace(signatures=[], last_walk=Walk(is_cut=True), is_cut=False)
    task.position.tally = task.position.tally.replace(is_from_start=False)


def session_of(task: Task) -> str:
    return task.position.session if task.position else ""


def was_said_to_end(task: Task) -> bool:
    """Whether the page before it stated that it was the last, so that this one is asked for only to be sure."""
    return bool(task.position and task.position.tally.has_more is False)


def is_counted(task: Task) -> bool:
    return bool(task.position and task.position.is_counted)


def is_past_end(task: Task, signature: str) -> bool:
    if task.position is None:
        return False
    return not signature or any(signature == seen for _, seen in task.position.signatures)
