"""Checks and mends what a page type stores: its rows and its fields."""

from collections.abc import Iterator, Sequence

from crawler.authoring.drafts import field_spec
from crawler.authoring.goals import Case
from crawler.authoring.repair.fields import goal_of, mend_field, selects_markup, tally, values_of
from crawler.authoring.repair.findings import Finding, State, given_back
from crawler.authoring.repair.memory import Memory, Pair
from crawler.authoring.repair.working_copy import WorkingCopy
from crawler.authoring.rows import Rows, json_rows, rows_around, select_rows, spread
from crawler.documents.page import Page
from crawler.items import StoredItem, Values, is_empty
from crawler.loaders.queries import Scope

_MAX_ROWS = 300
_MAX_CASES = 40
_ANCHORS = 6


def memory_of(copy: WorkingCopy, name: str, items: Sequence[StoredItem]) -> Memory:
    """A list's fields are stored with the items of the pages that its rows are carried to."""
    page = copy.site.pages[name]
    own = [item for item in items if item.page == name or name in copy.site.carriers(item.page)]
    specs = {field: copy.entries(("pages", name, "fields", field))[0] for field in page.stored_fields}
    goals = [goal_of(field, spec, copy.setting) for field, spec in specs.items() if "fields" not in spec]
    return Memory(own, goals, linked=bool(page.detail))


def current_rows(copy: WorkingCopy, name: str, pages: Sequence[Page]) -> list[Scope]:
    """As elements or JSON values, which the reader's own rows need not be."""
    entries = copy.entries(("pages", name, "rows"))
    return [
        row for page in pages for row in next(filter(None, (select_rows(e, page) for e in entries)), [])[:_MAX_ROWS]
    ]


def possible_rows(memory: Memory, page: Page) -> list[Rows]:
    """The lists that stored values are in."""
    spots = memory.telling_spots(Scope(page))
    elements = [spot.element for spot in spots if spot.element is not None]
    around = rows_around(spread(elements[:200], _ANCHORS), page, alone=len(memory.items) == 1)
    return around + (list(json_rows(page)) if any(spot.block for spot in spots) else [])


def mend_rows(copy: WorkingCopy, name: str, pages: Sequence[Page], memory: Memory) -> tuple[Finding, list[Pair]]:
    def evidence(pairs: list[Pair]) -> float:
        return sum(pair.evidence for pair in pairs)

    rows = current_rows(copy, name, pages)
    pairs = memory.pair(rows)
    offers = []
    for option in next(filter(None, (possible_rows(memory, page) for page in pages)), []):
        scopes = [row for page in pages for row in select_rows(option.selector, page)[:_MAX_ROWS]]
        found = memory.pair(scopes)
        # Of two lists that show the same, the one without other things in it and with the surer selector.
        offers.append((evidence(found) - 0.02 * (len(scopes) - len(found)) - 0.05 * option.cost, option, found))
    _, best, found = max(offers, key=lambda offer: offer[0], default=(0, None, []))
    is_enough = len(found) >= min(2, len(memory.items))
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
    is_sound = (tally(*_compared(copy, name, field, pairs)).is_sound for field in fields)
    return (
        len(pairs) >= 0.8 * elsewhere
        and all(is_sound)
        and all(
            copy.readers[name].details[0].read(pair.scope, names_of(copy, name, pair))
            for pair in pairs[:3]
            if copy.readers[name].details
        )
    )


def names_of(copy: WorkingCopy, name: str, pair: Pair) -> Values:
    """The fields that `from` and placeholders would see."""
    stored = {key: value for key, value in pair.item.values.items() if not is_empty(value)}
    return copy.readers[name].fields.load(pair.scope, stored).names


def _compared(copy: WorkingCopy, name: str, field: str, pairs: Sequence[Pair]) -> tuple[list[object], list[Case]]:
    entries = copy.entries(("pages", name, "fields", field))
    defaults = [entry["default"] for entry in entries if "default" in entry]
    stored = [(pair, pair.item.values.get(field)) for pair in pairs]
    cases = [
        Case(pair.scope, None if value in defaults else value, names_of(copy, name, pair)) for pair, value in stored
    ]
    return values_of(field, entries, cases, copy.setting), cases


def mend_fields(copy: WorkingCopy, name: str, pairs: list[Pair]) -> Iterator[Finding]:
    pairs = spread(pairs, _MAX_CASES)
    for field in copy.site.pages[name].fields:
        entries = copy.entries(path := ("pages", name, "fields", field))
        if not any(selects_markup(entry) or "from" in entry for entry in entries):
            continue
        values, cases = _compared(copy, name, field, pairs)
        before = tally(values, cases)
        state, evidence = State.WORKS, given_back(before.met, before.known)
        if not before.known:
            state, evidence = State.UNCHECKED, "no value is stored for these pages"
            if field.startswith("_"):
                is_empty_now = all(map(is_empty, values))
                state = State.BROKEN if is_empty_now else State.UNCHECKED
                evidence = ("finds nothing, and " if is_empty_now else "") + "a helper's values are not stored"
        elif not before.is_sound and (mended := mend_field(field, entries, cases, copy.setting)):
            copy.put(path, mended)
            after = tally(*_compared(copy, name, field, pairs))
            state, evidence = State.MENDED, given_back(after.met, after.known)
        elif before.empty > before.known / 2:
            state, evidence = State.BROKEN, f"{evidence}, and no other selector gives enough of them"
        elif not before.is_sound:
            state, evidence = State.UNCHECKED, f"{evidence}; the others may have changed on the site"
        yield Finding(name, f"fields.{field}", state, evidence)
