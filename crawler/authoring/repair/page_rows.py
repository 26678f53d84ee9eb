"""Checks and mends a page type's `rows`."""

from collections.abc import Sequence
from itertools import islice

from crawler.authoring.inference.fragments import as_page, fragments_of, in_answer
from crawler.authoring.inference.rows import Rows, json_rows, rows_around, select_rows, spread
from crawler.authoring.inference.specs import field_spec
from crawler.authoring.repair.fields import target_of
from crawler.authoring.repair.findings import Finding, State
from crawler.authoring.repair.history import History
from crawler.authoring.repair.page_fields import PageFields, names_of
from crawler.authoring.repair.stored import Pair, StoredValues
from crawler.authoring.repair.working_copy import WorkingCopy
from crawler.documents.page import Page
from crawler.items import StoredItem
from crawler.loaders.queries import Scope

_MAX_ROWS = 300
_ANCHORS = 6
_FRAGMENTS = 3


def stored_values_of(copy: WorkingCopy, name: str, items: Sequence[StoredItem]) -> StoredValues:
    """A list's fields are stored with the items of the pages that its rows are carried to."""
    page = copy.site.pages[name]
    own = [item for item in items if item.page == name or name in copy.site.carriers(item.page)]
    specs = {field: copy.entries(("pages", name, "fields", field))[0] for field in page.stored_fields}
    targets = [target_of(field, spec, copy.setting) for field, spec in specs.items() if "fields" not in spec]
    return StoredValues(own, targets, copy.loaded.secrets, linked=bool(page.detail))


def current_rows(copy: WorkingCopy, name: str, pages: Sequence[Page]) -> list[Scope]:
    return [row for page in pages for row in copy.readers[name].rows(Scope(page), {})[:_MAX_ROWS]]


def possible_rows(stored_values: StoredValues, page: Page) -> list[Rows]:
    """The lists that stored values are in."""
    locations = stored_values.known_locations(Scope(page))
    elements = [location.element for location in locations if location.element is not None]
    around = rows_around(spread(elements[:200], _ANCHORS), page, alone=len(stored_values.items) == 1)
    for fragment in islice(fragments_of(page), _FRAGMENTS):
        inner = possible_rows(stored_values, as_page(fragment, page))
        around += filter(None, (in_answer(rows, fragment) for rows in inner))
    return around + (list(json_rows(page)) if any(location.block for location in locations) else [])


def mend_rows(
    copy: WorkingCopy, name: str, pages: Sequence[Page], stored_values: StoredValues
) -> tuple[Finding, list[Pair]]:
    def evidence(pairs: list[Pair]) -> float:
        return sum(pair.evidence for pair in pairs)

    rows = current_rows(copy, name, pages)
    pairs = stored_values.pair(rows)
    offers = []
    for option in next(filter(None, (possible_rows(stored_values, page) for page in pages)), []):
        scopes = [row for page in pages for row in select_rows(option.selector, page)[:_MAX_ROWS]]
        found = stored_values.pair(scopes)
        # Of two lists that show the same, the one without other things in it and with the surer selector.
        offers.append((evidence(found) - 0.02 * (len(scopes) - len(found)) - 0.05 * option.cost, option, found))
    _, best, found = max(offers, key=lambda offer: offer[0], default=(0, None, []))
    is_enough = len(found) >= min(2, len(stored_values.items))
    if best and is_enough and evidence(found) > 1.3 * evidence(pairs) and not _gives_all(copy, name, pairs, len(found)):
        entries = copy.entries(path := ("pages", name, "rows"))
        copy.put(path, [field_spec(best.selector, {}), *(entries if len(entries) > 1 else ())])
        return Finding(name, "rows", State.MENDED, f"finds {len(found)} stored items again"), found
    if pairs:
        return Finding(name, "rows", State.WORKS, f"finds {len(pairs)} stored items"), pairs
    if rows:
        return Finding(name, "rows", State.UNCHECKED, f"finds {len(rows)} rows, none of them a stored item"), []
    if all(copy.readers[name].read(page).counts["empty"] for page in pages):
        return Finding(name, "rows", State.UNCHECKED, "the list says that it is empty"), []
    return Finding(name, "rows", State.BROKEN, "finds nothing, and no list on the page shows stored items"), []


def _gives_all(copy: WorkingCopy, name: str, pairs: list[Pair], elsewhere: int) -> bool:
    """Whether the rows as they are serve every field, however much more a wider row would show."""
    fields = copy.site.pages[name].stored_fields
    is_sound = (PageFields(copy, name, History(())).check(field, pairs).is_sound for field in fields)
    return (
        len(pairs) >= 0.8 * elsewhere
        and all(is_sound)
        and all(
            copy.readers[name].details[0].read(pair.scope, names_of(copy, name, pair))
            for pair in pairs[:3]
            if copy.readers[name].details
        )
    )
