"""Drafts a page type with no examples: a list's columns, or else what the page says of its one subject."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from turbohtml import Text

from crawler.authoring.inference import labels, names
from crawler.authoring.inference.columns import Column, columns_of, learn_column
from crawler.authoring.inference.dom import CELLS, Element, children, has, parent
from crawler.authoring.inference.field_types import borne_out
from crawler.authoring.inference.layout import UNSEEN, Layout, layout_of
from crawler.authoring.inference.locations import Location, continuations, locations_in
from crawler.authoring.inference.ranker import Features, cheapest_first
from crawler.authoring.inference.rows import ROWS_CHECKED, Family, Rows, json_rows, select_rows, spread, varied
from crawler.authoring.inference.similarity import own_names, step_of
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
_MOST_KINDS = 60
_NO_ITEMS = ("main_nameless", "main_sections", "main_properties")


def draft_from_page(pages: Sequence[Page], setting: Setting) -> Draft:
    rows = main_list(pages[0])
    if rows:
        further = [row for page in pages[1:] for row in select_rows(rows.selector, page)]
        scopes = spread(rows.records, _SAMPLE_ROWS) + spread(further, _SAMPLE_ROWS // 2)
        draft = Draft(rows)
        columns = columns_of(scopes)
        checked = varied(rows.records, ROWS_CHECKED)
        # The link and image come last, and are kept however many texts there are.
        for name, column in name_columns(columns[:-2][: MAX_FIELDS - 2] + columns[-2:], setting).items():
            if spec := learn_column(name, column, setting):
                draft.fields[name] = borne_out(spec, checked, setting)[0]
        if draft.fields:
            return draft
    return _draft_subject(pages, setting)


@dataclass(frozen=True)
class Subject:
    """What a page may be there to show: elements that are rows, or else one thing."""

    rows: list[Element]
    features: Features


def obstacle_on(page: Page, draft: Draft) -> str:
    """What the page is, if it only stands in the way of the data."""
    if page.is_data or page.is_xml:
        return ""
    has_list = draft.rows is not None and len(draft.fields) > 1
    if has(page.tree, "input[type=password]") and not has_list and len(page.text) < 3 * _PROSE_LENGTH:
        return "it is a login form; pass the site's `login` with -a"
    is_bare = len(page.text) < _PROSE_LENGTH / 2 and not draft.rows and draft.fields.keys() <= {"title"}
    if is_bare and has(page.tree, "script") and not layout_of(page).headlines:
        return "it is empty until its scripts have drawn it; give a HAR file of its requests, or set `render: true`"
    return ""


def main_list(page: Page) -> Rows | None:
    """The list that the page is there to show, if any."""
    in_json = max(json_rows(page), key=_json_worth, default=None)
    if page.is_data:
        return in_json if in_json and not _is_part_of_a_record(in_json, page) else None
    if rows := page.derive(rank_subjects)[0].rows:
        return Family(rows[len(rows) // 2], page).lists()[0]
    return in_json if in_json and len(in_json.scopes) > 2 and len(page.text) < _PROSE_LENGTH else None


def rank_subjects(page: Page) -> list[Subject]:
    """The likeliest first."""
    layout = layout_of(page)
    lengths = (
        len(node.data.strip()) for node in page.tree.descendants if isinstance(node, Text) and _is_content(node, layout)
    )
    content = sum(lengths) or 1
    lists = [Subject(rows, _list_features(rows, page, content)) for rows in _repeats(page)]
    real = [one.features for one in lists if not any(one.features[flaw] for flaw in _NO_ITEMS)]
    one_thing = Features(
        no_list_though_repeats=max((math.exp(-one["main_small_part"]) for one in real), default=0),
        no_list=1,
        no_list_though_paged=_is_paged(page),
        no_list_by_linked_data=-bool(not page.is_xml and subject_of(page)),
        no_list_without_headline=len(layout.headlines) != 1,
    )
    return cheapest_first([Subject([], one_thing), *lists])


def _is_content(node: Text, layout: Layout) -> bool:
    holder = node.parent
    return isinstance(holder, Element) and holder.tag not in UNSEEN and not layout.is_boilerplate(holder)


def _json_worth(rows: Rows) -> float:
    return len(rows.scopes) * min(len(locations_in(rows.scopes[0])), 8) ** 2 / (2 + rows.features.cost)


def _is_part_of_a_record(rows: Rows, page: Page) -> bool:
    return isinstance(page.data, dict) and "id" in page.data and bool(page.data.keys() & {"name", "title"})


def _repeats(page: Page) -> Iterator[list[Element]]:
    """The commonest kinds of element, each with all that are like it, in the page's order."""
    layout = layout_of(page)
    kinds: dict[object, list[Element]] = defaultdict(list)
    for element in page.tree.iter_elements():
        if (holder := parent(element)) is not None and element.tag not in (*UNSEEN, *CELLS, "option", "tbody", "dd"):
            kinds[step_of(holder), step_of(element)].append(element)
    seen: set[Element] = set()
    for kind in sorted(kinds.values(), key=len, reverse=True)[:_MOST_KINDS]:
        shown = [one for one in spread(kind, _SAMPLE_ROWS) if layout.is_content(one) and layout.text(one)]
        if len(shown) > 1 and (element := shown[len(shown) // 2]) not in seen:
            members = Family(element, page).members
            seen |= members
            rows = [one for one in page.tree.iter_elements(element.tag) if one in members]
            if len({layout.text(one) for one in spread(rows, _SAMPLE_ROWS)}) > 1:
                yield rows


def _list_features(rows: list[Element], page: Page, content: int) -> Features:
    """Many rows, each with several differing parts and a link, make a list; paragraphs and properties do not."""
    sample = spread(rows, _SAMPLE_ROWS)
    parts = [[text for top in (row, *continuations(row)) for text in top.stripped_strings] for row in sample]
    repeated = Counter(part for found in parts for part in set(found))
    differing = median(sum(repeated[part] < len(sample) for part in found) for found in parts)
    length = sum(len(part) for found in parts for part in found) / len(sample)

    def most(test: Callable[[Element], object]) -> float:
        return sum(map(bool, map(test, sample))) / len(sample)

    return Features(
        main_few_rows=1 / math.sqrt(len(rows)),
        main_small_part=-math.log(min(max(length, 1) * len(rows) / content, 1)),
        main_few_parts=1 / max(differing, 0.5),
        main_unlinked=most(lambda row: not row.xpath("descendant-or-self::a[@href]")),
        main_nameless=not own_names(rows[0]) and rows[0].tag not in ("tr", "li", "article", "dt") and not page.is_xml,
        main_sections=most(_is_section),
        main_properties=most(lambda row: _is_property(row, page)),
        main_groups=most(_is_group),
    )


def _is_group(row: Element) -> bool:
    """Whether it holds little but several parts that are built alike, as a line of cards or a letter of an index."""
    for holder in (row, *children(row)):
        builds = {tuple(map(step_of, part.iter_elements(include_self=True))) for part in children(holder)}
        is_repeated = len(builds) == 1 and len(children(holder)) > 1 and len(*builds) > 1
        if is_repeated and holder.tag != "tr" and 2 * len(holder.text) > len(row.text):
            return True
    return False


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
    is_pair = row.tag == "tr" and label is not None and label.sign == labels.Sign.MARKED
    return is_pair or (row.tag == "dt" and not has(row, "a")) or (parts[0].endswith(":") and len(parts) < 6)


def _is_paged(page: Page) -> bool:
    """A manual's chapters have a next page too, but no numbers in its address."""
    return bool(re.search(r"(?:page|paged|p|start|offset)[=/-]?\d|/\d+/?$|-\d+\.html$", find_next(page) or ""))


def _draft_subject(pages: Sequence[Page], setting: Setting) -> Draft:
    draft = Draft()
    whole = Scope(pages[0])
    further = [Scope(page) for page in pages[1:]]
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
