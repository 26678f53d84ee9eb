"""The columns of an export. They are the site's, whichever of its items are selected."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from crawler.export.columns import BOOKKEEPING, Columns, declared_columns, merged
from crawler.export.selection import Selection
from crawler.export.shapes import Shapes
from crawler.store import Store


def is_whole(selection: Selection) -> bool:
    """Whether it holds all of the site's items as they are now."""
    return replace(selection, fields=()) == Selection(selection.site)


def declared_shapes(store: Store, selections: Sequence[Selection]) -> Shapes:
    first = selections[0]
    if first.changes:
        of_changes: Columns = dict.fromkeys(first.last_columns, "text")
        return Shapes(of_changes | {"time": "time"})
    return Shapes(merged(declared_columns(store, each.site, each.page) for each in selections) | BOOKKEEPING)


def site_shapes(store: Store, selections: Sequence[Selection]) -> Shapes:
    """What the site files leave open is settled by all stored items, so that a quiet day looks like any other."""
    shapes = declared_shapes(store, selections)
    for each in selections:
        if not each.changes:
            shapes.see([item.values for item in items] for items in store.scan_items(each.site, page=each.page))
    return shapes


def column_names(names: Iterable[str], selection: Selection) -> list[str]:
    """Those of `names` that are wanted, and then the bookkeeping."""
    last = selection.last_columns
    others = [] if selection.chosen_columns else [name for name in dict.fromkeys(names) if name not in last]
    return [*others, *last]
