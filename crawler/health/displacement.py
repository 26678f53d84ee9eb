"""Tells from the kept pages that a new value, however likely it looks, is that of something else on its page.

It opens a page only for a value that changed, or for a word that is new to a field of set words.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import islice

from propcache.api import cached_property
from turbohtml import Element

from crawler.config.pages import Selector
from crawler.documents import markup
from crawler.documents.page import Page
from crawler.documents.query import Query
from crawler.errors import PageError
from crawler.health.oddity import Oddity
from crawler.health.places import Places, path_of
from crawler.health.sources import Sources
from crawler.health.survey import FieldSample, Pair, Row, ValueKind
from crawler.runs.plan import Plan
from crawler.snapshots.reading import KeptBodies
from crawler.store import Store

_SHADOWED = Oddity(
    "is now read from another element, in front of the one that it used to be read from",
    is_believed_in_time=False,  # time does not mend a selector
)
_CROSSED = Oddity("has changed places with something else on its page")
_OPEN_PAGES = 16
_EARLIER_PAGES = 5
_FIGURES = re.compile(r"[\d.,\s]+")
_NAMES_A_SALE = re.compile(r"(?<![a-z])(?:sale|special|discount|reduced)", re.I).search


class _Version:
    """One kept page."""

    def __init__(self, page: Page, page_type: str, rows: tuple[Selector, ...]) -> None:
        self._page, self.page_type, self._rows = page, page_type, rows

    @cached_property
    def places(self) -> Places:
        return Places(self._page, bool(self._rows))

    def matches(self, query: Query, row: Row) -> list[Element]:
        """Of a field's selector for an item, without those that have no text."""
        if (inside := self._element_of(row)) is None and self._rows:
            return []
        found = self._page.find(query, inside)
        return [match for match in found if isinstance(match, Element) and match.text.strip()]

    def choices(self, query: Query, row: Row, word: object, others: Collection[object]) -> list[str]:
        """The texts of the smallest element around the field's that has the word and one of the others."""
        around = (outer for match in self.matches(query, row)[:1] for outer in markup.ancestors(match))
        texts = (list(map(markup.collapse, outer.stripped_strings)) for outer in around)
        return next((some for some in texts if word in some and any(text in others for text in some)), [])

    def _element_of(self, row: Row) -> Element | None:
        """A row is known by an unchanged text that no other row has."""
        texts = (value.shown for name, value in row.old.items() if value and name not in row.new)
        return next((found for text in texts if (found := self._rows_by_text.get(str(text))) is not None), None)

    @cached_property
    def _rows_by_text(self) -> dict[str, Element | None]:
        rows: dict[str, Element | None] = {}
        query = _query(self._rows[0].css, self._rows[0].xpath) if self._rows else None
        for row in self._page.find(query) if query else ():
            for text in set(map(markup.collapse, row.stripped_strings)) if isinstance(row, Element) else ():
                rows[text] = None if text in rows else row
        return rows


class Displacement:
    def __init__(self, store: Store, plan: Plan) -> None:
        self._store, self._site, self._bodies = store, plan.site, KeptBodies(store, plan.site.name)
        self._sources = Sources(store, plan.site.name)
        self._version = lru_cache(_OPEN_PAGES)(self._open)

    def oddity(self, field: FieldSample, pair: Pair) -> Oddity | None:
        if pair.new is None:
            return None
        try:
            return _SHADOWED if self._is_shadowed(field, pair) else _CROSSED if self._has_crossed(field, pair) else None
        except PageError:  # pruned meanwhile
            return None

    def _is_shadowed(self, field: FieldSample, pair: Pair) -> bool:
        """The selector still matches its old element, but something of another kind now comes first."""
        if not (pair.old and (query := self._first_match_query(field))):
            return False
        source = self._sources.of(field, pair)
        now = [match for page in self._versions(field, source.new) for match in page.matches(query, pair.row)]
        if len(set(paths := list(map(path_of, now)))) < 2:
            return False
        before = [match for page in self._versions(field, source.old) for match in page.matches(query, pair.row)]
        if not before or (path := path_of(before[0])) not in paths or path == paths[0]:
            return False
        has_fallen = pair.new and pair.new.kind == ValueKind.NUMBER and pair.new.size < pair.old.size
        return not (has_fallen and _is_a_sale(now[0], now[paths.index(path)], before[0]))

    def _first_match_query(self, field: FieldSample) -> Query | None:
        """None for a field that is meant to choose among its matches, as `.sale, .price` is."""
        page = self._site.pages.get(field.page)
        if page is None or len(alternatives := page.fields.get(field.name, ())) != 1:
            return None
        (one,) = alternatives
        if one.many or one.join is not None or one.regex or one.jmes or one.source or one.column or one.attr:
            return None
        is_choice = "," in (one.css or "") or "|" in (one.xpath or "")
        return None if is_choice or one.within == "page" else _query(one.css, one.xpath)

    def _has_crossed(self, field: FieldSample, pair: Pair) -> bool:
        """A word that the field never held stands in its place, and texts have moved between that place and another.

        In a field of set words, one way is enough: the word has left the other place, or one of the set has come to it.
        """
        old, new, _ = pair
        if not new or new.kind != ValueKind.TEXT or new in field.usual_counts or not (old or field.has_set_words):
            return False
        own = {value.shown for value in (old, *(field.usual_counts if field.has_set_words else ())) if value}
        source, is_carried = self._sources.of(field, pair), field.page != pair.row.page
        ids = dict.fromkeys([source.old, *(field.usual_pages if field.has_set_words and not is_carried else ())])
        others = self._versions(field, *(one for one in ids if one != source.new))
        versions = list(islice(others, _EARLIER_PAGES))
        earlier = [page.places for page in versions]
        own_places = {place for places in earlier for place in places.of(own)}
        today = next(self._versions(field, source.new), None) if own_places else None
        if today is None or own_places.isdisjoint(taken := (now := today.places).of([new.shown])):
            return False
        before = Counter(place for places in earlier for place in places.of([new.shown]))
        left = {place for place, pages in before.items() if 2 * pages > len(earlier)} - taken
        moved = left | now.of(own) if field.has_set_words else left & now.of(own)
        if not any(all(place in places.all for places in (now, *earlier)) for place in moved - own_places):
            return False
        # In a list of steps or tabs the texts stay, and the mark that the selector looks for moves.
        query = self._first_match_query(field)
        steps = today.choices(query, pair.row, new.shown, own) if query else []
        facts = {
            value.shown for name, value in {**pair.row.old, **pair.row.new}.items() if value and name != field.name
        }
        if not (query and steps and facts.isdisjoint(steps)):  # among the item's other facts it is no such list
            return True
        return all(page.choices(query, pair.row, new.shown, own) != steps for page in versions)

    def _versions(self, field: FieldSample, *ids: str) -> Iterator[_Version]:
        return (page for one in ids if one and (page := self._version(one)) and page.page_type == field.page)

    def _open(self, page_id: str) -> _Version | None:
        kept = self._store.get_pages(self._site.name, [page_id]).get(page_id)
        if kept is None or (config := self._site.pages.get(kept.task.page)) is None:
            return None
        return _Version(self._bodies.open(kept), kept.task.page, config.rows)


def _is_a_sale(first: Element, old: Element, as_it_was: Element) -> bool:
    """The site has marked the old price as such, or the one beside it as reduced. An advert does neither."""

    def marks(element: Element) -> tuple[object, ...]:
        inner = [(child.tag, child.attr("class")) for child in markup.children(element)]
        return element.attr("class"), element.attr("style"), inner, _FIGURES.sub("", element.text)

    is_reduced = first.tag == "ins" or _NAMES_A_SALE(first.attr("class") or "")
    return marks(old) != marks(as_it_was) or bool(is_reduced and markup.parent(first) == markup.parent(old))


@lru_cache(maxsize=256)
def _query(css: str | None, xpath: str | None) -> Query | None:
    """For the elements, where the selector goes on to their text."""
    if not (css or xpath):
        return None
    query = Query(css, xpath)
    return query.holders[0] if query.holders else query
