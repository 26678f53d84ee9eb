"""`next: auto`: finds the link to a list's following page as a reader would."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from crawler import urls
from crawler.documents import pager_words as words
from crawler.documents.envelope import is_address, next_in_header
from crawler.documents.markup import Element, ancestors, children, collapse, parent
from crawler.documents.page import Page
from crawler.documents.query import Query

ENOUGH = 3
"""The evidence that a link needs. A next-word or a pager's next number is enough alone; an arrow is not."""
_SHORT_LINKS = Query(None, "//a[@href][string-length(normalize-space()) < 48]")
_UNLINKED_TEXT = Query(None, ".//text()[not(ancestor::a[@href])]")
_BUTTONS = Query(
    "button, input[type=submit], input[type=button], [role=button]:not([href]), a[onclick], a[href^='javascript:' i],"
    "a[href='#']:is([data-page], [data-url], [data-href], [class*=load])",
    None,
)
_SWITCHED_OFF = "[disabled], [aria-disabled=true], [hidden], [style*='display:none'], [style*='display: none']"
_BESIDE_THE_LIST = "aside, body > footer, [role=complementary], #sidebar, #footer, .sidebar:not(body), .widget"
_LOADS_MORE = re.compile(
    r"load more(?: \w+)?|(?:show|view|see) more (?:results|products|items|posts)|mehr laden|cargar mas"
)
_NUMBER = re.compile(
    r"(?:page |seite |página |第)?[\[(]?\s*(\d{1,3}[,.]\d{3}|\d{1,6})\s*[\])页頁.,]?(?: ?\(current\))?", re.I
)
_NAMED_NEXT = re.compile(r"(?<!prev.)(?<!prev)next|older|forward|suivant|weiter", re.I)
_DRAWN_ARROW = re.compile(r"(?:chevron|angle|arrow|caret)[-_]?right|right[-_]?arrow", re.I)
_NAMED_PAGER = re.compile(r"pagin|pager|paging|page[-_]?(?:nav|num|link|list|bar)|\bpages\b", re.I)
_NAMED_CURRENT = re.compile(r"(?<!not.)(?<!in)(?<!un)(?:active|current|selected|\bcur\b|\bon\b)", re.I)
_NAMED_OTHER = re.compile(r"carousel|slide|slick|swiper|calendar|datepicker|lightbox", re.I)
_NAMED_ELSEWHERE = re.compile(r"disabled|\b(?:last|first|start|prev|previous)\b", re.I)
_LOADS_BY_SCRIPT = re.compile(rb"infinite.?scroll|load.?more", re.I)
_PAGE_MARK = re.compile(
    r"(?:[?&;][\w%\[\]-]*?(?:page|paged|pg|seite|pagina|\bp)(?:_?(?:no|nr|num|number|index))?="
    r"|/(?:page|seite|pagina|p)[/_-]?)(\d+)(?=$|[/&;.?])",
    re.I,
)
_PAGE_OF_PAGES = re.compile(r"(?<![\d/])(\d{1,6}) ?(?:/| [^\W\d]{1,3} ) ?(\d{1,6})(?![\d/])")
_DIGITS = re.compile(r"(\d+)")
_JSON_KEYS = ("next", "nextpage", "nexturl", "nextlink", "nextpageurl", "odatanextlink")
_PORTAL_LINKS = 50
_DAYS_IN_A_MONTH = set(range(1, 29))


def find_next(page: Page) -> str | None:
    """The absolute URL of the following page, or None on the last."""
    if (in_header := next_in_header(page)) and (url := _target(page, in_header)):
        return url
    if page.is_data:
        return _in_json(page, page.data)
    if page.is_xml:
        return _first_target(page, page.values("link[rel=next]::attr(href)"))
    if url := _first_target(page, page.values("a[rel~=next]::attr(href)")):
        return url
    declared_hrefs = page.values("link[rel~=next]::attr(href)")
    declared = _first_target(page, declared_hrefs)
    if declared and declared_hrefs[0] in page.hrefs:
        return declared
    anchors = [(anchor, collapse(anchor.text)) for anchor in page.find(_SHORT_LINKS)]
    pagers = list(_numbered_pagers(page, anchors))
    # Blog software declares a next page on the last one too, and on front pages that are no list.
    if declared and (any(pagers) or not (pagers or _is_portal(page))):
        return declared
    return _best_link(page, anchors, [url for url in pagers if url])


def scripted_next(page: Page) -> str | None:
    """The label of a button that leads on, though it has no address."""
    for button in page.find(_BUTTONS):
        text = collapse(button.text) or button.attr("value") or ""
        names = " ".join(map(_names, (button, *islice(ancestors(button), 3))))
        if len(text) > 47 or "disabled" in names or _NAMED_OTHER.search(names) or button.closest(_SWITCHED_OFF):
            continue
        if button.closest(_BESIDE_THE_LIST):
            continue
        label = text or button.attr("aria-label") or button.attr("title") or ""
        if _LOADS_MORE.fullmatch(words.plain(label)) or _looks_like_next(button, text) >= ENOUGH:
            return label or "next"
    return None


def counted_on(url: str) -> str | None:
    """For a URL that holds a page number, the URL with the following one."""
    if not (mark := _PAGE_MARK.search(url)) or len(mark[1]) > 9:
        return None
    return f"{url[: mark.start(1)]}{int(mark[1]) + 1}{url[mark.end(1) :]}"


def _is_portal(page: Page) -> bool:
    is_front = page.url.rstrip("/") == urls.origin(page.url)
    return is_front and len(page.hrefs) > _PORTAL_LINKS and not _LOADS_BY_SCRIPT.search(page.body)


def _target(page: Page, href: str) -> str | None:
    """Where a link leads, unless that is this very page."""
    url = None if href.lstrip()[:1] in ("", "#") else page.resolve(href)
    address = url and url.partition("#")[0]
    return None if address == page.url.partition("#")[0] else address


def _href(anchor: Element) -> str:
    return anchor.attr("href") or ""


def _first_target(page: Page, hrefs: list[str]) -> str | None:
    return next((url for href in hrefs if (url := _target(page, href))), None)


def _in_json(page: Page, data: object, depth: int = 0) -> str | None:
    if not isinstance(data, dict) or depth > 2:
        return None
    for key, value in data.items():
        href = value.get("href") if isinstance(value, dict) else value
        is_next = re.sub(r"[\W_]", "", key).lower() in _JSON_KEYS
        if is_next and is_address(href):
            return _target(page, href)
    return next((url for inner in data.values() if (url := _in_json(page, inner, depth + 1))), None)


def _best_link(page: Page, anchors: list[tuple[Element, str]], numbered: list[str]) -> str | None:
    scores: dict[str, float] = {}
    for anchor, text in anchors:
        if (score := _looks_like_next(anchor, text)) and (url := _target(page, _href(anchor))):
            scores[url] = max(scores.get(url, 0), score)
    for url in set(numbered):
        scores[url] = scores.get(url, 0) + ENOUGH
    site = urls.registered_domain(urls.host(page.url))
    for url in scores:
        scores[url] += 2 * _comes_after(page.url, url) - 2 * (urls.registered_domain(urls.host(url)) != site)
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] >= ENOUGH else None


def _looks_like_next(anchor: Element, text: str) -> float:
    if text.isdigit():
        return 0
    inner = list(islice(anchor.iter_elements(include_self=True), 4))
    labels = [text, *(label for part in inner for name in ("title", "aria-label", "alt") if (label := part.attr(name)))]
    phrases = [words.plain(label) for label in labels if len(label) < 60]
    names = " ".join(map(_names, (*inner, parent(anchor) or anchor)))
    says_next = any(words.SAYS_NEXT.fullmatch(phrase) for phrase in phrases)
    is_named = bool(_NAMED_NEXT.search(names))
    score = 3.5 * says_next + 2 * is_named
    if text in words.SINGLE_ARROWS or (not text and _DRAWN_ARROW.search(names)):
        score += 2
    elif text in words.DOUBLE_ARROWS:  # as often the last page as the next
        score += 1.5
    elif words.SAYS_MORE.fullmatch(phrases[0]) or (is_named and text[-1:] in words.ARROWS):
        score += 1
    if not score:
        return 0
    around = " ".join(map(_names, islice(ancestors(anchor), 4)))
    if _NAMED_OTHER.search(names + around) or "disabled" in names:
        return 0
    if not says_next and _NAMED_ELSEWHERE.search(_names(anchor)):
        return 0
    if any(words.SAYS_ONE_POST.fullmatch(phrase) for phrase in phrases):
        return 0
    in_pager = bool(_NAMED_PAGER.search(f"{names} {around}")) or _is_beside_count_of_pages(anchor)
    return score + (in_pager and text not in words.DOUBLE_ARROWS)


def _is_beside_count_of_pages(anchor: Element) -> bool:
    """Such as "Page 2 of 7", where pages are left."""
    for holder in islice(ancestors(anchor), 3):
        if len(text := collapse(" ".join(islice(holder.strings, 40)))) > 80:
            break
        if count := _PAGE_OF_PAGES.search(text):
            return int(count[1]) < int(count[2])
    return False


def _names(element: Element) -> str:
    if element.tag in ("body", "html"):
        return ""
    image = (element.attr("src") or "").rpartition("/")[2]
    return " ".join((*(element.attr(name) or "" for name in ("class", "id", "rel", "aria-label")), image))


def _comes_after(url: str, other: str) -> bool:
    """Whether `other` is the same address with its page number one higher."""
    url = url.partition("#")[0]
    if mark := _PAGE_MARK.search(other):
        own = _PAGE_MARK.search(url)
        return int(mark[1][:9]) == (int(own[1][:9]) if own else 1) + 1 and _list_path(url) == _list_path(other)
    parts, other_parts = _DIGITS.split(url), _DIGITS.split(other)
    if len(parts) != len(other_parts):
        return False
    changes = [(old, new) for old, new in zip(parts, other_parts, strict=True) if old != new]
    return (
        len(changes) == 1
        and all(part.isdecimal() and len(part) < 5 for part in changes[0])
        and (int(changes[0][1]) == int(changes[0][0]) + 1)
    )


def _list_path(url: str) -> str:
    return _PAGE_MARK.sub("", urls.path(url)).strip("/")


def _number(text: str | None) -> int | None:
    found = _NUMBER.fullmatch((text or "").strip(" \t\r\n\xa0|·-<>«»…"))
    return int(re.sub(r"[,.]", "", found[1])) if found else None


def _numbered_pagers(page: Page, anchors: list[tuple[Element, str]]) -> Iterator[str | None]:
    """For each run of page numbers that shows the current page: the following one's URL, or None at its end."""
    groups: dict[Element, dict[int, Element]] = defaultdict(dict)
    for anchor, text in anchors:
        if (number := _number(text)) is not None:
            groups[_holder(anchor, text)].setdefault(number, anchor)
    for holder, links in groups.items():
        if _is_calendar(holder) or (current := _current_number(page, holder, links)) is None:
            continue
        if current + 1 in links:
            if url := _target(page, _href(links[current + 1])):
                yield url
        elif current >= max(links) and current - 1 in links:
            yield None


def _holder(anchor: Element, text: str) -> Element:
    """The nearest element that holds more than this link."""
    for ancestor in islice(ancestors(anchor), 3):
        if len(children(ancestor)) > 1 or collapse(ancestor.text).strip("[]()| ") != text:
            return ancestor
    return anchor


def _is_calendar(holder: Element) -> bool:
    if holder.tag == "tr" and len(children(holder)) in range(2, 9):
        return {_number(text) for text in (parent(holder) or holder).strings} >= _DAYS_IN_A_MONTH
    return any(_NAMED_OTHER.search(_names(element)) for element in (holder, *islice(ancestors(holder), 2)))


def _current_number(page: Page, holder: Element, links: dict[int, Element]) -> int | None:
    for number, anchor in links.items():
        marked = (anchor,) if anchor.parent == holder else (anchor, parent(anchor) or anchor)
        if any(
            element.attr("aria-current") or _NAMED_CURRENT.search(element.attr("class") or "") for element in marked
        ):
            return number
    texts = page.find(_UNLINKED_TEXT, holder)
    # Numbers in other text, such as a count of replies, are no page numbers.
    if len(texts) < 60 and sum(len(text.strip()) for text in texts) < 120:
        unlinked = [
            shown for text in texts for part in [text, *text.split()[-1:]] if (shown := _number(part)) is not None
        ]
        if beside := [n for n in unlinked if n not in links and (n + 1 in links or n - 1 in links)]:
            between = [n for n in beside if n + 1 in links and (n - 1 in links or n <= 1)]
            return (between or beside)[0]
    targets = {number: _target(page, _href(anchor)) for number, anchor in links.items()}
    if len(here := [number for number, url in targets.items() if url is None]) == 1 and len(links) > 1:
        return here[0]
    return next((n - 1 for n, url in targets.items() if url and n > 1 and _comes_after(page.url, url)), None)
