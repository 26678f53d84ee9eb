"""Reads kept pages with the site file as it was, for what stored items do not tell."""

from collections.abc import Sequence
from dataclasses import dataclass

from crawler.authoring.inference.layout import template_similarity
from crawler.authoring.repair.history import History, OldPage
from crawler.authoring.repair.stored import Pair
from crawler.items import StoredItem, Values, is_empty
from crawler.loaders.queries import Scope
from crawler.loaders.reader import PageReader

_SAME_TEMPLATE = 0.98


@dataclass(frozen=True)
class OldRow:
    scope: Scope | None
    """The item's row or page as it was. None for a row that was only carried to the kept page."""
    values: Values
    """Its fields as they were read: with helpers, and before the page type's `call`."""


class OldRows:
    def __init__(self, history: History, reader: PageReader) -> None:
        self._history, self._reader = history, reader
        self._rows: dict[int, list[OldRow]] = {}

    def of(self, item: StoredItem, having: str | None = None) -> OldRow | None:
        """With `having`, from the latest version of its page on which that field has a value, if there is one."""
        first = None
        for old in self._history.old_pages(item):
            carried = OldRow(None, old.task.row.values) if old.task.row else None
            row = self._row_on(old, item) if item.page == self._reader.name else carried
            if having is None or (row and not is_empty(row.values.get(having))):
                return row
            first = first or row
        return first

    def _row_on(self, old: OldPage, item: StoredItem) -> OldRow | None:
        def agreement(row: OldRow) -> int:
            return sum(not is_empty(value) and row.values.get(name) == value for name, value in item.values.items())

        if id(old.page) not in self._rows:
            earlier = self._reader.earlier(old.page, old.task)
            scopes = self._reader.rows(Scope(old.page), earlier)
            self._rows[id(old.page)] = [OldRow(one, self._reader.fields.load(one, earlier).values) for one in scopes]
        best = max(self._rows[id(old.page)], key=agreement, default=None)
        return best if best and (agreement(best) or not self._reader.config.rows) else None

    def is_same_template(self, pair: Pair) -> bool | None:
        """Whether the item was read from a page built as today's is. None where no page is kept."""
        old = self.of(pair.item)
        if old is None or old.scope is None:
            return None
        return template_similarity(old.scope.page, pair.scope.page) >= _SAME_TEMPLATE

    def before_the_change(self, pairs: Sequence[Pair], fails: Sequence[bool]) -> list[Pair]:
        """Without the items that were stored since a redesign: today's selector gives those back, right or wrong."""
        failing = [pair for pair, is_failing in zip(pairs, fails, strict=True) if is_failing]
        if len(failing) < 2:
            return list(pairs)
        last_run = max(self._history.first_run_of(pair.item) for pair in failing)
        is_redesigned = sum(self.is_same_template(pair) is False for pair in failing) > len(failing) / 2

        def is_since(pair: Pair) -> bool:
            is_same = self.is_same_template(pair)
            return self._history.first_run_of(pair.item) > last_run if is_same is None else is_same and is_redesigned

        return [pair for pair, is_failing in zip(pairs, fails, strict=True) if is_failing or not is_since(pair)]
