"""Drafts a page type with no examples: a list's columns, or else what the page says of its one subject."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lxml import etree

from crawler.authoring import embedded, kinds, labels, names
from crawler.authoring.column_names import name_columns
from crawler.authoring.columns import Column, columns_of, learn_column
from crawler.authoring.drafts import Draft
from crawler.authoring.facts import facts_of, subject_of
from crawler.authoring.rows import Likeness, Rows, json_rows, rows_like, select_rows, spread
from crawler.authoring.spots import UNSEEN, Spot, sequels, spots_of, survey
from crawler.documents.markup import Element
from crawler.documents.page import Page
from crawler.documents.pager import find_next
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope

MAX_FIELDS = 14
_SAMPLE_ROWS = 24
_PROSE_LENGTH = 600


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
    if embedded.is_json(page):
        return in_json if in_json and not _is_part_of_a_record(in_json, page) else None
    if not page.is_xml and subject_of(page) and not find_next(page):
        return None
    worth, kin = max(((_worth(kin, page), kin) for kin in _repeats(page)), key=lambda pair: pair[0], default=(0, []))
    if worth and _is_the_content(kin, page):
        return rows_like(_cell_of_grid(kin[len(kin) // 2], page), page)
    return in_json if in_json and len(in_json.scopes) > 2 and len(page.text) < _PROSE_LENGTH else None


def _cell_of_grid(row: Element, page: Page) -> Element:
    """Where a row is only a line of like cards, one of those."""
    cards = list(row.iterchildren(etree.Element))
    likeness: Likeness = page.derive(Likeness)
    is_line = len(cards) > 1 and all(likeness.alike(cards[0], card) and len(card.findall(".//*")) > 2 for card in cards)
    return cards[0] if is_line and likeness.kin(cards[0]) else row


def _json_worth(rows: Rows) -> float:
    return len(rows.scopes) * min(len(spots_of(rows.scopes[0])), 8) ** 2 / (1 + rows.cost)


def _is_part_of_a_record(rows: Rows, page: Page) -> bool:
    return isinstance(page.data, dict) and "id" in page.data and bool(page.data.keys() & {"name", "title"})


def _repeats(page: Page) -> Iterator[list[Element]]:
    likeness: Likeness = page.derive(Likeness)
    known, seen = survey(page), set[Element]()
    for parent in page.tree.iter(etree.Element):
        counts = Counter(child.tag for child in parent)
        tries: Counter[str] = Counter()
        for child in parent:
            if counts[child.tag] < 2 or child in seen or not isinstance(child.tag, str) or child.tag in UNSEEN:
                continue
            tries[child.tag] += 1
            if tries[child.tag] <= 4 and not known.is_marginal(child):
                seen.update(kin := likeness.kin(child))
                if len(kin) > 2 or (len(kin) == 2 and (child.get("class") or page.is_xml)):
                    yield kin


def _row_text(row: Element, page: Page) -> str:
    return " ".join(map(survey(page).text, (row, *sequels(row))))


def _worth(kin: list[Element], page: Page) -> float:
    """Many rows, each with several differing parts and a link, make a list; paragraphs and properties do not."""
    sample = kin[:: len(kin) // 30 + 1]
    texts = [_row_text(row, page) for row in sample]
    if (kin[0].tag in ("p", "span") and not kin[0].get("class")) or all(map(_is_section, sample)):
        return 0
    if len(set(texts)) < 2 or sum(_is_property(row, page) for row in sample) > len(sample) / 2:
        return 0
    parts = [
        [part for top in (row, *sequels(row)) for text in top.itertext() if (part := text.strip())] for row in sample
    ]
    repeated = Counter(part for found in parts for part in set(found))
    differing = [sum(repeated[part] < len(sample) for part in found) for found in parts]
    middle = len(sample) // 2
    length, richness = sorted(map(len, texts))[middle], sorted(differing)[middle]
    linked = sum(bool(row.xpath("descendant-or-self::a[@href]")) for row in sample) / len(sample)
    has_heading = sum(bool(row.xpath(".//h1|.//h2|.//h3|.//h4|.//img")) for row in sample) / len(sample)
    worth: float = len(kin) ** 0.8 * min(length, 200) ** 0.5 * min(richness, 5) * (1 + linked + has_heading)
    return worth / (1 + (richness > 40))


def _is_section(row: Element) -> bool:
    """Of a text. Its heading leads to no other page."""
    name = row.get("class", row.tag)
    return bool(re.search("sect|chapter", name)) and not row.xpath("(.//h2|.//h3)[1]//a[not(starts-with(@href, '#'))]")


def _is_property(row: Element, page: Page) -> bool:
    parts = [text for part in row.itertext() if (text := part.strip())]
    if not parts or not labels.is_wording(parts[0]):
        return False
    label = labels.label_of(Spot("element", "", row[1]), survey(page), row) if len(row) == 2 else None
    is_pair = row.tag == "tr" and label is not None and label.doubt <= labels.SURE
    return is_pair or (row.tag == "dt" and row.find(".//a") is None) or (parts[0].endswith(":") and len(parts) < 6)


def _is_the_content(kin: list[Element], page: Page) -> bool:
    """Rather than the reviews or neighbours of the one thing that the page is about."""
    in_rows = {part for row in kin for top in (row, *sequels(row)) for part in top.iter()}
    leaves = [spot for spot in _leaves(page) if not survey(page).is_marginal(spot.element)]
    own = [spot.text for spot in leaves if spot.element in in_rows]
    others = [spot.text for spot in leaves if spot.element not in in_rows]
    share = sum(map(len, own)) / (sum(map(len, (*own, *others))) or 1)
    has_all_prices = sum(map(kinds.has_currency, own)) >= len(kin) and not any(map(kinds.has_currency, others))
    if has_all_prices or _is_paged(page):
        return share >= 0.1
    facts = [name for name, spot in facts_of(page) if spot.element not in in_rows]
    return share >= (0.7 if "title" in facts and ("price" in facts or len(facts) > 2) else 0.3)


def _is_paged(page: Page) -> bool:
    """A manual's chapters have a next page too, but no numbers in its address."""
    return bool(re.search(r"(?:page|paged|p|start|offset)[=/-]?\d|/\d+/?$|-\d+\.html$", find_next(page) or ""))


def _leaves(page: Page) -> Iterator[Spot]:
    for spot in spots_of(Scope(page)):
        if spot.kind == "text" or (spot.kind == "element" and not any(map(survey(page).text, _children(spot)))):
            yield spot


def _children(spot: Spot) -> list[Element]:
    return [] if spot.element is None else list(spot.element.iterchildren(etree.Element))


def _draft_subject(pages: Sequence[Page], setting: Setting) -> Draft:
    draft, whole, further = Draft(), Scope(pages[0]), [Scope(page) for page in pages[1:]]
    taken: set[str] = set()
    for name, spot in facts_of(pages[0]):
        is_new = name and name not in draft.fields and spot.normal not in taken and len(draft.fields) < MAX_FIELDS
        if is_new and (spec := learn_column(name, Column([(whole, [spot])]), setting, further)):
            draft.fields[name] = spec
            taken.add(spot.normal)
    if not (embedded.is_json(pages[0]) or pages[0].is_xml):
        if not draft.fields.keys() & {"title", "name", "headline"} and pages[0].tree.findtext(".//title"):
            draft.fields = {"title": {"builtin": "title"}, **draft.fields}
        prose = sum(len(survey(pages[0]).text(paragraph)) for paragraph in pages[0].tree.iter("p"))
        if prose > _PROSE_LENGTH and not draft.fields.keys() & {"description", "article_body"}:
            draft.fields[names.unused("text", draft.fields)] = {"builtin": "main_text"}
    return draft
