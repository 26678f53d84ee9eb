"""Ranks the lists of which the examples may be a row, against the page being one item."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from turbohtml import Node, Text

from crawler.authoring.inference import labels, names, regexes
from crawler.authoring.inference.candidates import Match
from crawler.authoring.inference.dom import (
    CELLS,
    TITLES,
    Element,
    children,
    common_ancestor,
    earlier,
    fellow_entries,
    is_in_prose,
    lineage,
)
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import row_element, row_node
from crawler.authoring.inference.paths import matches, paths_to, sibling_with
from crawler.authoring.inference.ranker import Features, cheapest_first, share
from crawler.authoring.inference.rows import Family, Rows, json_rows, possible_rows, select_rows, spread
from crawler.authoring.inference.similarity import builds_of, own_names
from crawler.authoring.learn.examples import Example, is_in_headline
from crawler.authoring.learn.lookalikes import Lookalikes
from crawler.documents.page import Page
from crawler.loaders.queries import Scope

_PLACES_OF_EXAMPLE = 4
_LISTS_OF_FAMILY = 6
_SAMPLE = 12
_FEWEST_TWINS = 4
_FEWEST_LINES = 5
"""An address has up to four."""


@dataclass(frozen=True)
class Listing:
    """One way to read the page: as rows, among which is the examples' own, or as one item."""

    rows: Rows | None
    own: Scope
    features: Features
    left_over: tuple[str, ...] = ()
    """Values that look like an example, and would be no item's."""

    @classmethod
    def of_one_item(cls, page: Page) -> "Listing":
        return cls(None, Scope(page), Features())


def rank_listings(examples: list[Example], page: Page) -> list[Listing]:
    """The likeliest first."""
    judge = _Judge(examples, page)
    one_item = Features(
        one_item=1,
        one_item_without_headline=not any(is_in_headline(one, page) for one in examples),
        one_item_among_twins=sum(_is_one_of_many(one, page) for one in examples) / len(examples),
    )
    listings = [Listing(None, Scope(page), one_item), *filter(None, map(judge.listing, judge.lists()))]
    distinct = {repr(one.rows and one.rows.selector): one for one in reversed(cheapest_first(listings))}
    return cheapest_first(distinct.values())


def _is_one_of_many(example: Example, page: Page) -> bool:
    """Whether the page has others in the same place, and no headline or label of its own tells it from them."""
    location = example.matches[0].location
    element = location.element
    if element is None:
        return re.search(r"\[\d+\]", location.name) is not None
    label = labels.label_of(location, layout_of(page))
    if (
        example.is_several
        or is_in_headline(example, page)
        or (label and label.is_sure and page.text.count(label.text) == 1)
    ):
        return False
    build = builds_of(page).of(element)
    others = map(builds_of(page).of, page.tree.iter_elements(element.tag))
    twins = (other for other in others if other.place == build.place and other.names == build.names)
    return len(list(islice(twins, _FEWEST_TWINS))) == _FEWEST_TWINS or len(element.select("br")) >= _FEWEST_LINES


class _Judge:
    def __init__(self, examples: list[Example], page: Page) -> None:
        self._examples = examples
        self._page = page
        self._layout = layout_of(page)
        self.lookalikes = {one.name: Lookalikes(one, page) for one in examples}
        self._shown = {one.name: _holders(one) for one in examples}

    def lists(self) -> Iterator[Rows]:
        best = [match for one in self._examples for match in one.matches[:_PLACES_OF_EXAMPLE]]
        for element in possible_rows(filter(None, (match.location.element for match in best)), self._page):
            family = Family(element, self._page, self._marked(element))
            if len(family.members) > 1:
                yield from family.lists()[:_LISTS_OF_FAMILY]
        if any(match.location.block for match in best):
            yield from json_rows(self._page)
        for example in self._examples if not (self._page.is_data or self._page.is_xml) else ():
            yield from self._lines(example)

    def _marked(self, row: Element) -> set[Element] | None:
        """The elements that have a value like one of the row's examples, or a text in the same place."""
        inside = [one for one in self._examples if row in self._shown[one.name]]
        found = [self.lookalikes[one.name].holders for one in inside if row in self.lookalikes[one.name].holders]
        if not found:
            return None
        marked = {node for holders in found for node in holders if isinstance(node, Element) and node.tag == row.tag}
        for example in inside:
            match = self._shown[example.name][row]
            if not self.lookalikes[example.name].holders and match.part is None and match.location.element != row:
                others = self._page.tree.iter_elements(row.tag)
                marked.update(
                    [
                        one
                        for one in others
                        if one.parent == row.parent and one not in marked and self._twins(match, row, one)
                    ]
                )
        return marked

    def _twins(self, match: Match, own: Element, row: Element) -> int:
        """How many elements stand in a row as the match does in its own."""
        element = match.location.element
        assert element is not None
        if own not in element.ancestors:
            return 1
        route = _route(element, own)
        return sum(
            _route(other, row) == route and bool(self._layout.text(other)) for other in row.iter_elements(element.tag)
        )

    def _lines(self, example: Example) -> Iterator[Rows]:
        """Rows that are no elements, but lines of text."""
        found = self.lookalikes[example.name]
        location = example.matches[0].location
        holders = [node.parent for node in found.within if isinstance(node, Text)]
        if len(holders) > 2 and example.target.type != "price":
            top = common_ancestor(holders)  # type: ignore[arg-type]
            assert found.pattern
            regex = f"(?i)^.{{0,{found.lead}}}?{found.pattern.removeprefix('(?i)')}.*"
            yield from self._lines_in(lineage(top)[:4], " ::text", {"regex": regex})
        elif location.kind == "text" and location.element is not None:
            texts = [node.data.strip() for node in location.element.children if isinstance(node, Text)]
            alike = sum(regexes.shape(text) == regexes.shape(location.text) and ": " not in text for text in texts)
            if alike >= _FEWEST_LINES and len(location.element.select("br")) + 1 >= alike:
                yield from self._lines_in([location.element], "::text", {})

    def _lines_in(self, holders: list[Element], ending: str, narrowing: dict[str, str]) -> Iterator[Rows]:
        ways = cheapest_first(way for holder in holders for way in paths_to(holder, None) if way.css)
        for way in [way for way in ways[:20] if len(matches(way, Scope(self._page))) == 1][:2]:
            selector = {"css": f"{way.css}{ending}"} | narrowing
            if scopes := select_rows(selector, self._page):
                yield Rows(selector, way.features + Features(lines_as_rows=1, few_rows=1 / len(scopes)), scopes, scopes)

    def listing(self, rows: Rows) -> Listing | None:
        own, inside = self._own_row(rows)
        if not inside or (len(rows.records) < 2 and not self._page.is_data):
            return None
        features = rows.features + Features(
            thin_evidence=1 / len(inside) / max(len(rows.records) - 1, 1),
            cut_examples=sum(match.part is not None for match in inside.values()),
            headline_in_rows=any(name in inside and self._is_headline(name) for name in self._shown),
        )
        node = row_node(own)
        if node is None:
            nested = sum(bool(re.search(r".\[\d", match.location.name)) for match in inside.values())
            is_property = all(match.location.name == "value" for match in inside.values())
            outside = Features(
                outside=len(self._examples) - len(inside),
                repeats_in_row=nested / len(inside),
                rows_are_values=is_property,
                properties=is_property,
            )
            return Listing(rows, own, features + outside)
        nodes = [row_node(scope) for scope in rows.records]
        for example in self._examples:
            if example.name not in inside:
                features += self._outside_features(example, node, nodes, inside)
        if isinstance(node, Element):
            features += self._row_features(node, rows, inside)
        return self._with_lookalikes(Listing(rows, own, features), nodes, list(inside))

    def _is_headline(self, name: str) -> bool:
        return any(one in self._shown[name] for one in self._layout.headlines[:1]) and len(self._layout.headlines) == 1

    def _own_row(self, rows: Rows) -> tuple[Scope, dict[str, Match]]:
        """The row with most of the examples, and where it has each. The first example settles a tie."""
        best: tuple[tuple[int, int, bool], Scope, dict[str, Match]] | None = None
        for scope in rows.records:
            if (node := row_node(scope)) is None:
                held = {one.name: found[0] for one in self._examples if (found := one.matches_in(scope))}
            else:
                held = {name: shown[node] for name, shown in self._shown.items() if node in shown}
            whole = sum(match.part is None for match in held.values())
            rank = (len(held), whole, self._examples[0].name in held)
            if self._examples[0].element is not None:
                rank = (rank[2], len(held), True)
            if best is None or rank > best[0]:
                best = rank, scope, held
            if len(held) == len(self._examples) and (whole or node is None):
                break
        assert best is not None
        return best[1], best[2]

    def _outside_features(
        self, example: Example, own: Node, rows: list[Node | None], inside: dict[str, Match]
    ) -> Features:
        shown = self._shown[example.name]
        if any(row in shown for row in rows):
            # If a row is nothing but one value, and another row another, they are the lines of one item.
            is_bare = (
                not example.target.dates
                and getattr(own, "tag", "") != "dt"
                and all(match.part is None and match.location.text == own.text.strip() for match in inside.values())
            )
            is_suspect = is_bare or example.element is None
            return Features(outside=is_suspect, borrowed=is_suspect, rows_are_values=is_bare)
        locations = [match.location for match in example.matches[:_SAMPLE]]
        places = filter(None, (one.node or one.element for one in locations))
        is_beside = any(sibling_with(place, own) is not None for place in places)
        elements = filter(None, (one.element for one in locations))
        is_title = any(one.closest(f"h1, {TITLES}") and not one.closest("a[href]") for one in elements)
        is_name = names.relatedness(example.name, "name") > 0 or (example is self._examples[0] and len(inside) == 1)
        return Features(
            outside=1,
            mostly_outside=not is_beside and 2 * len(inside) < len(self._examples),
            outside_unrelated=not (is_beside or is_title or example.target.dates),
            item_name_outside=is_name and self._is_headline(example.name),
            outnumbered=share(len(self.lookalikes[example.name].texts) - len(rows), len(rows)),
        )

    def _row_features(self, own: Element, rows: Rows, inside: dict[str, Match]) -> Features:
        sample = list(filter(None, map(row_element, spread(rows.records, _SAMPLE))))
        several = {
            one.name for one in self._examples if one.is_several or (one.element and fellow_entries(one.element)[1:])
        }
        parts = [match for name, match in inside.items() if match.location.element != own and name not in several]
        counts = [
            [self._twins(match, own, row) for row in sample] for match in parts if match.location.kind != "attribute"
        ]
        found = (labels.label_of(match.location, self._layout, own) for match in inside.values())
        # Properties have a label each, where a list's rows all have the same.
        properties = [
            one
            for one in found
            if one and one.is_sure and sum(one.text in self._layout.text(row) for row in sample) < 2
        ]
        above = own.parent
        taken = set(rows.elements)
        return Features(
            repeats_in_row=_mean([sum(count > 1 for count in one) / len(one) for one in counts]),
            repeats_unevenly=_mean([len(set(one) - {0}) > 1 for one in counts]),
            rows_lack_place=_mean([share(one.count(0), len(one)) for one in counts]),
            properties=len(properties) / len(inside),
            entries_of_one_field=not several.isdisjoint(inside) and len(inside) < len(self._examples),
            holds_headline=len(self._layout.headlines) == 1 and own in lineage(self._layout.headlines[0]),
            rows_in_prose=is_in_prose(own),
            part_of_row=isinstance(above, Element) and len(taken.intersection(above.iter_elements(own.tag))) == 1,
        )

    def _with_lookalikes(self, listing: Listing, rows: list[Node | None], inside: list[str]) -> Listing:
        """By the example that the rows serve best: the others may well have further values, as a second link."""
        flaws = []
        for found in (self.lookalikes[name] for name in inside):
            held = [found.within[row] for row in rows if row is not None and found.within.get(row)]
            if not held:
                continue
            usual = Counter(map(len, held)).most_common(1)[0][0]
            given = set().union(*held)
            left = [text for value, text in found.texts.items() if value not in given]
            doubled = share(sum(map(len, held)) - len(held), sum(map(len, held)))
            uneven = share(sum(len(values) != usual for values in held), len(held))
            flaws.append(
                (share(len(left), len(found.texts)), doubled, uneven, share(len(rows) - len(held), len(rows)), left)
            )
        if not flaws:
            return listing
        left_over, doubled_by, uneven_by, bare, texts = zip(*flaws, strict=True)
        features = Features(
            lookalikes_left=min(left_over),
            some_lookalikes_left=_mean(left_over),
            lookalikes_doubled=_mean(doubled_by),
            lookalikes_uneven=min(uneven_by),
            rows_lack_lookalike=_mean(bare),
        )
        return replace(listing, features=listing.features + features, left_over=tuple(min(texts, key=len)))


def _mean(amounts: list[float] | tuple[float, ...]) -> float:
    return sum(amounts) / len(amounts) if amounts else 0


def _holders(example: Example) -> dict[Node, Match]:
    """The nodes that show the example, each with its best match."""
    found: dict[Node, Match] = {}
    for match in example.matches:
        location = match.location
        if location.element is None:
            continue
        lines = [location.node] if location.node else location.element.children if location.kind == "element" else []
        texts = [node for node in lines if isinstance(node, Text) and (location.node or not children(location.element))]
        line = lineage(location.element)
        terms = [term for part in line if part.tag == "dd" for term in islice(earlier(part, "dt"), 1)]
        for node in (*texts, *line, *terms):
            found.setdefault(node, match)
    return found


def _route(element: Element, row: Element) -> list[object]:
    """The way down from a row. A cell goes by its column."""
    line = lineage(element)
    return [
        len(list(earlier(part))) if part.tag in CELLS else (part.tag, own_names(part))
        for part in line[: line.index(row)]
    ]
