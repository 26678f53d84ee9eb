"""Decides whether the examples are a row of a list, and of which."""

from collections.abc import Sequence

from crawler.authoring.inference import labels, names
from crawler.authoring.inference.dom import HEADINGS, has, is_in_prose, lineage
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.lines import dates_left_out, line_rows
from crawler.authoring.inference.locations import continuations, row_element
from crawler.authoring.inference.rows import Rows, json_rows, link_to_items, rows_around
from crawler.authoring.inference.similarity import own_names
from crawler.authoring.learn.examples import Example, is_in_headline
from crawler.documents.page import Page
from crawler.loaders.queries import Scope, ValueScope

_TEMPLATE_ROWS = 5
_GROUP_TITLES = ", ".join((*HEADINGS[1:], "caption", "summary", "[colspan]"))


def dated(examples: Sequence[Example]) -> Example | None:
    """The first that is a date in the page's text."""
    return next((one for one in examples if one.target.dates and one.matches[0].location.element is not None), None)


def lists_with(examples: list[Example], page: Page) -> list[tuple[Rows, Scope]]:
    """The lists that have a row with the examples in it, and that row; likeliest first."""
    layout, date = layout_of(page), dated(examples)
    dates = date.target.dates if date else None
    first = sorted(examples, key=lambda one: (one is not date, len(one.matches)))
    places = [match.location.element for one in first for match in one.matches[:5] if match.location.element]
    options = rows_around(places, page, dates=dates)
    if any(match.location.block for example in examples for match in example.matches):
        options += json_rows(page)
    if lines := line_rows(first[0].matches[0].location, dates, page):
        options.append(lines)
    held = []
    for rows in options:
        own, inside = _own_row(rows, examples)
        # What was pointed at in another row is of the list too, but only the rest can show that there is a list.
        borrowed = [one for one in examples if one.element and one.other_row(own, rows.records)] if inside else []
        rest = [one for one in examples if one not in borrowed]
        if _holds_enough(rows, rest, inside) and not _is_one_thing(rows, own, rest):
            held.append((rows, own, inside + borrowed))
    most = max((len(rows.records) for rows, own, _ in held if _says_more_than(date, own)), default=0)

    def rank(rows: Rows, own: Scope, inside: list[Example]) -> tuple[float, ...]:
        element = row_element(own)
        is_aside = element is not None and layout.is_boilerplate(element)
        size = 0 if element is None else len(layout.text(element))
        held = len(inside) + _is_under_group_heading(rows, own, examples, inside)
        if not dates or (element is None and rows is not lines):
            cut = sum(all(match.part is not None for match in one.matches_in(own) or one.matches) for one in inside)
            return -held, is_aside, cut, -len(rows.records), -size, rows.cost
        # Where a template names its rows, dates outside them are other things.
        is_named = element is not None and bool(own_names(element)) and len(rows.records) >= _TEMPLATE_ROWS
        left_out = len(dates_left_out(rows, dates, page, only_inside=is_named))
        # Lines of text have no links or other fields, so they must find clearly more.
        handicap = 0.5 + len(rows.records) / 25 if rows is lines else 0
        return -held, is_aside, left_out + handicap, len(rows.records) < 0.7 * most, -size, rows.cost

    return [(rows, own) for rows, own, _ in sorted(held, key=lambda one: rank(*one))]


def _is_under_group_heading(rows: Rows, own: Scope, examples: list[Example], inside: list[Example]) -> bool:
    """Whether the one example outside the row names its group. If not, the group is the item and these its parts."""
    outside, row = [one for one in examples if one not in inside], row_element(own)
    if len(outside) != 1 or row is None or row.tag in ("a", "span"):
        return False
    if any(one.is_several for one in inside):
        return False
    places = filter(None, (match.location.element for match in outside[0].matches if match.part is None))
    if not any(one.closest(_GROUP_TITLES) and not (one.closest("a[href]") or has(one, "a[href]")) for one in places):
        return False
    if len(inside) > 1 or dated(inside) is not None:
        return True
    return has(row, "a[href]") and link_to_items(rows.elements)


def _says_more_than(date: Example | None, row: Scope) -> bool:
    element = row_element(row)
    return bool(date and element and len(layout_of(row.page).text(element)) > 2 * len(date.texts[0]) + 10)


def _holds_enough(rows: Rows, examples: list[Example], inside: list[Example]) -> bool:
    """One value may come from outside the rows, as the heading of a group does."""
    outside = [one for one in examples if one not in inside]
    if len(outside) != 1 or not inside or len(rows.records) <= 3 or not rows.elements:
        return not outside
    layout = layout_of(rows.records[0].page)
    shown = [match.location.element for match in outside[0].matches if match.part is None]
    is_heading = any(one and one.closest(_GROUP_TITLES) and layout.is_content(one) for one in shown)
    is_heading = is_heading or _names_the_list(outside[0], examples, rows)
    return layout.is_content(rows.elements[0]) and (len(inside) > 1 or is_heading or dated(inside) is not None)


def _names_the_list(example: Example, examples: list[Example], rows: Rows) -> bool:
    """Whether it is the headline of a list of links, as a category is, and not that of the page's one item."""
    if example is examples[0] or names.relatedness(example.name, "name") or any(one.is_several for one in examples):
        return False
    return is_in_headline(example, rows.records[0].page) and link_to_items(rows.elements)


def _own_row(rows: Rows, examples: list[Example]) -> tuple[Scope, list[Example]]:
    """The row with most of the examples, and those."""
    elements = filter(None, (match.location.element for one in examples for match in one.matches))
    near = {part for element in elements for part in lineage(element)}
    likely = [scope for scope in rows.records if (element := row_element(scope)) is None or element in near]
    if (first := examples[0].element) is not None:  # it wins a tie
        likely.sort(key=lambda scope: row_element(scope) not in lineage(first))
    best: tuple[tuple[int, int], Scope, list[Example]] | None = None
    for scope in likely or rows.records:
        held = [(one, found) for one in examples if (found := one.matches_in(scope))]
        rank = (len(held), -sum(found[0].part is not None for _, found in held))
        if best is None or rank > best[0]:
            best = rank, scope, [one for one, _ in held]
        if rank == (len(examples), 0):
            break
    assert best is not None
    return best[1], best[2]


def _is_one_thing(rows: Rows, own: Scope, examples: list[Example]) -> bool:
    """Whether the page is about one thing, and these rows only its layout, its properties or its neighbours."""
    page, row = own.page, row_element(own)
    layout = layout_of(page)
    headlines = [] if page.is_data else layout.headlines
    if row is not None and len(headlines) == 1 and row in lineage(headlines[0]):
        return True
    if row is not None and len(rows.records) < _TEMPLATE_ROWS and is_in_prose(row) and not dated(examples):
        return True
    tops = [top for element in rows.elements for top in (element, *continuations(element))]
    in_rows = {part for top in tops for part in top.iter_elements(include_self=True)}
    outside = [
        [match for match in one.matches if match.location.kind != "json" and match.location.element not in in_rows]
        for one in examples
    ]
    in_headline = [any(m.part is None and m.location.element in headlines for m in found) for found in outside]
    # A category's heading is in none of its rows, but a thing's name is in the row that describes it.
    names_the_row = any(is_there and one.matches_in(own) for one, is_there in zip(examples, in_headline, strict=True))
    if any(in_headline) and (all(outside) or (names_the_row and len(headlines) == 1)):
        return True
    if isinstance(own, ValueScope) or row is None:
        first = examples[0].matches[0].location
        label = labels.label_of(first, layout)
        return any(in_headline) or bool(label and label.doubt <= labels.SURE and len(rows.records) < 5)
    texts = {element: " ".join(map(layout.text, (element, *continuations(element)))) for element in rows.elements}
    # Properties have a label each, where a list's rows all have the same.
    properties = []
    for match in (found[0] for one in examples if (found := one.matches_in(own))):
        label = labels.label_of(match.location, layout, row)
        if label and label.doubt < 2 and sum(label.text in text for text in texts.values()) < 2:
            properties.append(label.text + match.location.text)
    is_all_there_is = len(examples) == 1 and len("".join(properties)) > 0.5 * len(texts[row])
    return is_all_there_is or len(properties) >= max(2, len(examples) / 2)
