"""A page's place in its list, which travels from task to task as `Task.paging`.

position   from 1
head       the task of the list's first page
seen       [position, signature] of some earlier pages
counted    whether a counter made the link, so that a 404 is the end
walked     the head's `walked` from the run before: only after a complete walk may an incremental one stop early
is_cut     see `is_where_a_walk_was_cut`
"""

from crawler.items import Task, Values

_RECENT_PAGES = 24


def following(task: Task, signature: str, counted: bool) -> Values:
    place = task.paging or {"position": 1, "head": task.id, "seen": []}
    position = place["position"]
    # Recent pages, and those at powers of two: that finds a cycle of any length, in a few hundred bytes.
    seen = [[at, known] for at, known in place["seen"] if at > position - _RECENT_PAGES or at.bit_count() == 1]
    seen.append([position, signature])
    return {
        "position": position + 1,
        "head": place["head"],
        "seen": seen,
        "counted": counted,
        "walked": last_walk(task),
    }


def head_of(task: Task) -> str:
    return str(task.paging["head"]) if task.paging else task.id


def position_of(task: Task) -> int:
    return int(task.paging["position"]) if task.paging else 1


def last_walk(task: Task) -> Values | None:
    return task.paging["walked"] if task.paging else task.walked


def is_where_a_walk_was_cut(task: Task) -> bool:
    """Whether `max_pages` had no room for this page of a list in the last run."""
    return bool(task.paging and task.paging.get("is_cut"))


def go_on_to_the_end(task: Task) -> None:
    """Makes a page the start of the rest of its list. The pages before it may have changed since."""
    task.paging = {**(task.paging or {}), "seen": [], "walked": {"is_cut": True}, "is_cut": False}


def is_counted(task: Task) -> bool:
    return bool(task.paging and task.paging["counted"])


def is_past_end(task: Task, signature: str) -> bool:
    return task.paging is not None and (not signature or any(signature == seen for _, seen in task.paging["seen"]))
