"""Drafts a page type with no examples: a list's columns, or else what the page says of its one subject."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lxml import etree

from crawler.authoring import embedded, kinds, labels, names
from crawler.authoring.columns import Column, columns_of, learn_column, name_of
from crawler.authoring.drafts import Draft
from crawler.authoring.rows import Likeness, Rows, json_rows, rows_like, select_rows, spread
from crawler.authoring.spots import UNSEEN, Spot, is_struck_out, sequels, spots_of, survey
from crawler.loaders.markup import Element
from crawler.loaders.page import Page
from crawler.loaders.pager import find_next
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope

MAX_FIELDS = 14
_SAMPLE_ROWS = 24
_SUBJECTS = re.compile(r"Product|Article|Posting|Recipe|Event|Book|Movie|Restaurant|Business|Application|Course")
_PROSE_LENGTH = 600


def draft_from_page(pages: Sequence[Page], setting: Setting) -> Draft:
    rows = main_list(pages[0])
    if rows:
        further = [row for page in pages[1:] for row in select_rows(rows.selector, page)]
        scopes = spread(rows.scopes, _SAMPLE_ROWS) + spread(further, _SAMPLE_ROWS // 2)
        draft = Draft(rows)
        for column in columns_of(scopes)[:MAX_FIELDS]:
            name = names.unused(name_of(column, draft.fields), draft.fields)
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
    if not page.is_xml and _subjects(page) and not find_next(page):
        return None
    worth, kin = max(((_worth(kin, page), kin) for kin in _repeats(page)), key=lambda pair: pair[0], default=(0, []))
    if worth and _is_the_content(kin, page):
        return rows_like(kin[len(kin) // 2], page)
    return in_json if in_json and len(in_json.scopes) > 2 and len(page.text) < _PROSE_LENGTH else None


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
    if kin[0].tag in ("p", "span", "section") and not kin[0].get("class"):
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


def _is_property(row: Element, page: Page) -> bool:
    parts = [text for part in row.itertext() if (text := part.strip())]
    if not parts or not labels.is_wording(parts[0]):
        return False
    is_pair = row.tag == "tr" and len(row) == 2 and row[0].tag == "th"
    return is_pair or (row.tag == "dt" and row.find(".//a") is None) or (parts[0].endswith(":") and len(parts) < 6)


def _is_the_content(kin: list[Element], page: Page) -> bool:
    known = survey(page)
    own = sum(len(_row_text(row, page)) for row in kin)
    rest = [spot for spot in _leaves(page) if spot.element is not None and not known.is_marginal(spot.element)]
    share = own / (sum(len(spot.text) for spot in rest) or 1)
    has_title = any(spot.element.tag == "h1" for spot in spots_of(Scope(page)) if spot.element is not None)
    in_rows = {part for row in kin for part in row.iter()}
    facts = sum(spot.element not in in_rows and name != "title" for name, spot in _facts(page))
    return share >= (0.6 if has_title and facts else 0.3) or (share >= 0.15 and _is_paged(page))


def _is_paged(page: Page) -> bool:
    """A manual's chapters have a next page too, but no numbers in its address."""
    return bool(re.search(r"(?:page|paged|p|start|offset)[=/-]?\d|/\d+/?$|-\d+\.html$", find_next(page) or ""))


def _leaves(page: Page) -> Iterator[Spot]:
    for spot in spots_of(Scope(page)):
        if spot.kind == "text" or (spot.kind == "element" and not any(map(survey(page).text, _children(spot)))):
            yield spot


def _children(spot: Spot) -> list[Element]:
    return [] if spot.element is None else list(spot.element.iterchildren(etree.Element))


def _subjects(page: Page) -> list[tuple[embedded.Block, str]]:
    """Where the page's JSON-LD describes one product, article or the like."""
    found = [
        (block, path)
        for block in page.derive(embedded.blocks_of)
        if block.is_linked_data
        for path, value in embedded.walk(block.data)
        if isinstance(value, dict) and _SUBJECTS.search(str(value.get("@type"))) and "itemListElement" not in path
        if path.count(".") == 0
    ]
    return found if len(found) == 1 else []


def _facts(page: Page) -> Iterator[tuple[str, Spot]]:
    """The values that a page names, each with that name, the surest first."""
    known, spots = survey(page), spots_of(Scope(page))
    if embedded.is_json(page):
        yield from ((names.field_name(spot.name), spot) for spot in spots if "[" not in spot.name)
        return
    shown = [spot for spot in spots if spot.element is not None and not known.is_marginal(spot.element)]
    elements = [(spot, spot.element) for spot in shown if spot.kind == "element" and spot.element is not None]
    yield from [("title", spot) for spot, element in elements if element.tag == "h1"][:1]
    for block, path in _subjects(page):
        for spot in spots:
            inner = spot.name.removeprefix(path).lstrip(".")
            is_plain = (
                spot.block is block and spot.name.startswith(path) and not re.search(r"@|\[[1-9]|review\b", inner)
            )
            if (
                is_plain
                and inner.count(".") < 2
                and not re.search(r"mainEntity|isPartOf|publisher|\.(?:url|width|height)", inner)
            ):
                key = embedded.last_key(inner)
                yield names.field_name(inner.partition(".")[0] if key == "name" else key), spot
    for spot in shown:
        element = spot.element
        if element is not None and (name := element.get("itemprop")) and element.get("itemscope") is None:
            if spot.name == "content" or (spot.kind == "element" and element.get("content") is None):
                yield names.field_name(name), spot
    for spot, element in elements:
        if kinds.has_currency(spot.text) and names.affinity(
            "price", element.get("class", "") + " " + element.get("id", "")
        ):
            if not is_struck_out(element):
                yield "price", spot
    for spot in shown:
        if len(spot.text) < 200 and not spot.text.endswith(":") and (label := labels.label_of(spot, known)):
            is_whole = spot.kind == "text" or label.holder is spot.element
            if label.doubt < 2 and is_whole and not spot.element.xpath("ancestor-or-self::th|ancestor::form//select"):
                yield names.field_name(label.text), spot
    if page.is_xml:
        yield from ((names.field_name(element.tag), spot) for spot, element in elements if not len(element))


def _draft_subject(pages: Sequence[Page], setting: Setting) -> Draft:
    draft, whole, further = Draft(), Scope(pages[0]), [Scope(page) for page in pages[1:]]
    taken: set[str] = set()
    for name, spot in _facts(pages[0]):
        is_new = name and name not in draft.fields and spot.normal not in taken and len(draft.fields) < MAX_FIELDS
        if is_new and (spec := learn_column(name, Column([(whole, [spot])]), setting, further)):
            draft.fields[name] = spec
            taken.add(spot.normal)
    if not (embedded.is_json(pages[0]) or pages[0].is_xml):
        if not draft.fields.keys() & {"title", "name", "headline"} and pages[0].tree.findtext(".//title"):
            draft.fields = {"title": {"builtin": "title"}, **draft.fields}
        if len(draft.fields) < 4 and len(pages[0].text) > _PROSE_LENGTH:
            draft.fields[names.unused("text", draft.fields)] = {"builtin": "main_text"}
    return draft
