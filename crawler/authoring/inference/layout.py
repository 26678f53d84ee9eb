"""Tells a page's content from its header, navigation, sidebars and footer, and one template from another."""

import re
from functools import cached_property
from itertools import islice

from crawler.authoring.inference import names
from crawler.authoring.inference.dom import Element, ancestors, attribute, classes, has, lineage, parent
from crawler.documents import markup
from crawler.documents.page import Page

UNSEEN = frozenset({"script", "style", "template", "svg"})
SAME_TEMPLATE = 0.5
"""The similarity from which two pages are of one kind."""
_BOILERPLATE = re.compile(
    r"crumb|sidebar|side[-_]?col|related|similar|recommend|popup|modal|tooltip|advert|"
    r"sponsor|promo|cookie|toolbar|\btoc\b|pagin|pager|share|social|complementary|carousel|slider",
    re.I,
)
_MENU = re.compile(r"\bnav|nav\b|menu", re.I)
_HEADER_OR_FOOTER = re.compile(r"footer|(?:site|global)[-_]?header|contentinfo", re.I)
_SITE_NAME = re.compile(r"site[-_]?(?:title|name)|logo|branding", re.I)
_HIDDEN = re.compile(r"display\s*:\s*none", re.I)
_FORMER = re.compile(r"(?:^|[\s_-])(?:was|old|strike|struck|before|previous)(?:$|[\s_-]|Price|price)")


class Layout:
    """What is worked out once for a page's elements."""

    def __init__(self, page: Page) -> None:
        self.is_xml = page.is_xml
        self._page = page
        self._texts: dict[Element, str] = {}
        self._boilerplate: dict[Element, bool] = {}

    def text(self, element: Element) -> str:
        if element not in self._texts:
            self._texts[element] = "" if element.tag in UNSEEN else markup.text_of(element, self.is_xml)
        return self._texts[element]

    @cached_property
    def headlines(self) -> list[Element]:
        """The `h1` elements that name the page, and not its site."""
        found = [one for one in self._page.tree.iter_elements("h1") if self.text(one) and not self._names_site(one)]
        return [one for one in found if not _is_in_site_header(one)] or found

    def _names_site(self, heading: Element) -> bool:
        if any(_SITE_NAME.search(_names_of(part)) for part in lineage(heading)[:2] if part.tag != "body"):
            return True
        link = heading.closest("a[href]") or heading.select_one("a[href]")
        home = self._page.resolve("/")
        return link is not None and (link.attr("rel") == "home" or self._page.resolve(attribute(link, "href")) == home)

    def is_boilerplate(self, element: Element) -> bool:
        """Whether it lies in navigation, a sidebar or the like, rather than in what the page is about."""
        if element not in self._boilerplate:
            above = parent(element)
            # A page nests at most 512 deep, which recursion can bear.
            is_inside = above is not None and self.is_boilerplate(above)
            self._boilerplate[element] = is_inside or (self._looks_so(element) and not self._holds_content(element))
        return self._boilerplate[element]

    def is_content(self, element: Element) -> bool:
        return not self.is_boilerplate(element) and not is_hidden(element)

    def _looks_so(self, element: Element) -> bool:
        if self.is_xml or element.tag in ("html", "body", "main"):
            return False
        if element.tag in ("nav", "aside", "select", "noscript") or _BOILERPLATE.search(called := _names_of(element)):
            return True
        if _MENU.search(called) and self._is_mostly_links(element):  # a restaurant's menu is not
            return True
        if element.tag in ("header", "footer") or _HEADER_OR_FOOTER.search(called):
            # A post or a card has a header and footer of its own.
            return element.closest("article, main, li, [role=main]") is None
        return element.tag == "h1" and element not in self.headlines

    def _is_mostly_links(self, element: Element) -> bool:
        linked = sum(len(self.text(part)) for part in element.select("a, button, select"))
        return element.tag == "a" or 2 * linked >= len(self.text(element))

    def _holds_content(self, element: Element) -> bool:
        """As a wrapper named `with-sidebar` does, or the table of contents on a page that is little else."""
        is_most = element.tag not in ("nav", "select") and len(self.text(element)) > 0.6 * len(self._page.text)
        return is_most or has(element, "main") or any(element in ancestors(one) for one in self.headlines[:20])

    @cached_property
    def skeleton(self) -> frozenset[str]:
        """The tags and names that its content is built of. Pages of one template share most of them."""
        found = set()
        for element in self._page.tree.iter_elements():
            if (above := parent(element)) is not None and above.tag != "head" and not self.is_boilerplate(element):
                own = [name for name in (*classes(element), attribute(element, "id")) if names.is_lasting(name)]
                found.update([f"{element.tag}.{name}" for name in own] or [f"{above.tag}>{element.tag}"])
        return frozenset(found)


def layout_of(page: Page) -> Layout:
    found: Layout = page.derive(Layout)
    return found


def template_similarity(one: Page, other: Page) -> float:
    """From 0 to 1."""
    if one.is_data or other.is_data:
        return float(one.is_data and other.is_data and _top_keys(one) == _top_keys(other))
    ours = layout_of(one).skeleton
    theirs = layout_of(other).skeleton
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _top_keys(page: Page) -> set[str]:
    return set(page.data) if isinstance(page.data, dict) else set()


def _names_of(element: Element) -> str:
    return " ".join(attribute(element, name) for name in ("class", "id", "role"))


def _is_in_site_header(element: Element) -> bool:
    return element.closest("header, footer, nav, aside") is not None and element.closest("article, main") is None


def is_hidden(element: Element) -> bool:
    return element.closest("[style*=none]") is not None and any(
        _HIDDEN.search(attribute(part, "style")) for part in lineage(element)
    )


def is_struck_out(element: Element) -> bool:
    """Whether it shows a value that no longer holds, as a price before a sale."""
    near = (element, *islice(ancestors(element), 2))
    return any(part.tag in ("del", "s", "strike") or _FORMER.search(attribute(part, "class")) for part in near)
