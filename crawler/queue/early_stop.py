"""When an incremental run may stop paging: only where rows that came in at the front explain all that it sees.

It stops at a page of known rows, once all the rows of the last walk's first page have turned up. It then jumps to the
list's last page, which must hold known rows only, and be pushed on by just as many rows as were new.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from crawler.items import digest
from crawler.queue import paging
from crawler.tasks import LastPage, Progress, Sighting, Task, Walk

_FIRST_ROWS = 50
_ID_LENGTH = 8


@dataclass(frozen=True, slots=True)
class PageRows:
    """The rows of one page of a list."""

    sightings: Sequence[tuple[str, Sighting]]
    dropped: int
    """By `where` or `required`. They take up room on a page all the same."""
    may_hide_news: bool
    """Whether some lead to lists, which can change though the row does not."""

    @property
    def are_all_known(self) -> bool:
        return not self.may_hide_news and all(sighting == Sighting.KNOWN for _, sighting in self.sightings)


def progress_after(task: Task, rows: PageRows) -> Progress | None:
    """None for a walk that did not begin at the list's first page."""
    last = paging.last_walk(task) or Walk()
    ids = [row[:_ID_LENGTH] for row, _ in rows.sightings]
    before = task.position.progress if task.position else Progress(ids[:_FIRST_ROWS], last.first_rows)
    if before is None:
        return None
    has_known_row = before.has_known_row
    in_front = before.has_change_in_front
    behind = before.has_change_behind
    for row, (_, sighting) in zip(ids, rows.sightings, strict=True):
        has_known_row |= sighting == Sighting.KNOWN
        if sighting == Sighting.CHANGED:
            behind |= has_known_row
            in_front |= not has_known_row and row not in last.first_rows
    count = len(ids) + rows.dropped
    seen = set(ids)
    return before.replace(
        awaited=[row for row in before.awaited if row not in seen],
        rows=before.rows + count,
        new_rows=before.new_rows + sum(sighting == Sighting.NEW for _, sighting in rows.sightings),
        last_page=LastPage(task.id, paging.position_of(task), before.rows, digest(ids)) if count else before.last_page,
        has_known_row=has_known_row,
        has_change_in_front=in_front,
        has_change_behind=behind,
    )


def page_to_check(task: Task, last: Walk, progress: Progress, is_watched: bool) -> LastPage | None:
    """After a page of known rows: the page to jump to, if the walk need not go on."""
    if progress.awaited or progress.has_change_behind or (is_watched and not last.changes_move_to_front):
        return None
    return last.last_page if last.last_page and last.last_page.number > paging.position_of(task) + 1 else None


def is_end_explained(last: Walk, progress: Progress) -> bool:
    if progress.rows == last.rows + progress.new_rows:
        return True
    # Paging by cursor: a page's address names its rows, whatever comes in before them.
    return progress.last_page == last.last_page and progress.rows == last.rows


def completed(walk: Walk, last: Walk | None, progress: Progress | None) -> Walk:
    """The walk with what it has shown of its list."""
    if progress is None:
        return walk
    has_shown = bool(last and last.changes_move_to_front) or (progress.has_change_in_front and progress.has_known_row)
    return walk.replace(
        rows=progress.rows,
        first_rows=progress.first_rows,
        last_page=progress.last_page,
        changes_move_to_front=has_shown and not progress.has_change_behind,
    )
