"""Task results that wait to be written. A large one goes in parts, so that no transaction keeps others waiting."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from crawler.queue.results import MOST_AT_ONCE, TaskResult


class Backlog:
    def __init__(self) -> None:
        self._waiting: deque[Iterator[TaskResult]] = deque()
        self._taken: list[TaskResult] = []
        self.tasks = 0
        """How many tasks still have a result here."""

    def extend(self, results: Iterable[TaskResult]) -> None:
        for result in results:
            self._waiting.append(_parts(result))
            self.tasks += 1

    def peek(self) -> list[TaskResult]:
        """As much as one transaction takes. It is given again until `drop` is called."""
        size = sum(map(_size, self._taken))
        while self._waiting and size < MOST_AT_ONCE:
            part = next(self._waiting[0])
            if not part.is_part:
                self._waiting.popleft()
            self._taken.append(part)
            size += _size(part)
        return self._taken

    def drop(self) -> None:
        self.tasks -= sum(not part.is_part for part in self._taken)
        self._taken = []


def _size(result: TaskResult) -> int:
    return 1 + len(result.items) + len(result.children) + len(result.unchanged)


def _parts(result: TaskResult) -> Iterator[TaskResult]:
    """The task's own status comes last, so a kill half way has the page read again."""
    if _size(result) <= MOST_AT_ONCE and not result.later_children:
        yield result
        return
    for start in range(0, len(result.items), MOST_AT_ONCE):
        yield TaskResult(result.task, result.items[start : start + MOST_AT_ONCE], kept=result.kept, is_part=True)
    for children in (iter(result.children), *result.later_children):
        while some := list(islice(children, MOST_AT_ONCE)):
            yield TaskResult(result.task, children=some, is_part=True)
    yield replace(result, items=[], children=[], later_children=[], was_split=True)
