"""Drafts a page type with no examples: a list's columns, or else what the page says of its one subject."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from crawler.authoring.inference import field_types, labels, names
from crawler.authoring.inference.columns import Column, columns_of, learn_column
from crawler.authoring.inference.dom import HEADINGS, Element, children, has
from crawler.authoring.inference.layout import UNSEEN, layout_of
from crawler.authoring.inference.locations import Location, continuations, locations_in
from crawler.authoring.inference.paths import stable_classes
from crawler.authoring.inference.rows import Rows, json_rows, link_to_items, rows_like, select_rows, spread
from crawler.authoring.inference.similarity import similarity_of
from crawler.authoring.learn.column_names import name_columns
from crawler.authoring.learn.draft import Draft
from crawler.authoring.learn.facts import facts_of, subject_of
from crawler.documents.page import Page
from crawler.documents.pager import find_next
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope

MAX_FIELDS = 14
_SAMPLE_ROWS = 24
_PROSE_LENGTH = 600
_TRIES_PER_KIND = 4
_MAX_COMPARISONS = 200_000


def draft_from_page(pages: Sequence[Page], setting: Setting) -> Draft:
    rows = main_list(pages[0])
    if rows:
        further = [row for page in pages[1:] for row in select_rows(rows.selector, page)]
        scopes = spread(rows.records, _SAMPLE_ROWS) + spread(further, _SAMPLE_ROWS // 2)
        draft = Draft(rows)
        columns = columns_of(scopes)
        # The link and image come last, and are kept however many texts there are.
        for name, column in name_columns(columns[:-2][: MAX_FIELDS - 2] + columns[-2:], setting).items():
            if spec := learn_column(name, column, setting):
                draft.fields[name] = spec
        if draft.fields:
            return draft
    return _draft_subject(pages, setting)


def main_list(page: Page) -> Rows | None:
    """The list that the page is there to show, if any."""
    in_json = max(json_rows(page), key=_json_worth, default=None)
    if page.is_data:
        return in_json if in_json and not _is_part_of_a_record(in_json, page) else None
    if not page.is_xml and subject_of(page) and not find_next(page):
        return None
    worth, peers = max(
        ((_worth(peers, page), peers) for peers in _repeats(page)), key=lambda pair: pair[0], default=(0, [])
    )
    if worth and _is_the_content(peers, page):
        peers = _entries_of_groups(peers, page) or peers
        return rows_like(_cell_of_grid(peers[len(peers) // 2], page), page)
    return in_json if in_json and len(in_json.scopes) > 2 and len(page.text) < _PROSE_LENGTH else None


def _entries_of_groups(rows: list[Element], page: Page) -> list[Element]:
    """Where each row is only a heading over a list of links, as in an index by letter, the entries of those lists."""
    entries = []
    for row in rows:
        parts = [part for part in children(row) if layout_of(page).text(part)]
        if (
            len(parts) != 2
            or parts[0].tag not in HEADINGS
            or parts[1].tag not in ("ul", "ol")
            or has(parts[0], "a[href]")
        ):
            return []
        entries += children(parts[1])
    return entries if link_to_items(entries) else []


def _cell_of_grid(row: Element, page: Page) -> Element:
    """Where a row is only a line of like cards, one of those."""
    cards = children(row)
    similarity = similarity_of(page)
    is_line = len(cards) > 1 and all(similarity.alike(cards[0], card) and len(card.select("*")) > 2 for card in cards)
    return cards[0] if is_line and similarity.peers(cards[0]) else row


def _json_worth(rows: Rows) -> float:
    return len(rows.scopes) * min(len(locations_in(rows.scopes[0])), 8) ** 2 / (1 + rows.cost)


def _is_part_of_a_record(rows: Rows, page: Page) -> bool:
    return isinstance(page.data, dict) and "id" in page.data and bool(page.data.keys() & {"name", "title"})


def _repeats(page: Page) -> Iterator[list[Element]]:
    """Each try reads the whole page, so the commonest kinds of element go first, and a large page gets few tries."""
    similarity, seen, spent = similarity_of(page), set[Element](), 0
    sizes = Counter(element.tag for element in page.tree.iter_elements())
    for kind in _repeated_kinds(page):
        untried = (one for one in kind if one not in seen and layout_of(page).is_content(one))
        for element in islice(untried, _TRIES_PER_KIND):
            if spent > _MAX_COMPARISONS:
                return
            spent += sizes[element.tag]
            seen.update(peers := similarity.peers(element))
            if len(peers) > 2 or (len(peers) == 2 and (element.attr("class") or page.is_xml)):
                yield peers


def _repeated_kinds(page: Page) -> list[list[Element]]:
    """Elements with siblings of their tag, by what they and their parents are called. Long runs come first."""
    kinds: dict[object, list[tuple[int, Element]]] = defaultdict(list)
    for holder in page.tree.iter_elements(include_self=True):
        counts = Counter(child.tag for child in children(holder))
        for child in children(holder):
            if counts[child.tag] > 1 and child.tag not in UNSEEN:
                kind = (holder.tag, stable_classes(holder), child.tag, stable_classes(child), len(children(child)))
                kinds[kind].append((counts[child.tag], child))
    commonest = sorted(kinds.values(), key=len, reverse=True)
    return [[element for _, element in sorted(kind, key=lambda one: -one[0])] for kind in commonest]


def _row_text(row: Element, page: Page) -> str:
    return " ".join(map(layout_of(page).text, (row, *continuations(row))))


def _worth(peers: list[Element], page: Page) -> float:
    """Many rows, each with several differing parts and a link, make a list; paragraphs and properties do not."""
    sample = peers[:: len(peers) // 30 + 1]
    texts = [_row_text(row, page) for row in sample]
    if (peers[0].tag in ("p", "span") and not peers[0].attr("class")) or all(map(_is_section, sample)):
        return 0
    if len(set(texts)) < 2 or sum(_is_property(row, page) for row in sample) > len(sample) / 2:
        return 0
    parts = [
        [part for top in (row, *continuations(row)) for text in top.strings if (part := text.strip())] for row in sample
    ]
    repeated = Counter(part for found in parts for part in set(found))
    differing = [sum(repeated[part] < len(sample) for part in found) for found in parts]
    middle = len(sample) // 2
    length, richness = sorted(map(len, texts))[middle], sorted(differing)[middle]
    linked = sum(bool(row.xpath("descendant-or-self::a[@href]")) for row in sample) / len(sample)
    has_heading = sum(bool(row.xpath(".//h1|.//h2|.//h3|.//h4|.//img")) for row in sample) / len(sample)
    worth: float = len(peers) ** 0.8 * min(length, 200) ** 0.5 * min(richness, 5) * (1 + linked + has_heading)
    return worth / (1 + (richness > 40))


def _is_section(row: Element) -> bool:
    """Of a text. Its heading leads to no other page."""
    name = row.attr("class") or row.tag
    return bool(re.search("sect|chapter", name)) and not row.xpath("(.//h2|.//h3)[1]//a[not(starts-with(@href, '#'))]")


def _is_property(row: Element, page: Page) -> bool:
    parts = [text for part in row.strings if (text := part.strip())]
    if not parts or not labels.is_wording(parts[0]):
        return False
    cells = children(row)
    label = labels.label_of(Location("element", "", cells[1]), layout_of(page), row) if len(cells) == 2 else None
    is_pair = row.tag == "tr" and label is not None and label.doubt <= labels.SURE
    return is_pair or (row.tag == "dt" and not has(row, "a")) or (parts[0].endswith(":") and len(parts) < 6)


def _is_the_content(peers: list[Element], page: Page) -> bool:
    """Rather than the reviews or neighbours of the one thing that the page is about."""
    in_rows = {
        part for row in peers for top in (row, *continuations(row)) for part in top.iter_elements(include_self=True)
    }
    leaves = [
        location for location in _leaves(page) if location.element and layout_of(page).is_content(location.element)
    ]
    own = [location.text for location in leaves if location.element in in_rows]
    others = [location.text for location in leaves if location.element not in in_rows]
    share = sum(map(len, own)) / (sum(map(len, (*own, *others))) or 1)
    has_all_prices = sum(map(field_types.has_currency, own)) >= len(peers) and not any(
        map(field_types.has_currency, others)
    )
    if has_all_prices or _is_paged(page):
        return share >= 0.1
    facts = [name for name, location in facts_of(page) if location.element not in in_rows]
    return share >= (0.7 if "title" in facts and ("price" in facts or len(facts) > 2) else 0.3)


def _is_paged(page: Page) -> bool:
    """A manual's chapters have a next page too, but no numbers in its address."""
    return bool(re.search(r"(?:page|paged|p|start|offset)[=/-]?\d|/\d+/?$|-\d+\.html$", find_next(page) or ""))


def _leaves(page: Page) -> Iterator[Location]:
    for location in locations_in(Scope(page)):
        if location.kind == "text" or (
            location.kind == "element" and not any(map(layout_of(page).text, _children(location)))
        ):
            yield location


def _children(location: Location) -> list[Element]:
    return [] if location.element is None else children(location.element)


def _draft_subject(pages: Sequence[Page], setting: Setting) -> Draft:
    draft, whole, further = Draft(), Scope(pages[0]), [Scope(page) for page in pages[1:]]
    taken: set[str] = set()
    for name, location in facts_of(pages[0]):
        is_new = name and name not in draft.fields and location.normal not in taken and len(draft.fields) < MAX_FIELDS
        if is_new and (spec := learn_column(name, Column([(whole, [location])]), setting, further)):
            draft.fields[name] = spec
            taken.add(location.normal)
    if not (pages[0].is_data or pages[0].is_xml):
        if not draft.fields.keys() & {"title", "name", "headline"} and pages[0].values("title::text"):
            draft.fields = {"title": {"builtin": "title"}, **draft.fields}
        prose = sum(len(layout_of(pages[0]).text(paragraph)) for paragraph in pages[0].tree.iter_elements("p"))
        if prose > _PROSE_LENGTH and not draft.fields.keys() & {"description", "article_body"}:
            draft.fields[names.unused("text", draft.fields)] = {"builtin": "main_text"}
    return draft
